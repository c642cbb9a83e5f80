"""Checkpoint age against the size of the redo log."""

from mysqltop import units
from mysqltop.model.redo import Redo
from mysqltop.model.trends import redo_trend
from mysqltop.tui.drawing.charts import gauge
from mysqltop.tui.drawing.lines import Line, Span, dim, strong
from mysqltop.tui.drawing.parts import (
    Trend,
    charts,
    exact,
    fields,
    notes,
    per_second,
    spaced,
    unavailable_page,
)
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Checkpoint age": "Redo whose changed pages are not yet on disk, so that its space cannot be reused.",
    "Gauge": "The whole log. The marks are this server's own flushing points, listed below it.",
    "Per hour": "At the average rate of the last five minutes, or of as long as has been watched.",
    "Log holds": "How long it takes, at that rate, to write as much redo as makes writers pause.",
}
ZONE_ROLES = {"async": "warning", "sync": "critical", "stall": "critical"}


def points(redo: Redo) -> list[tuple[str, int, str]]:
    """(zone, the age at which it starts, what happens there), for those that this server has."""
    every = (
        ("adaptive", redo.adaptive_age, "flushing starts to free space in the log"),
        ("async", redo.async_age, "flushing runs at innodb_io_capacity_max"),
        ("sync", redo.sync_age, "flushing ignores that limit"),
        ("stall", redo.checkpoint_stall_age, "writers pause"),
    )
    return [(zone, age, effect) for zone, age, effect in every if age is not None]


def _gauge(redo: Redo, width: int) -> list[Line]:
    capacity = redo.redo_capacity
    role = ZONE_ROLES.get(redo.zone or "", "")
    share = f"  {units.percent(redo.used)} of {units.size(capacity)}" if capacity else ""
    lines: list[Line] = [
        [dim("Checkpoint age  "), Span(units.size(redo.checkpoint_age), f"{role} strong"), share]
    ]
    if capacity:
        lines.append(gauge(redo.used, width, [age / capacity for _, age, _ in points(redo)], role))
        for zone, age, effect in points(redo):
            here = zone == redo.zone
            text = f"{units.percent(age / capacity):>4} {units.size(age):>6}  {zone:<9} {effect}"
            lines.append([Span("›" if here else " ", role), Span(text, f"{role} strong" if here else "dim")])
    return lines


def draw(view: View) -> Page:
    redo, trend = view.now.redo, redo_trend(view.window)
    if redo.missing:
        return unavailable_page(view, redo.missing)
    idle = trend.written_per_hour == 0
    resizing = "online" if redo.resizes_online else "with a restart"
    values = fields(
        [
            ("Redo written", per_second(redo.written_per_second, units.size)),
            ("Per hour", [units.size(trend.written_per_hour), dim(" on average")]),
            ("Log holds", dim("nothing is written") if idle else strong(_minutes(trend.seconds_held))),
            ("LSN", exact(redo.lsn)),
            ("Sized by", redo.size_variable),
            ("Resizes", resizing if redo.size_variable else None),
        ],
        view.width,
    )
    trends = (
        Trend("Checkpoint age", "checkpoint_age", units.size, redo.checkpoint_stall_age or 0),
        Trend("Written/s", "redo_written", units.size, 2**16),
    )
    return Page(
        spaced(
            _gauge(redo, view.width),
            [*values, *notes(view, redo)],
            charts(view, trends, min(view.height // 3, 16)),
        )
    )


def _minutes(seconds: float | None) -> str:
    return units.duration(None if seconds is None else round(seconds))
