"""MyRocks, from its status counters."""

from mysqltop.model.section import NEEDS_TWO_READINGS, Section, Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import topic
from mysqltop.readings import Frame

NO_ROCKSDB = Unavailable("MyRocks is not loaded")
_CAUSES = {
    "memtable limit": "memtable_limit",
    "level 0 files": "l0_file_count_limit",
    "pending compaction": "pending_compaction_limit",
}


class Rocksdb(Section, frozen=True, kw_only=True):
    enabled: bool = False
    stalled: float | None = None
    """Seconds of delay to writers in each second."""
    stops_per_second: float | None = None
    slowdowns_per_second: float | None = None
    causes: dict[str, float] = {}
    """Stops and slowdowns a second, by "memtable limit", "level 0 files" and "pending compaction"."""
    rows_written_per_second: float | None = None
    rows_read_per_second: float | None = None
    written_per_second: float | None = None
    flushed_per_second: float | None = None
    compacted_per_second: float | None = None
    memtable_bytes: float | None = None
    cache_hit_ratio: float | None = None


def _rate(frame: Frame, *names: str) -> float | None:
    """Add up these counters' rates. MariaDB spells them Rocksdb_, and Percona Server rocksdb_."""
    rates = (frame.rate(prefix + name) for name in names for prefix in ("Rocksdb_", "rocksdb_"))
    known = [rate for rate in rates if rate is not None]
    return sum(known) if known else None


@topic("rocksdb", doctor=False)
def read_rocksdb(snapshot: Snapshot) -> Rocksdb:
    frame = snapshot.frame
    memtables = frame.status("Rocksdb_memtable_total")
    if memtables is None and (memtables := frame.status("rocksdb_memtable_total")) is None:
        return Rocksdb(missing=NO_ROCKSDB)
    microseconds = _rate(frame, "stall_micros")
    hits, misses = _rate(frame, "block_cache_hit"), _rate(frame, "block_cache_miss")
    causes = {
        cause: _rate(frame, f"stall_{name}_stops", f"stall_{name}_slowdowns")
        for cause, name in _CAUSES.items()
    }
    return Rocksdb(
        unavailable={"stalled": NEEDS_TWO_READINGS} if microseconds is None else {},
        age=frame.age("status") or 0.0,
        enabled=True,
        stalled=None if microseconds is None else microseconds / 1e6,
        stops_per_second=_rate(frame, "stall_total_stops"),
        slowdowns_per_second=_rate(frame, "stall_total_slowdowns"),
        causes={cause: rate for cause, rate in causes.items() if rate is not None},
        rows_written_per_second=_rate(frame, "rows_inserted", "rows_updated", "rows_deleted"),
        rows_read_per_second=_rate(frame, "rows_read"),
        written_per_second=_rate(frame, "bytes_written"),
        flushed_per_second=_rate(frame, "flush_write_bytes"),
        compacted_per_second=_rate(frame, "compact_write_bytes"),
        memtable_bytes=memtables,
        cache_hit_ratio=hits / (hits + (misses or 0)) if hits else None,
    )
