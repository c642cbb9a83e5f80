"""Charts in block characters. An unknown value leaves a hole, never a zero."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter

from mysqltop import units
from mysqltop.tui.drawing.lines import Line, Span, dim, spread, strong

Series = Sequence[float | None]
Format = Callable[[float | None], str]

BLOCKS = " ▁▂▃▄▅▆▇█"
AXIS_WIDTH = 7


def top_of(values: Series, at_least: float, *, binary: bool = False) -> float:
    """The top of the scale: a round number, so that it holds still while the values vary."""
    peak = max(filter(None, values), default=0)
    if peak <= at_least or peak <= 0:
        return at_least or 1.0
    base, steps = (2, (1.5, 2)) if binary else (10, (1.5, 2, 3, 5, 8, 10))
    unit = float(base ** math.floor(math.log(peak, base)))
    return next((unit * step for step in (1, *steps) if unit * step >= peak), peak)


def sparkline(values: Series, width: int, at_least: float = 0.0) -> Span:
    """A one-line chart, scaled from zero to no less than `at_least` so that noise looks small."""
    values = values[-width:] if width > 0 else ()
    top = top_of(values, at_least)
    bars = [
        " " if value is None else BLOCKS[1 + round(value / top * 6) if value > 0 else 1] for value in values
    ]
    return Span("".join(bars).rjust(width), "chart")


def gauge(fraction: float | None, width: int, marks: Sequence[float] = (), role: str = "") -> list[Span]:
    """A bar, with a mark at each of the fractions in `marks`."""
    filled = 0 if fraction is None else round(min(max(fraction, 0), 1) * width)
    cells = ["█"] * filled + ["░"] * (width - filled)
    for mark in marks if width > 0 else ():
        cells[min(max(int(mark * width), 0), width - 1)] = "┊"
    bar = "".join(cells)
    return [Span(bar[:filled], role or "chart"), dim(bar[filled:])]


def axis(label: str) -> Span:
    return dim(f"{label:>{AXIS_WIDTH - 1}}{'┤' if label else '│'}")


def chart(
    title: str,
    values: Series,
    width: int,
    height: int,
    show: Format = units.count,
    at_least: float = 0.0,
    note: str = "",
) -> list[Line]:
    """A titled column chart from zero up, newest on the right, `height` lines in all."""
    room, rows = max(width - AXIS_WIDTH, 1), max(height - 1, 1)
    values = values[-room:]
    top = top_of(values, at_least, binary=show is units.size)
    eighths = [0 if value is None else max(round(value / top * rows * 8), 1) for value in values]
    latest = show(values[-1] if values else None)
    lines: list[Line] = [spread([strong(title), " ", latest], dim(note), width)]
    for row in reversed(range(rows)):
        by_level = " " * (row * 8) + BLOCKS + BLOCKS[-1] * (rows * 8)
        bars = "".join([by_level[level] for level in eighths])
        label = show(top) if row == rows - 1 else "0" if row == 0 else ""
        lines.append([axis(label), Span(bars.rjust(room).rstrip(), "chart")])
    return lines


def runs(cells: Sequence[tuple[str, str]]) -> list[Span]:
    """Cells of (character, role), with one span for each run of a role."""
    return [Span("".join(map(itemgetter(0), run)), role) for role, run in groupby(cells, key=itemgetter(1))]
