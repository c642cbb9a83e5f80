"""The parts that panels are made of: headings, labelled values, notes and rows of charts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.section import NEEDS_TWO_READINGS, NOT_READ_YET, Section, Unavailable
from mysqltop.tui.drawing.charts import AXIS_WIDTH, Format, chart
from mysqltop.tui.drawing.lines import Line, Span, beside, dim, spans, strong, text_width, width_of, wrap
from mysqltop.tui.page import Page, View

OLD = 3.0
"""Seconds from which a section's age is mentioned."""
MIN_CHART_WIDTH = 36
SUBJECTS = {
    "row": "row locks",
    "metadata": "metadata locks",
    "prepared": "prepared XA transactions",
    "pass_seconds": "time of a pass",
}
"""Words for the gaps whose names do not read well by themselves."""


def heading(text: str, note: str = "") -> list[Line]:
    return ["", [strong(text), dim(f"  {note}" if note else "")]]


def per_second(value: float | None, show: Format = units.count) -> str:
    return units.UNKNOWN if value is None else f"{show(value)}/s"


def signed(value: float | None, show: Format = units.count) -> str:
    return units.UNKNOWN if value is None else ("+" if value > 0 else "") + show(value)


def exact(value: float | None) -> str:
    return units.UNKNOWN if value is None else f"{value:,.0f}"


def fields(pairs: Sequence[tuple[str, Line | None]], width: int, narrowest: int = 36) -> list[Line]:
    """Labelled values, down and then across in as many columns as fit. A None leaves its label out."""
    known = [(label, value) for label, value in pairs if value is not None]
    if not known:
        return []
    for count in range(max(min(width // narrowest, len(known), 4), 1), 0, -1):
        height = -(-len(known) // count)
        blocks = [_labelled(known[start : start + height]) for start in range(0, len(known), height)]
        needed = [max(map(width_of, block)) for block in blocks]
        spare = width - sum(needed) - 3 * (len(blocks) - 1)
        if spare >= 0 or count == 1:
            break
    even = (width - 3 * (len(blocks) - 1)) // len(blocks)
    # Even columns stand still while the values in them change.
    return beside(blocks, [even] * len(blocks) if max(needed) <= even or count == 1 else needed)


def _labelled(pairs: Sequence[tuple[str, Line]]) -> list[Line]:
    size = max(text_width(label) for label, _ in pairs) + 2
    return [[dim(label.ljust(size)), *spans(value)] for label, value in pairs]


def entries(pairs: Sequence[tuple[str, str | None]], width: int, limit: int | None = None) -> list[Line]:
    """Labelled texts, one under the other, wrapped."""
    size = max((len(label) for label, text in pairs if text), default=0) + 2
    return [
        line
        for label, text in pairs
        if text
        for line in wrap(text, width, lead=dim(label.ljust(size)), limit=limit)
    ]


def unavailable_lines(view: View, missing: Unavailable, subject: str = "") -> list[Line]:
    """What cannot be seen, why, and how to fix it."""
    view.unavailable.append(missing)
    text = (
        missing.reason
        + (f" (affects: {subject})" if subject else "")
        + (f"; {missing.remedy}" if missing.remedy else "")
    )
    lines = wrap(text, view.width, "dim", Span("? ", "info"))
    if missing.sql:
        lines += wrap(f"{missing.sql};", view.width, lead="  ")
    offer = view.hint("enable", "turn it on") if missing.undo and view.live else []
    if missing.cost or offer:
        lines += (
            wrap(missing.cost, view.width, "dim", "  ") if missing.cost and not offer else [["  ", *offer]]
        )
    return lines


def notes(view: View, *sections: Section, unavailable: Iterable[tuple[str, Unavailable]] = ()) -> list[Line]:
    """The sections' gaps, each once with all the values that it costs, and their age if they are old."""
    subjects: dict[Unavailable, list[str]] = {}
    for name, missing in (
        *(pair for section in sections for pair in section.unavailable.items()),
        *unavailable,
    ):
        if missing != NEEDS_TWO_READINGS:
            words = name.removesuffix("_per_second").replace("_", " ")
            subjects.setdefault(missing, []).append(SUBJECTS.get(name, words))
    lines = [
        line
        for missing, names in subjects.items()
        for line in unavailable_lines(
            view, missing, ", ".join(name for name in dict.fromkeys(names) if name != "all")
        )
    ]
    age = max((section.age for section in sections), default=0.0)
    if age >= OLD and view.now.state == "up":
        lines.append(Span(f"Read {units.duration(round(age))} ago.", "warning" if age >= 60 else "dim"))
    return lines


def spaced(*blocks: Sequence[Line]) -> list[Line]:
    """The blocks that have anything in them, with one blank line between."""
    lines: list[Line] = []
    for block in blocks:
        body = block[1:] if block and block[0] == "" else block
        lines += ["", *body] if lines and body else body
    return lines


def unavailable_page(view: View, missing: Unavailable) -> Page:
    if not view.live and missing == NOT_READ_YET:
        missing = Unavailable("the recording has nothing of this up to this moment")
    return Page(unavailable_lines(view, missing))


class Trend(NamedTuple):
    title: str
    vital: str
    show: Format = units.count
    at_least: float = 0.0
    """The lowest top of the scale, so that noise looks small."""


def charts(view: View, trends: Sequence[Trend], height: int | None = None) -> list[Line]:
    """As many of the charts as fit side by side. Without `height`, they take a quarter of the screen."""
    span = view.past.span
    if not view.live and span and span[0] == span[1]:
        return []
    trends = trends[: max(view.width // MIN_CHART_WIDTH, 1)]
    height = height or min(max(view.height // 4, 5), 14)
    width = (view.width - 3 * (len(trends) - 1)) // len(trends)
    columns = max(width - AXIS_WIDTH, 1)
    covered = f"last {units.duration(round(columns * view.zoom * view.now.frame.tick.interval))}"
    drawn = [
        chart(
            trend.title,
            view.history(trend.vital, columns),
            width,
            height,
            trend.show,
            trend.at_least,
            covered,
        )
        for trend in trends
    ]
    return beside(drawn, [width] * len(drawn))
