"""Variables with their sources, what has changed, and status counters and InnoDB metrics with rates."""

from operator import attrgetter, itemgetter

from mysqltop.model.section import source_unavailable
from mysqltop.model.settings import Counter, CounterSource, Origin, counters, read_origins
from mysqltop.readings import Value
from mysqltop.timeline import Mark
from mysqltop.tui.drawing.lines import Line, wrap
from mysqltop.tui.drawing.parts import entries, exact, notes, unavailable_page
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.table import Column, Link, Table, as_text, numeric
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.counter import Charted

GLOSSARY = {
    "settings": "Global variables. SOURCE is blank for a default; filter on SET to list those set by hand.",
    "changed": "Variables that changed while mysqltop was watching.",
    "status": "SHOW GLOBAL STATUS. Enter charts a counter. A gauge, such as Threads_running, has no rate.",
    "metrics": "The InnoDB metrics that are on. SET GLOBAL innodb_monitor_enable = 'name' turns on another.",
}

Setting = tuple[str, Value]


def _source(view: View, origin: Origin) -> str:
    by = f" by {origin.account}" if origin.account else ""
    at = f" at {view.time(origin.time, date=True)}" if origin.time else ""
    return f"{origin.kind}{by}{at}" + (f", {origin.path}" if origin.path else "")


def _settings(view: View) -> Page:
    origins = view.now.derive(read_origins)
    changes = {mark.id: mark for mark in view.marks if mark.kind == "variable"}

    def kind(setting: Setting) -> str | None:
        origin = origins.by_name.get(setting[0])
        return origin.kind if origin else None

    def detail(setting: Setting) -> list[Line]:
        name, value = setting
        origin, change = origins.by_name.get(name), changes.get(name)
        pairs = [
            ("Source", _source(view, origin) if origin else None if origins.missing else "the default"),
            ("Changed", f"{view.time(change.wall)}: {change.text}" if change else None),
        ]
        lines = [*wrap(f"{name} = {as_text(value)}", view.width, limit=2), *entries(pairs, view.width, 1)]
        return [*lines, *[""] * (3 - len(lines))]

    columns: list[Column[Setting]] = [
        Column("Variable", itemgetter(0), limit=max(view.width * 2 // 5, 38)),
        *([] if origins.missing else [Column("Source", kind)]),
        Column("Value", itemgetter(1), limit=0),
    ]
    table = Table(
        columns,
        list(view.now.frame.latest["variables"].pairs.items()),
        key=itemgetter(0),
        role=lambda setting: "warning" if setting[0] in changes else "",
        detail=detail,
        search=lambda setting: f"{setting[0]} {setting[1]} {kind(setting) or ''}",
    )
    return Page(notes(view, unavailable=[("source", origins.missing)] if origins.missing else []), table)


def _changed(view: View) -> Page:
    columns: list[Column[Mark]] = [
        Column("Time", attrgetter("wall"), view.time),
        Column("Change", attrgetter("text"), limit=0),
    ]
    table = Table(
        columns,
        [mark for mark in reversed(view.marks) if mark.kind == "variable"],
        key=attrgetter("clock", "id"),
        open=lambda mark: Link("variables", mark.id, mode="settings"),
        detail=lambda mark: wrap(mark.text, view.width, limit=4),
        empty="No variable has changed while mysqltop was watching.",
    )
    return Page(table=table)


def _value(value: Value) -> str:
    return exact(int(value)) if str(value).isdecimal() and len(str(value)) < 21 and value else as_text(value)


def _counters(view: View, source: CounterSource) -> Page:
    def size(counter: Counter) -> tuple[int, str]:
        return len(str(counter.value)), str(counter.value)

    columns: list[Column[Counter]] = [
        Column("Name", attrgetter("name"), limit=max(view.width * 2 // 5, 44)),
        numeric("Rate/s", attrgetter("per_second"), lambda rate: amount(rate) if rate else ""),
        Column("Value", size, lambda pair: _value(pair[1]), right=True, limit=22),
    ]
    table = Table(
        columns,
        counters(view.now.frame, source),
        key=attrgetter("name"),
        open=lambda counter: Link("counter", Charted(source, counter.name)),
        search=attrgetter("name"),
    )
    return Page(table=table)


def draw(view: View) -> Page:
    if view.mode == "changed":
        return _changed(view)
    source = "variables" if view.mode == "settings" else view.mode
    if source not in view.now.frame.latest and (missing := source_unavailable(view.now.frame, source)):
        return unavailable_page(view, missing)
    if view.mode == "settings":
        return _settings(view)
    return _counters(view, "status" if view.mode == "status" else "metrics")
