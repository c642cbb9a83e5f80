"""The page cleaner: dirty and free pages, and how fast pages go to disk."""

from mysqltop.model.innodb_counters import counter_unavailable, pass_milliseconds
from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.section import NEEDS_TWO_READINGS, Section, Unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic, whole

_KINDS = {
    "adaptive": "buffer_flush_adaptive_total_pages",
    "background": "buffer_flush_background_total_pages",
    "sync": "buffer_flush_sync_total_pages",
    "LRU": "buffer_LRU_batch_flush_total_pages",
    "single page": "buffer_LRU_single_flush_num_scan",
}
_COUNTED_BY = {
    "flushed_by_kind": _KINDS["adaptive"],
    "requested_pages_per_second": "buffer_flush_n_to_flush_requested",
    "pass_seconds": "buffer_flush_adaptive_avg_pass",
    "free_page_loops_per_second": "buffer_LRU_get_free_loops",
    "evicted_pages_per_second": "buffer_LRU_batch_evict_total_pages",
}
_NOT_IN_TEXT = Unavailable("InnoDB status does not give it")


class Flushing(Section, frozen=True, kw_only=True):
    """The page cleaner and the buffer pool's pages."""

    dirty_pages: int | None = None
    free_pages: int | None = None
    """Number of free pages in the buffer pool."""
    total_pages: int | None = None
    dirty: float | None = None
    """The fraction of the buffer pool that is dirty."""
    dirty_limit: float | None = None
    """innodb_max_dirty_pages_pct, as a fraction."""
    flushed_pages_per_second: float | None = None
    """Pages written a second."""
    flushed_by_kind: dict[str, float] = {}
    """Pages a second, for each of "adaptive", "background", "sync", "LRU" and "single page" counted."""
    requested_pages_per_second: float | None = None
    pass_seconds: float | None = None
    """How long the page cleaner's passes take; it aims at one a second."""
    io_capacity: float | None = None
    io_capacity_max: float | None = None
    cleaners: float | None = None
    free_page_waits_per_second: float | None = None
    free_page_loops_per_second: float | None = None
    evicted_pages_per_second: float | None = None
    read_pages_per_second: float | None = None
    lru_scan_depth: float | None = None
    pending_writes: int | None = None
    """Pages handed to the disk and not yet written. It is as old as InnoDB status."""


def _whole(value: float | None) -> int | None:
    return None if value is None or value < 0 else int(value)


def _pending_writes(snapshot: BaseSnapshot) -> int | None:
    """Count the pages that wait for the disk.

    Innodb_data_pending_writes counts only the calls in progress, not the queue behind them.
    """
    pending = read_innodb_status(snapshot).pending_io
    if pending.flush_list_writes is None:
        return None
    return pending.flush_list_writes + (pending.lru_writes or 0) + (pending.single_page_writes or 0)


def _from_text(snapshot: BaseSnapshot) -> Flushing:
    status = read_innodb_status(snapshot)
    pool = status.buffer_pool
    if pool.dirty is None:
        return Flushing(missing=status.missing or Unavailable("InnoDB status has no BUFFER POOL section"))
    return Flushing(
        unavailable=dict.fromkeys((*_COUNTED_BY, "free_page_waits_per_second", "io_capacity"), _NOT_IN_TEXT),
        dirty_pages=pool.dirty,
        free_pages=pool.free,
        total_pages=pool.size,
        dirty=min(pool.dirty / pool.size, 1.0) if pool.size else None,
        flushed_pages_per_second=pool.writes_per_second,
        read_pages_per_second=pool.reads_per_second,
        pending_writes=_pending_writes(snapshot),
    )


@topic(
    "flushing",
    export={"page_cleaner": whole},
    panel=Panel("flushing", "Page cleaner", "6", "Dirty and free pages, and the flushing checklist"),
)
def read_flushing(snapshot: BaseSnapshot) -> Flushing:
    frame = snapshot.frame
    if frame.status("Innodb_buffer_pool_pages_total") is None:
        return _from_text(snapshot)
    dirty, free, total = (
        _whole(frame.status(f"Innodb_buffer_pool_pages_{name}")) for name in ("dirty", "free", "total")
    )
    limit = frame.setting("innodb_max_dirty_pages_pct")
    milliseconds = pass_milliseconds(frame)
    # Innodb_buffer_pool_pages_flushed moves only when a pass ends, and so stands still on a slow disk.
    flushed, waits = frame.rate("Innodb_pages_written"), frame.rate("Innodb_buffer_pool_wait_free")
    unavailable = {
        field: missing for field, name in _COUNTED_BY.items() if (missing := counter_unavailable(frame, name))
    }
    if flushed is None:
        unavailable["flushed_pages_per_second"] = NEEDS_TWO_READINGS
    if waits is None:
        unavailable["free_page_waits_per_second"] = NEEDS_TWO_READINGS
    return Flushing(
        unavailable=unavailable,
        age=frame.age("status") or 0.0,
        dirty_pages=dirty,
        free_pages=free,
        total_pages=total,
        dirty=min(dirty / total, 1.0) if dirty is not None and total else None,
        dirty_limit=None if limit is None else limit / 100,
        flushed_pages_per_second=flushed,
        flushed_by_kind={
            k: rate for k, name in _KINDS.items() if (rate := frame.rate(name, "metrics")) is not None
        },
        requested_pages_per_second=frame.metric("buffer_flush_n_to_flush_requested"),
        pass_seconds=None if milliseconds is None else milliseconds / 1000,
        io_capacity=frame.setting("innodb_io_capacity"),
        io_capacity_max=frame.setting("innodb_io_capacity_max"),
        cleaners=frame.setting("innodb_page_cleaners") or 1,
        free_page_waits_per_second=waits,
        free_page_loops_per_second=frame.rate("buffer_LRU_get_free_loops", "metrics"),
        evicted_pages_per_second=frame.rate("buffer_LRU_batch_evict_total_pages", "metrics"),
        read_pages_per_second=frame.rate("Innodb_pages_read"),
        lru_scan_depth=frame.setting("innodb_lru_scan_depth"),
        pending_writes=_pending_writes(snapshot),
    )
