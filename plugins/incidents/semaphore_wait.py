from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.innodb import Latch

from ._error_log import log_findings
from ._innodb import PILE_UP, set_global, stalled_session_ids

MAX_LISTED = 5
_BY_AREA = {
    "disk": "A read or write has not come back. Look at the storage: iostat -x 1, dmesg.",
    "redo": "A write to the redo log has not come back. Look at its disk: iostat -x 1, dmesg.",
    "dictionary": "Look for a running DROP, TRUNCATE, ALTER or ANALYZE, and start no other until it ends.",
    "index": "See what the holder runs, and look at the disk: it may be reading pages under the latch.",
    "other": "Look at the disk and for swapping. Before any restart, save InnoDB status and a stack trace.",
}


def _fixes(now: Snapshot, latch: Latch) -> Iterator[Fix]:
    if latch.area == "adaptive hash":
        yield Fix(
            "Turn the adaptive hash index off.",
            "SET GLOBAL innodb_adaptive_hash_index = OFF",
            "It waits for the same latch first, and some lookups become a little slower.",
            "SET GLOBAL innodb_adaptive_hash_index = ON",
        )
    elif latch.area == "change buffer":
        text = "Keep the change buffer small, so that merging it holds its latches less."
        yield set_global(now, "innodb_change_buffer_max_size", 5, text, "More reads for secondary indexes.")
    else:
        yield Fix(_BY_AREA[latch.area])
    yield Fix("Do not count on KILL: a thread that waits for a latch, or for the disk under one, ignores it.")


def _evidence(now: Snapshot) -> Iterator[str]:
    semaphores = now.semaphores
    for latch in semaphores.latches[:MAX_LISTED]:
        yield (
            f"{units.plural(latch.waiters, 'thread')} at {latch.place}, "
            f"for up to {units.duration(latch.longest)}: "
            f"{latch.subsystem} ({latch.name}), held by {latch.held_by}."
        )
    if semaphores.seconds_left:
        yield (
            f"The server aborts when a wait has lasted {units.duration(semaphores.abort_after)}: "
            f"in {units.duration(semaphores.seconds_left)} at the earliest."
        )
    else:
        yield f"The wait is past {units.duration(semaphores.abort_after)}: the server may abort at any time."


@advisor(
    "semaphore-wait",
    thresholds={"seconds": 10, "critical_seconds": 60},
    panel="semaphores",
    explains=(*PILE_UP, "page-cleaner-behind"),
)
def semaphore_wait(window: Window, context: Context) -> Iterator[Finding]:
    """A semaphore wait, for one of InnoDB's own mutexes or rw-locks, has lasted `seconds`.

    These are meant to be held for microseconds; most often the holder waits for the disk. It is critical from
    `critical_seconds`, as InnoDB aborts the server when such a wait goes on for ten minutes.
    MariaDB 10.6 and later do not report these waits.
    """
    if not window.now.semaphores.longest:
        yield from log_findings(window, "semaphore-wait", "critical", _BY_AREA["other"])
    now = window.now
    semaphores = now.semaphores
    if semaphores.longest is None or semaphores.longest < context.thresholds["seconds"]:
        return
    latch = semaphores.latches[0]
    holder = now.sessions.by_id.get(latch.holder) if latch.holder else None
    waiting = {wait.session for wait in semaphores.waits if wait.session}
    left = f"in {units.duration(semaphores.seconds_left)}" if semaphores.seconds_left else "now"
    # A saved fragment may have no time of its own.
    began = now.wall - semaphores.age - latch.longest
    yield Finding(
        severity="critical" if latch.longest >= context.thresholds["critical_seconds"] else "warning",
        title=(
            f"Semaphore wait of {units.duration(latch.longest)} on {latch.subsystem}, "
            f"held by {latch.held_by}; abort possible {left}"
        ),
        evidence=tuple(_evidence(now)),
        sessions=(latch.holder,) if latch.holder else (),
        victims=tuple(sorted(waiting.union(stalled_session_ids(now)) - {latch.holder})),
        statement=holder.statement if holder else None,
        fix=tuple(_fixes(now, latch)),
        since=began if began > 0 else None,
        unrelated=("page-cleaner-behind",) if window.rate("Innodb_pages_written", 5) else (),
    )
