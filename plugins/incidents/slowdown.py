from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Severity, Snapshot, Window, advisor
from mysqltop.api.database_time import Comparison, Excess, compare_recent
from mysqltop.api.statements import verb_of

from . import _slowdown as shared
from ._slowdown import BASELINE_SECONDS, HARM, LOCK_WAITS

_OF_LOCK_WAITS = (*LOCK_WAITS, "user-lock-wait", "prepared-xa", "large-rollback")
_OF_COMMIT_WAITS = ("commit-stall", "flow-control", "disk-full")
_OF_ANYTHING = (
    *("semaphore-wait", "concurrency-queue", "checkpoint-stall", "free-page-starvation"),
    *("rocksdb-write-stall", "swapping", "disk-saturated"),
)
_WAITING_FOR = {
    "row lock": ("row locks", "Look at the lock waits: many short ones add up."),
    "metadata lock": ("metadata locks", "Look for DDL or LOCK TABLES in the process list."),
    "other lock": ("table or user locks", "Look at the lock waits."),
    "commit": ("commits", "Look at the latency of the redo log's and the binary log's disk: iostat -x 1."),
    "network": ("clients to take their results", "Look at the network, and at the clients' own load."),
    "sort or temp table": ("sorts and temporary tables", "Look at the disk under tmpdir: iostat -x 1."),
}


@advisor(
    "slowdown",
    thresholds=HARM,
    panel="statements",
    needs_seconds=BASELINE_SECONDS,
    explained_by=(*_OF_LOCK_WAITS, *_OF_COMMIT_WAITS, *_OF_ANYTHING),
)
def slowdown(window: Window, context: Context) -> Iterator[Finding]:
    """Statements are `factor` times slower than usual. It says what is known, and what has been ruled out.

    It is a warning when that adds `sessions` active sessions. It is a note when it adds a fifth of that, or
    when only the server's lifetime counters say so. A finding that explains it takes its place.
    """
    recent, limits = compare_recent(window), context.thresholds
    if recent is None or not _harm(recent.now, limits["factor"] / shared.LENIENCY):
        return
    factor, sessions, comparison = limits["factor"], limits["sessions"], recent.now
    is_watched = comparison.baseline.kind == "watched"
    severity: Severity
    if is_watched and recent.lasts(
        lambda c: _harm(c, factor) >= sessions, lambda c: _harm(c, factor / shared.LENIENCY) >= sessions / 2
    ):
        severity = "warning"
    elif recent.lasts(lambda c: _harm(c, factor) >= (sessions / 5 if is_watched else sessions)):
        severity = "info"
    else:
        return
    if not shared.has_ended(window, comparison):
        yield _finding(window.now, comparison, factor / shared.LENIENCY, comparison.main_wait, severity)


def _victims(comparison: Comparison, factor: float) -> list[Excess]:
    """A statement that scans is no victim: `statement-slower` tells of it."""
    scans = [
        each for each in comparison.scans if each.statement.kind != "rest" or comparison.seen_within(each)
    ]
    return [each for each in comparison.victims(factor) if each not in scans]


def _harm(comparison: Comparison, factor: float) -> float:
    return sum(each.slower for each in _victims(comparison, factor))


def _cpus_have_filled(comparison: Comparison) -> bool:
    levels = comparison.period.levels
    is_the_cause = (
        levels.get("cpu_wait", comparison.harm(shared.SLOWER)) >= comparison.harm(shared.SLOWER) / 3
    )
    return levels["cpu_busy"] >= 0.85 and is_the_cause


def _checks(now: Snapshot, comparison: Comparison, wait: str | None) -> Iterator[tuple[str, bool | None]]:
    """Yield each cause that was looked for, and whether it is there; None where that cannot be seen."""
    period, levels = comparison.period, comparison.period.levels
    is_exact = not period.estimated
    yield "more rows examined", bool(comparison.scans)
    yield "new or more frequent statements", comparison.added_load >= 0.3 if is_exact else None
    yield "lock waits", shared.waits_for_locks(comparison)
    waits = period.sampled(lambda sample: sample.wait)
    reads_suffer = any(verb_of(each.statement.text) == "read" for each in comparison.victims()[:3])
    is_not_commit = reads_suffer or ("commit" not in waits and sum(waits.values()) >= 8)
    yield "slow commits", True if wait == "commit" else False if is_not_commit else None
    yield "buffer pool misses", (comparison.rise("disk_reads") or 0) >= 50 if "disk_reads" in levels else None
    yield "busy CPUs", _cpus_have_filled(comparison) if "cpu_busy" in levels else None
    disk = now.host.data_disk
    yield "a busy disk", None if disk is None or disk.busy is None else disk.busy >= 0.7
    yield "swapping", None if now.host.swap_in_per_second is None else now.host.swap_in_per_second > 2**20


def _finding(
    now: Snapshot, comparison: Comparison, factor: float, wait: str | None, severity: Severity
) -> Finding:
    victims = _victims(comparison, factor)
    known = [each for each in comparison.statements if each.usual and each.statement.work.calls]
    is_general = len(victims) >= max(len(known) / 2, 2) or comparison.period.estimated
    if len(victims) == 1 and not is_general:
        what = f"{shared.brief(victims[0].statement.readable)} is {shared.before_and_now(victims[0])}"
    else:
        subject = (
            "Statements are"
            if is_general
            else f"{len(victims)} of {len(comparison.statements)} statements are"
        )
        what = f"{subject} {shared.times(comparison.slowing(victims) or victims[0].factor)} slower than usual"
    checks = dict(_checks(now, comparison, wait))
    seen, ruled_out, unseen = (
        [cause for cause, found in checks.items() if found is state] for state in (True, False, None)
    )
    if wait:
        title = f"{what}, waiting for {_WAITING_FOR[wait][0]}"
    elif seen:
        title = f"{what}, amid {' and '.join(seen[:2])}"
    else:
        title = f"{what}, and the cause is not known. Ruled out: {', '.join(ruled_out[:4])}"
    changes = shared.changes_before(now, comparison)
    evidence = [
        f"Ruled out: {', '.join(ruled_out)}." if ruled_out else "",
        f"Seen as well: {', '.join(seen)}." if seen else "",
        f"Cannot be told: {', '.join(unseen)}." if unseen else "",
        *shared.change_lines(now, changes),
        *(f"{shared.before_and_now(each)}: {each.statement.readable}" for each in victims[:4]),
        shared.baseline_line(now, comparison),
    ]
    fixes = [Fix(_WAITING_FOR[wait][1])] if wait else []
    if changed := next(
        (change for change in shared.other_changes(changes) if change.kind == "variable"), None
    ):
        fixes.append(
            Fix(f"Consider setting {changed.subject} back: it was changed {shared.ago(now, changed)}.")
        )
    if now.host.missing:
        fixes.append(Fix("Look at the host's CPUs and disks: run mysqltop there, or with --ssh."))
    else:
        fixes.append(
            Fix("Look beneath the server: the storage's latency (iostat -x 1), and the kernel's log.")
        )
    return Finding(
        severity=severity,
        title=title,
        cause_known=bool(wait or seen),
        evidence=tuple(filter(None, evidence)),
        fix=(*fixes, shared.ACCEPT),
        unrelated=(
            *(() if shared.waits_for_locks(comparison) else _OF_LOCK_WAITS),
            *(() if wait == "commit" else ("disk-full",)),
        ),
    )
