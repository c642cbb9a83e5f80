"""Any status counter or InnoDB metric as a chart, from the samples that are kept anyway."""

from dataclasses import dataclass, field

from mysqltop import units
from mysqltop.model.settings import is_level
from mysqltop.model.window import RECENT_TICKS, Window
from mysqltop.readings import number
from mysqltop.tui.drawing.charts import AXIS_WIDTH, chart
from mysqltop.tui.drawing.lines import Line, dim, strong, wrap
from mysqltop.tui.drawing.parts import exact, fields
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "auto": "The rate of a total, or the value of a gauge such as Threads_running. The server does not say "
    "which a counter is, so the other tabs let you choose.",
}
MAX_WINDOWS_PER_DRAW = 16
"""Each brings a dozen ticks out of the past, which bounds what one key costs."""


@dataclass(eq=False)
class Charted:
    source: str
    name: str
    points: dict[float, tuple[float | None, float | None]] = field(default_factory=dict)
    """(value, rate) by the tick's clock, so that the past is unpacked only once."""

    def learn(self, window: Window) -> None:
        for snapshot in window.snapshots[-RECENT_TICKS:]:
            frame = snapshot.frame
            point = number(frame.value(self.source, self.name)), frame.rate(self.name, self.source)
            self.points[_key(snapshot.clock)] = point if snapshot.state == "up" else (None, None)


def _key(clock: float) -> float:
    """A recording rounds its clocks."""
    return round(clock, 2)


def _points(view: View, charted: Charted, count: int) -> list[tuple[float | None, float | None]]:
    clocks = [clock for clock, _ in view.past.vitals(view.server, view.now.clock, count)]
    charted.learn(view.window)
    allowed = MAX_WINDOWS_PER_DRAW
    for clock in reversed(clocks):
        if allowed and _key(clock) not in charted.points:
            allowed -= 1
            if window := view.past.window_at(view.server, clock):
                charted.learn(window)
            charted.points.setdefault(_key(clock), (None, None))
    charted.points = {key: charted.points[key] for key in map(_key, clocks) if key in charted.points}
    return [charted.points.get(_key(clock), (None, None)) for clock in clocks]


def draw(view: View) -> Page:
    charted: Charted = view.subject
    value = view.now.frame.value(charted.source, charted.name)
    if value is not None and number(value) is None:
        return Page([strong(charted.name), *wrap(str(value), view.width), "", dim("Text cannot be charted.")])
    columns = max(view.width - AXIS_WIDTH, 1)
    as_rate = not is_level(charted.name) if view.mode == "auto" else view.mode == "rate"
    series = [point[as_rate] for point in _points(view, charted, columns)]
    known = [each for each in series if each is not None]
    covered = f"last {units.duration(round(columns * view.now.frame.tick.interval))}"
    title = f"{charted.name}/s" if as_rate else charted.name
    values = [
        ("Value", exact(number(value))),
        ("Minimum", amount(min(known, default=None))),
        ("Mean", amount(sum(known) / len(known) if known else None)),
        ("Maximum", amount(max(known, default=None))),
    ]
    lines: list[Line] = chart(
        title, series, view.width, min(max(view.height - 3, 4), 24), amount, note=covered
    )
    return Page([*lines, "", *fields(values, view.width, narrowest=19)])
