from collections.abc import Iterator
from statistics import fmean

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.checks import set_variables_fix

from ._innodb import (
    PILE_UP,
    STUCK_DISK,
    count_stuck_sessions,
    data_fsyncs_pending,
    is_saved_text,
    lasted,
    log_is_small,
    set_global,
    stalled_session_ids,
)

SECONDS = 8
MAX_STATUS_AGE = 2.5
SLOW_WRITE = 0.005
SLOW_QUEUE = 0.2
ALMOST_NONE = 8
GOOD_SCAN_DEPTH = 1024
_WAITS = "Innodb_buffer_pool_wait_free"


def _writes_are_slow(window: Window) -> bool:
    """Whether page writes take long.

    A fast disk frees a page at once. Writes in progress over writes a second is how long each takes.
    """
    recent = window.last(3)
    if window.now.server.dialect.page_cleaner_does_all_writes:
        queued = fmean(past.flushing.pending_writes or 0 for past in recent)
        return queued > (window.rate("Innodb_pages_written", 3) or 0) * SLOW_QUEUE
    pending = [
        (past.frame.status("Innodb_data_pending_writes") or 0) + data_fsyncs_pending(past) for past in recent
    ]
    constant = sum(map(bool, pending)) >= len(pending) * 0.75
    return constant and fmean(pending) > (window.rate("Innodb_data_writes", 3) or 0) * SLOW_WRITE


def _keeps_waiting(window: Window, waits: float, context: Context) -> bool:
    """Whether sessions keep waiting for free pages.

    The slower the disk, the fewer waits can end; so with no page free, any will do.
    """
    if waits >= context.thresholds["waits_per_second"]:
        return True
    return waits > 0 and sum(past.flushing.free_pages == 0 for past in window.last(SECONDS)) >= 2


def _evicting(snapshot: Snapshot) -> int:
    """The number of pending writes that free a page, by the page cleaner or by a session itself."""
    status = snapshot.innodb_status
    return (
        (status.pending_io.lru_writes or 0) + (status.pending_io.single_page_writes or 0)
        if status.age <= MAX_STATUS_AGE
        else 0
    )


def _is_totally_stalled(snapshot: Snapshot) -> bool:
    """Whether no page is free and no write finishes.

    In a total stall the counter of waits stands still.
    """
    flushing = snapshot.flushing
    if flushing.free_pages is None or flushing.free_pages > ALMOST_NONE or flushing.flushed_pages_per_second:
        return False
    writing = (
        flushing.pending_writes
        if snapshot.server.dialect.page_cleaner_does_all_writes
        else _evicting(snapshot)
    )
    if not writing and snapshot.frame.unanswered and snapshot.innodb_status.age > MAX_STATUS_AGE:
        # Our own reads can wait for a page too, and keep InnoDB's status from being read.
        writing = int(snapshot.frame.status("Innodb_data_pending_writes") or 0)
    return bool(writing) and count_stuck_sessions(snapshot) > 0


def _eviction_lags(window: Window) -> bool:
    """Whether the writes that free pages stay queued.

    MySQL 8 frees pages in large batches, and between them sessions wait on the batch instead.
    """
    written = window.rate("Innodb_pages_written", 3) or 0
    return lasted(window, lambda past: _evicting(past) >= max(32, written * 0.7), 2, linger=SECONDS)


def _evidence(now: Snapshot, waits: float | None) -> Iterator[str]:
    flushing, pending = now.flushing, now.innodb_status.pending_io
    yield (
        f"{units.count(flushing.free_pages)} of {units.count(flushing.total_pages)} pages are free, "
        f"and {units.percent(flushing.dirty)} are dirty."
    )
    if waits:
        yield f"Free-page waits: {units.count(waits)} a second."
    elif waits is not None:
        yield "The count of free-page waits stands still, as it does when no wait ends."
    if rate := flushing.flushed_by_kind.get("single page"):
        yield f"Sessions make {units.count(rate)} single-page flushes a second themselves."
    elif pending.single_page_writes is not None:
        yield f"Under way: {pending.single_page_writes} single-page flushes, {pending.lru_writes} LRU writes."
    yield (
        f"Pages a second: {units.count(flushing.read_pages_per_second)} read, "
        f"{units.count(flushing.flushed_pages_per_second)} written."
    )


def _fixes(now: Snapshot) -> Iterator[Fix]:
    pool, depth = now.frame.setting("innodb_buffer_pool_size"), now.flushing.lru_scan_depth
    risk = "The host needs that much memory to spare. Resizing can hold up a busy server for minutes."
    if pool:
        larger = max(pool * 2, 128 * 2**20)
        text = f"Enlarge the buffer pool from {units.size(pool)} to {units.size(larger)}."
        # Beyond this MariaDB cuts the size, and only warns.
        if larger > (now.frame.setting("innodb_buffer_pool_size_max") or larger):
            sizes = dict.fromkeys(("innodb_buffer_pool_size_max", "innodb_buffer_pool_size"), int(larger))
            yield from set_variables_fix(now.frame, text, sizes, restart=True, risk=risk)
        else:
            yield set_global(now, "innodb_buffer_pool_size", larger, text, risk)
    else:
        yield Fix("Raise innodb_buffer_pool_size.", risk=risk)
    if depth and depth < GOOD_SCAN_DEPTH:
        text = f"Have the page cleaner keep more pages free: innodb_lru_scan_depth is {depth:.0f}."
        yield set_global(now, "innodb_lru_scan_depth", GOOD_SCAN_DEPTH, text, "More background writes.")
    else:
        yield Fix(
            "With innodb_lru_scan_depth at 1,000 or more, the limit is the disk: see how slow its writes are."
        )


def _finding(now: Snapshot, title: str, waits: float | None, total: bool = False) -> Finding:
    return Finding(
        severity="critical" if total else "warning",
        title=title,
        evidence=tuple(_evidence(now, waits)),
        victims=stalled_session_ids(now),
        fix=(*((STUCK_DISK,) if total else ()), *_fixes(now)),
        unrelated=("checkpoint-stall",) if log_is_small(now) else (),
    )


@advisor(
    "free-page-starvation",
    thresholds={"waits_per_second": 2},
    panel="flushing",
    explains=(*PILE_UP, "checkpoint-stall", "page-cleaner-behind", "semaphore-wait"),
)
def free_page_starvation(window: Window, context: Context) -> Iterator[Finding]:
    """The buffer pool has no clean page left, so a session must wait for a write before it can read.

    Sessions wait at least `waits_per_second` times while writes are slow, or the writes that would free
    pages do not finish.
    """
    now = window.now
    title = "Sessions wait for free buffer pool pages"
    if is_saved_text(now):
        if now.flushing.free_pages == 0 and (now.innodb_status.pending_io.single_page_writes or 0) >= 2:
            yield _finding(now, f"{title}: none is free, and they flush pages themselves", None)
        return
    waits = window.rate(_WAITS, SECONDS)
    if waits is None or not now.frame.status("Innodb_buffer_pool_pages_dirty"):
        return
    some_free = (now.frame.status("Innodb_buffer_pool_pages_free") or 0) > ALMOST_NONE
    if not waits and some_free and not any(map(_evicting, window.last(SECONDS))):
        return
    first_look = len(window.snapshots) == 2
    if _is_totally_stalled(now) and (first_look or window.held(_is_totally_stalled, 1.5)):
        total = first_look or window.held(_is_totally_stalled, 5)
        yield _finding(now, f"{title}: none is free, and the disk finishes no write", waits, total)
    elif _keeps_waiting(window, waits, context) and _writes_are_slow(window):
        yield _finding(
            now, f"{title}, {units.count(waits)} times a second: the pool is full of dirty ones", waits
        )
    elif _eviction_lags(window):
        yield _finding(now, f"{title}: the disk is slow to take the dirty ones that must go", waits)
