from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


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


def read_rocksdb(snapshot: Snapshot) -> Rocksdb:
    return Rocksdb(missing=Gap("not built yet"))
