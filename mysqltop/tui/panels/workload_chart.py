"""A workload's average active sessions over time, stacked by its costliest rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.breakdown.slices import Filters, Slice
from mysqltop.model.breakdown.workload import Workload
from mysqltop.tui.drawing.charts import AXIS_WIDTH, Series
from mysqltop.tui.drawing.lines import Line
from mysqltop.tui.drawing.stacked import FILLS, LEAST_SCALE, REST, Fill, Level, stacked_chart, time_axis
from mysqltop.tui.page import View


class Stack(NamedTuple):
    workload: Workload
    span: tuple[float, float]
    layers: Sequence[tuple[Fill, Series]]


def stack(
    view: View,
    slot: str,
    workload: Workload,
    span: tuple[float, float],
    width: int,
    by: Slice,
    where: Filters,
    shown: Sequence[str],
) -> Stack:
    """Spread the rows with the keys `shown`, and the rest together, over a chart's columns."""

    def build() -> Stack:
        chart = workload.chart(by, max(width - AXIS_WIDTH, 1), where, shown, span)
        fills = fills_of(shown)
        layers = [
            (
                fills.get(key, REST),
                [load if known else None for load, known in zip(loads, chart.watched, strict=True)],
            )
            for key, loads in chart.loads.items()
        ]
        return Stack(workload, span, layers)

    return view.keep(slot, (workload, span, width, by, where, shown), build)


def fills_of(keys: Sequence[str]) -> Mapping[str, Fill]:
    return dict(zip(keys, FILLS, strict=False))


def period_words(view: View, workload: Workload) -> str:
    first, last = (view.time(clock + workload.wall_offset) for clock in (workload.start, workload.end))
    return f"{first} to {last}"


def cpus_words(workload: Workload) -> str:
    return f"{units.count(workload.cpus)} CPU{'' if workload.cpus == 1 else 's'}" if workload.cpus else ""


def _marks(view: View, span: tuple[float, float], columns: int) -> dict[int, tuple[str, str]]:
    start, end = span
    changes, findings = {}, {}
    for mark in view.marks:
        if start <= mark.clock < end and mark.id not in view.check_ids:
            column = int((mark.clock - start) / (end - start) * columns)
            if mark.kind in ("change", "variable"):
                changes[column] = (mark.kind[0], "strong")
            elif mark.kind in ("began", "worsened") and mark.severity:
                findings[column] = ("▲", mark.severity)
    return changes | findings


def chart_lines(
    view: View, stacked: Stack, width: int, height: int, at_least: float = LEAST_SCALE
) -> list[Line]:
    """Draw the chart with the CPUs as a line, over its times and the timeline's marks."""
    workload = stacked.workload
    cpus = Level(workload.cpus, cpus_words(workload).removesuffix("s")) if workload.cpus else None
    first, last = (view.time(clock + workload.wall_offset) for clock in stacked.span)
    return [
        *stacked_chart(stacked.layers, width, height - 1, cpus, at_least),
        time_axis(first, last, width, _marks(view, stacked.span, width - AXIS_WIDTH)),
    ]
