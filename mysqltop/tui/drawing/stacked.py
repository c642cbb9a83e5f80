"""Series piled on each other. Their fills tell them apart only where there is no colour: see `Styles`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mysqltop.tui.drawing.charts import AXIS_WIDTH, BLOCKS, Series, axis, runs, top_of
from mysqltop.tui.drawing.lines import Line, Span
from mysqltop.tui.drawing.rates import amount


class Fill(NamedTuple):
    character: str
    role: str


FILLS = (Fill("█", "series1"), Fill("▓", "series2"), Fill("▒", "series3"), Fill("▚", "series4"))
REST = Fill("░", "series0")
LEAST_SCALE = 0.01
_BLANK, _LINE = (" ", ""), ("┄", "dim")


class Level(NamedTuple):
    """A line across a chart."""

    value: float
    label: str


@lru_cache(maxsize=512)
def _column(values: tuple[float | None, ...], fills: tuple[Fill, ...], unit: float, rows: int) -> list[Fill]:
    """Return one column's cells from the bottom. Each goes to the series that has most of it."""
    stretches, height = [], 0.0
    for value, fill in zip(values, fills, strict=True):
        if value is not None:
            stretches.append((height, height + value / unit, fill))
            height += value / unit
    eighths = min(max(round(height * 8), 1), rows * 8) if stretches else 0
    cells = []
    for row in range(-(-eighths // 8)):
        _, _, fill = max(stretches, key=lambda each: min(each[1], row + 1) - max(each[0], row))
        part = eighths - row * 8
        cells.append(fill if part >= 8 else Fill(BLOCKS[part], fill.role))
    return cells


def peak_of(layers: Sequence[tuple[Fill, Series]]) -> float:
    columns = zip(*(values for _, values in layers), strict=True)
    return max((sum(value or 0 for value in column) for column in columns), default=0.0)


def stacked_chart(
    layers: Sequence[tuple[Fill, Series]],
    width: int,
    height: int,
    level: Level | None = None,
    at_least: float = LEAST_SCALE,
) -> list[Line]:
    """Draw `height` lines, newest on the right. A level far above every value is left out of the scale."""
    room, rows = max(width - AXIS_WIDTH, 1), max(height, 1)
    columns = list(zip(*(values[-room:] for _, values in layers), strict=True))
    # A value lasts for a period, and so for several columns.
    distinct = set(columns)
    peak = max([at_least, *(sum(filter(None, values)) for values in distinct)])
    top = top_of([peak, level.value if level and level.value <= 4 * peak else 0], 0)
    labels, line_at = {0: "0", rows - 1: f"{top:g}" if top < 1 else amount(top)}, None
    if level and level.value <= top:
        line_at = max(round(level.value / top * rows) - 1, 0)
        labels[line_at] = level.label if line_at < rows - 1 or level.value == top else labels[line_at]
    fills = tuple(fill for fill, _ in layers)
    empty = [_LINE if row == line_at else _BLANK for row in range(rows)]
    drawn = {}
    for values in distinct:
        filled = _column(values, fills, top / rows, rows)
        drawn[values] = [*filled, *empty[len(filled) :]]
    by_row = zip(*[empty] * (room - len(columns)), *map(drawn.__getitem__, columns), strict=True)
    lines: list[Line] = [
        [axis(labels.get(row, "")[: AXIS_WIDTH - 1]), *runs(cells)] for row, cells in enumerate(by_row)
    ]
    return lines[::-1]


def time_axis(first: str, last: str, width: int, marks: Mapping[int, tuple[str, str]]) -> list[Span]:
    """Draw each (symbol, role) in its column, and the times of a chart's edges where no mark is."""
    room = max(width - AXIS_WIDTH, 1)
    first = "" if any(column <= len(first) for column in marks) else first
    last = "" if any(column >= room - len(last) - 1 for column in marks) else last
    text = f"{first} {last.rjust(room - len(first) - 1)}"[:room]
    cells = [marks.get(column, (character, "dim")) for column, character in enumerate(text)]
    return [Span(" " * AXIS_WIDTH), *runs(cells)]
