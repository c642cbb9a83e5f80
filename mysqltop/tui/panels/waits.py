"""Active sessions stacked by what they wait for, and the server's own wait events."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.sessions.types import ACTIVE
from mysqltop.model.vitals import ACTIVITY
from mysqltop.model.workload import WaitEvent, read_waits
from mysqltop.tui.drawing.charts import AXIS_WIDTH, Series, stacked_chart
from mysqltop.tui.drawing.lines import Line, dim, spread, strong
from mysqltop.tui.drawing.parts import notes, unavailable_page
from mysqltop.tui.drawing.rates import amount, averaged, latency
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "sessions": "The state of the active sessions at each sample. It needs no instrument.",
    "running": "On a CPU, waiting for one, or reading from disk: the process list cannot tell these apart.",
    "AVERAGE": "Average active sessions, over the time that the chart shows.",
    "events": "performance_schema's timers, background threads included.",
    "io/file": "By kind of file, while mutexes are not timed. The IO panel has each file.",
    "LOAD": "Seconds spent in the event each second, over all threads. Events nest: io/table includes the "
    "row locks, mutexes and file reads inside it.",
}


class Activity(NamedTuple):
    name: str
    now: float | None
    average: float
    peak: float


def _layers(view: View, columns: int) -> list[tuple[str, Series]]:
    """One series for each state. Zoomed out, it holds means: different samples' peaks do not stack."""
    zoom = view.zoom
    sampled = view.recent(ACTIVITY + "running", columns * zoom)
    layers = []
    for name in ACTIVE:
        counts = view.recent(ACTIVITY + name, columns * zoom)
        means: list[float | None] = []
        for end in range(len(counts), 0, -zoom):
            ticks = [counts[at] or 0 for at in range(max(end - zoom, 0), end) if sampled[at] is not None]
            means.append(sum(ticks) / len(ticks) if ticks else None)
        layers.append((name, means[::-1]))
    return list(layers)


def _activities(layers: Sequence[tuple[str, Series]]) -> Table[Activity]:
    rows = [
        Activity(name, values[-1], sum(known) / len(known), max(known))
        for name, values in layers
        if any(known := [value for value in values if value is not None])
    ]
    total = sum(row.average for row in rows)
    columns: list[Column[Activity]] = [
        numeric("Share", lambda row: row.average / total, units.percent),
        numeric("Average", attrgetter("average"), amount),
        numeric("Peak", attrgetter("peak"), units.count),
        numeric("Now", attrgetter("now"), units.count),
        Column("State", attrgetter("name"), limit=0),
    ]
    rows.sort(key=lambda row: -row.average)
    return Table(columns, rows, attrgetter("name"), empty="No sample in this time had an active session.")


def _events(view: View) -> Page:
    waits = view.now.derive(read_waits)
    if waits.missing:
        return unavailable_page(view, waits.missing)
    columns: list[Column[WaitEvent]] = [
        numeric("Load", attrgetter("load"), amount),
        numeric("Waits/s", attrgetter("waits_per_second"), amount),
        numeric("Latency", attrgetter("latency"), latency),
        Column("Event", attrgetter("name"), limit=0),
    ]
    table = Table(columns, waits.events, attrgetter("name"), empty="Nothing was waited for in that time.")
    return Page(
        [
            *notes(view, unavailable=[("all", missing) for missing in waits.unavailable.values()]),
            averaged(view, waits.seconds, waits.age),
        ],
        table,
        hints=("read",),
    )


def draw(view: View) -> Page:
    if view.mode == "events":
        return _events(view)
    if missing := view.now.sessions.missing:
        return unavailable_page(view, missing)
    columns = max(view.width - AXIS_WIDTH, 1)
    layers = _layers(view, columns)
    covered = units.duration(round(columns * view.zoom * view.now.frame.tick.interval))
    lines: list[Line] = [
        spread(strong("Active sessions"), dim(f"last {covered}"), view.width),
        *stacked_chart(layers, view.width, max(view.height * 3 // 5 - 1, 4)),
        "",
    ]
    return Page(lines, _activities(layers), hints=("zoom",))
