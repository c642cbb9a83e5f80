from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.innodb import read_rocksdb

from ._innodb import set_global, stalled_session_ids

SECONDS = 10
_CAUSES = {
    "memtable limit": (
        "memtables fill faster than they are flushed",
        "write_buffer_size or max_write_buffer_number",
    ),
    "level 0 files": (
        "level 0 has too many files",
        "level0_slowdown_writes_trigger and level0_stop_writes_trigger",
    ),
    "pending compaction": ("compaction is too far behind", "soft_pending_compaction_bytes_limit"),
}


def _fixes(now: Snapshot, options: str) -> Iterator[Fix]:
    if jobs := now.frame.setting("rocksdb_max_background_jobs"):
        text = "Give flushing and compaction more threads."
        yield set_global(
            now, "rocksdb_max_background_jobs", min(jobs * 2, 64), text, "More processor and disk use."
        )
    yield Fix(f"Raise {options} with rocksdb_update_cf_options.", risk="More memory, or slower reads.")
    yield Fix("For a large load, use rocksdb_bulk_load, which bypasses the memtables.")


@advisor(
    "rocksdb-write-stall",
    thresholds={"stalled": 0.05},
    panel="engines",
    explains=("commit-stall", "load-spike"),
)
def rocksdb_write_stall(window: Window, context: Context) -> Iterator[Finding]:
    """MyRocks slows or stops its writers, because flushing or compaction cannot keep up.

    It is a warning when they lose the share `stalled` of the time, and otherwise a note.
    """
    now = window.now
    if not now.derive(read_rocksdb).enabled:
        return
    recent = [
        section for past in window.last(SECONDS) if (section := past.derive(read_rocksdb)).stalled is not None
    ]
    causes: Counter[str] = Counter()
    for section in recent:
        causes.update(section.causes)
    stalled = fmean(section.stalled or 0 for section in recent) if recent else 0
    if not stalled and not causes.total():
        return
    reason, options = (
        _CAUSES[causes.most_common(1)[0][0]] if causes.total() else ("it cannot keep up", "write_buffer_size")
    )
    stops = fmean(section.stops_per_second or 0 for section in recent)
    slowdowns = fmean(section.slowdowns_per_second or 0 for section in recent)
    yield Finding(
        severity="warning" if stalled >= context.thresholds["stalled"] else "info",
        title=f"MyRocks holds its writers up {units.percent(min(stalled, 1))} of the time: {reason}",
        evidence=(
            f"Write stalls a second: {units.count(stops)} stops, {units.count(slowdowns)} slowdowns.",
            f"Written a second: {units.size(recent[-1].written_per_second)}; "
            f"compacted: {units.size(recent[-1].compacted_per_second)}.",
        ),
        victims=stalled_session_ids(now),
        fix=tuple(_fixes(now, options)),
    )
