from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.innodb import redo_trend

from ._innodb import PILE_UP, lasted, log_is_small, more_io_capacity, more_redo, stalled_session_ids

LONG_QUEUE = 16
QUEUE_SECONDS = 0.7
MAX_STATUS_AGE = 2.5
_FLUSHED = "Innodb_buffer_pool_pages_flushed"


def _many_dirty(snapshot: Snapshot, context: Context) -> bool:
    dirty, total = (snapshot.frame.status(f"Innodb_buffer_pool_pages_{name}") for name in ("dirty", "total"))
    return bool(dirty and total and dirty / total >= context.thresholds["dirty"])


def _over_limit(snapshot: Snapshot) -> bool:
    flushing = snapshot.flushing
    return flushing.dirty_limit is not None and (flushing.dirty or 0) > flushing.dirty_limit


def _queue_is_long(snapshot: Snapshot, written_per_second: float) -> bool:
    pending = snapshot.flushing.pending_writes or 0
    # 8.0 hands the disk four pages at a time by default, so its queue is short however slow the disk is.
    narrow = (snapshot.frame.setting("innodb_doublewrite_pages") or LONG_QUEUE) < LONG_QUEUE
    least, seconds = (3, QUEUE_SECONDS / 7) if narrow else (LONG_QUEUE, QUEUE_SECONDS)
    if pending < max(least, written_per_second * seconds) or snapshot.innodb_status.age > MAX_STATUS_AGE:
        return False
    # MySQL counts a pass's pages when it ends, and a healthy pass ends within its second.
    return snapshot.server.dialect.page_cleaner_does_all_writes or not snapshot.frame.rate(_FLUSHED)


def _present_pass(window: Window) -> float:
    """Seconds since a pass of the page cleaner last ended."""
    flushed, now = window.now.frame.status(_FLUSHED), window.now
    first = next(past for past in window.last(300) if past.frame.status(_FLUSHED) == flushed)
    return now.clock - first.clock


def _evidence(window: Window, written: float) -> Iterator[str]:
    now = window.now
    flushing = now.flushing
    yield (
        f"{flushing.dirty_pages or 0:,} pages are dirty, {units.percent(flushing.dirty)} of the pool; "
        f"innodb_max_dirty_pages_pct is {units.percent(flushing.dirty_limit)}."
    )
    requested = flushing.requested_pages_per_second
    asked = (
        f"{units.count(requested)} requested"
        if requested
        else f"up to {units.count(flushing.io_capacity_max)} may be requested (innodb_io_capacity_max)"
    )
    yield f"Pages a second: {units.count(written)} flushed, {asked}."
    if flushing.pending_writes:
        drain = f", which is {units.duration(flushing.pending_writes / written)} of work" if written else ""
        yield f"{flushing.pending_writes:,} pages wait for the disk{drain}."
    seconds = max(_present_pass(window), flushing.pass_seconds or 0)
    if seconds > 1:
        yield f"A pass should take a second, and is taking at least {units.duration(seconds)}."
    else:
        yield "A pass of the page cleaner should end within a second, before the next is due."


def _more_cleaners(now: Snapshot) -> Iterator[Fix]:
    cleaners = now.frame.setting("innodb_page_cleaners")
    instances = now.frame.setting("innodb_buffer_pool_instances")
    if cleaners and instances and cleaners < instances:
        yield Fix(
            f"Set innodb_page_cleaners={instances}, one for each pool instance, and restart.", restart=True
        )
    elif cleaners:
        text = "Raise innodb_buffer_pool_instances and innodb_page_cleaners together, and restart."
        yield Fix(
            text, risk="The server uses more than one of each only with a pool of 1G or more.", restart=True
        )


def _behind(window: Window, context: Context, written: float) -> bool:
    def struggling(snapshot: Snapshot) -> bool:
        return _many_dirty(snapshot, context) and _queue_is_long(snapshot, written)

    seconds = context.thresholds["seconds"]
    return lasted(window, struggling, seconds - 1 if _over_limit(window.now) else seconds, linger=6)


@advisor(
    "page-cleaner-behind",
    thresholds={"dirty": 0.1, "seconds": 3},
    panel="flushing",
    explains=(*PILE_UP, "semaphore-wait", "checkpoint-stall"),
)
def page_cleaner_behind(window: Window, context: Context) -> Iterator[Finding]:
    """The disk does not take dirty pages as fast as the page cleaner hands them over.

    At least the share `dirty` of the pool is dirty, and writes have queued for `seconds`. Sessions that need
    one of those pages wait for it, and the redo log fills.
    """
    now = window.now
    if not _many_dirty(now, context):
        return
    written = window.rate("Innodb_pages_written", 5)
    if written is None or not _behind(window, context, written):
        return
    # With no page written at all the disk is stuck, not slow, and the latch that is held tells more.
    latches = () if written else ("semaphore-wait",)
    yield Finding(
        severity="warning",
        title=(
            f"The page cleaner is behind: {units.count(now.flushing.dirty_pages)} pages are dirty, "
            f"and the disk takes {units.count(written)} a second"
        ),
        evidence=tuple(_evidence(window, written)),
        victims=stalled_session_ids(now),
        fix=(
            *more_io_capacity(now, written),
            *_more_cleaners(now),
            more_redo(now, redo_trend(window).written_per_hour),
        ),
        unrelated=(*latches, *(("checkpoint-stall",) if log_is_small(now) else ())),
    )
