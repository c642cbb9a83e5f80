"""The page cleaner: what it has to do, what it does, and whether that is enough."""

from mysqltop import units
from mysqltop.model.flush_checklist import ChecklistLine, flush_checklist
from mysqltop.model.flushing import Flushing
from mysqltop.tui.drawing.charts import gauge
from mysqltop.tui.drawing.lines import Line, Span, dim, spans, wrap
from mysqltop.tui.drawing.parts import (
    Trend,
    charts,
    exact,
    fields,
    heading,
    notes,
    per_second,
    spaced,
    unavailable_page,
)
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Dirty": "Pages changed in memory and not yet written. The mark is innodb_max_dirty_pages_pct.",
    "Flushed": "Pages written a second, against innodb_io_capacity_max. The mark is innodb_io_capacity.",
    "adaptive": "Flushing to free space in the redo log. It is the normal kind.",
    "background": "Flushing while the server is idle.",
    "sync": "Emergency flushing because the redo log is nearly full.",
    "LRU": "Flushing to free pages in the buffer pool.",
    "single page": "A user's thread had to write a page itself to find a free one.",
    "Pass": "One round of the page cleaner, which should take under a second.",
}
TRENDS = (
    Trend("Flushed pages/s", "flushed_pages", at_least=100),
    Trend("Dirty pages", "dirty_pages", at_least=100),
    Trend("Free pages", "free_pages"),
)
_VERDICTS = {True: Span("ok    ", "ok"), False: Span("FAIL  ", "warning strong"), None: dim("?     ")}


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _gauges(flushing: Flushing, width: int) -> list[Line]:
    size = width // 3
    most, usual = flushing.io_capacity_max, flushing.io_capacity
    free = _ratio(flushing.free_pages, flushing.total_pages)
    rows = (
        (
            "Dirty",
            flushing.dirty,
            flushing.dirty_limit,
            f"{exact(flushing.dirty_pages)} pages, {units.percent(flushing.dirty)}",
        ),
        ("Free", free, None, f"{exact(flushing.free_pages)} of {exact(flushing.total_pages)} pages"),
        (
            "Flushed",
            _ratio(flushing.flushed_pages_per_second, most),
            _ratio(usual, most),
            f"{per_second(flushing.flushed_pages_per_second)}; io_capacity {exact(usual)}, max {exact(most)}",
        ),
    )
    return [
        [dim(f"{label:<9}"), *gauge(fraction, size, [mark] if mark else []), f" {text}"]
        for label, fraction, mark, text in rows
    ]


def _fields(flushing: Flushing, width: int) -> list[Line]:
    return fields(
        [
            *((f"Flushed: {kind}", per_second(rate)) for kind, rate in flushing.flushed_by_kind.items()),
            ("Requested", per_second(flushing.requested_pages_per_second)),
            ("Pass", units.duration(flushing.pass_seconds)),
            ("Cleaners", exact(flushing.cleaners)),
            ("Pending writes", exact(flushing.pending_writes)),
            ("Pages read", per_second(flushing.read_pages_per_second)),
            ("Evicted", per_second(flushing.evicted_pages_per_second)),
            ("Free-page waits", per_second(flushing.free_page_waits_per_second)),
            ("Free-page loops", per_second(flushing.free_page_loops_per_second)),
            ("LRU scan depth", exact(flushing.lru_scan_depth)),
        ],
        width,
        narrowest=24,
    )


def _checked(line: ChecklistLine, indent: int, width: int) -> list[Line]:
    seen = line.seen or ("not counted" if line.missing else "")
    if indent + 30 > width:
        return wrap(f"{line.name}: {seen}" if seen else line.name, width, lead=_VERDICTS[line.passed])
    return wrap(seen, width, "dim", [*spans(_VERDICTS[line.passed]), line.name.ljust(indent)])


def draw(view: View) -> Page:
    flushing = view.now.flushing
    if flushing.missing:
        return unavailable_page(view, flushing.missing)
    checklist = flush_checklist(view.window)
    indent = max((len(line.name) for line in checklist), default=0) + 2
    unseen = [
        ("checklist", missing) for missing in dict.fromkeys(line.missing for line in checklist) if missing
    ]
    trends = charts(view, TRENDS)
    roomy = view.height >= 36
    return Page(
        spaced(
            trends if roomy else [],
            _gauges(flushing, view.width),
            _fields(flushing, view.width),
            [
                *heading("Checklist"),
                *(row for line in checklist for row in _checked(line, indent, view.width)),
            ],
            notes(view, flushing, unavailable=unseen),
            [] if roomy else trends,
        )
    )
