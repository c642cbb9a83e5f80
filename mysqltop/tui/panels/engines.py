"""What only some servers have: the thread pool, and MyRocks."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.rocksdb import NO_ROCKSDB, read_rocksdb
from mysqltop.model.section import source_unavailable
from mysqltop.model.thread_pool import NO_THREAD_POOL, ThreadGroup, read_thread_pool
from mysqltop.tui.drawing.lines import Line, Span, dim
from mysqltop.tui.drawing.parts import fields, heading, notes, per_second, spaced, unavailable_page
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.table import Column, grid, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Queued": "Statements that wait for a thread. Their sessions look like Sleep in the process list.",
    "stalled group": "None of its threads has finished a statement within thread_pool_stall_limit.",
    "Writers stalled": "Seconds of delay to writers in each second. RocksDB counts a stall when it ends.",
    "Stops, slowdowns": "How often writes were stopped, or slowed to rocksdb_delayed_write_rate.",
    "Flushed": "From memtables into level 0 files.",
    "Compacted": "Written again while files are merged. Over Written, it is the write amplification.",
}

_GROUPS: tuple[Column[ThreadGroup], ...] = (
    numeric("Group", attrgetter("id")),
    numeric("Connections", attrgetter("connections")),
    numeric("Threads", attrgetter("threads")),
    numeric("Active", attrgetter("active")),
    numeric("Queued", attrgetter("queued")),
    Column("State", lambda group: "stalled" if group.stalled else ""),
)


def _thread_pool(view: View) -> list[Line]:
    pool = read_thread_pool(view.now)
    if pool.missing == NO_THREAD_POOL:
        return [dim("None is in use: each connection has a thread of its own.")]
    if pool.missing:
        return list(unavailable_page(view, pool.missing).lines)
    values: list[tuple[str, Line | None]] = [
        ("Threads", f"{units.count(pool.threads)} of at most {units.count(pool.max_threads)}"),
        ("Idle", units.count(pool.idle_threads)),
        ("Groups", units.count(pool.size)),
        ("Queued", Span(units.count(pool.queued), "warning" if pool.queued else "")),
        ("Longest wait", units.duration(pool.longest_wait) if pool.longest_wait else None),
        ("Sessions", ", ".join(map(str, pool.queued_sessions[:5])) or None),
    ]
    # A server with many cores has as many groups, and the troubled ones matter.
    groups = sorted(pool.groups, key=lambda group: -(group.queued or 0))[:16]
    table = grid(_GROUPS, groups, view.width, lambda group: "warning" if group.queued else "")
    return spaced([*fields(values, view.width), *notes(view, pool)], table if groups else [])


def _rocksdb(view: View) -> list[Line]:
    rocks = read_rocksdb(view.now)
    if rocks.missing == NO_ROCKSDB:
        return [dim("It is not loaded.")]
    if rocks.missing:
        return list(unavailable_page(view, rocks.missing).lines)
    values: list[tuple[str, Line | None]] = [
        (
            "Writers stalled",
            Span(f"{units.percent(rocks.stalled)} of the time", "warning" if rocks.stalled else ""),
        ),
        ("Stops", per_second(rocks.stops_per_second, amount)),
        ("Slowdowns", per_second(rocks.slowdowns_per_second, amount)),
        *((f"  {cause}", per_second(rate, amount)) for cause, rate in rocks.causes.items()),
        ("Cache hits", "no reads" if rocks.cache_hit_ratio is None else units.percent(rocks.cache_hit_ratio)),
        ("Rows read", per_second(rocks.rows_read_per_second)),
        ("Rows written", per_second(rocks.rows_written_per_second)),
        ("Written", per_second(rocks.written_per_second, units.size)),
        ("Memtables", units.size(rocks.memtable_bytes)),
        ("Flushed", per_second(rocks.flushed_per_second, units.size)),
        ("Compacted", per_second(rocks.compacted_per_second, units.size)),
    ]
    return [*fields(values, view.width), *notes(view, rocks)]


def draw(view: View) -> Page:
    frame = view.now.frame
    if "variables" not in frame.latest and (missing := source_unavailable(frame, "variables")):
        return unavailable_page(view, missing)
    return Page(
        spaced([*heading("Thread pool"), *_thread_pool(view)], [*heading("MyRocks"), *_rocksdb(view)])
    )
