"""The workload on the first screen: active sessions against the usual, latency, errors and top statements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mysqltop import units
from mysqltop.model.breakdown.slices import Row
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.database_time import read_period
from mysqltop.model.database_time.baseline import Baseline, is_new
from mysqltop.tui import periods
from mysqltop.tui.drawing.charts import AXIS_WIDTH, Format, chart, sparkline
from mysqltop.tui.drawing.lines import Line, Span, beside, dim, fit, joined, restyle, spread, strong, width_of
from mysqltop.tui.drawing.parts import spaced
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.stacked import FILLS, Level, stacked_chart
from mysqltop.tui.drawing.table import Column, grid
from mysqltop.tui.page import View
from mysqltop.tui.panels.workload_chart import cpus_words
from mysqltop.tui.panels.workload_rows import (
    ONLY_LOGGED,
    call_columns,
    errors_column,
    estimated,
    known_baseline,
    per_call,
    share_column,
    shortened,
    usual_word,
)

GLOSSARY = {
    "Average active": "Average active sessions over the last five seconds: seconds of execution a second.",
    "usually": "In the baseline, which is learnt by watching and learns nothing during a slowdown. Until "
    "there is one, the mean since start is shown.",
    "TREND": "The statement's time over the last minute. new: it is not in the baseline, or was first "
    "seen in the last minutes.",
    "Reads, writes": "SELECT statements a second, and INSERT, UPDATE, DELETE and REPLACE.",
    "misses": "Pages a second that were not in the buffer pool, and were read from disk.",
    "~": "Estimated from one sample of the sessions a second.",
}
MAX_STATEMENTS = 15
_SMALL_CHART_WIDTH = 30
_MAX_TREND_WIDTH = 40
_TICKS_A_PERIOD = 5


def _value(name: str, text: str, baseline: Baseline | None, field: str, show: Format) -> list[Span]:
    usual = f"  {usual_word(baseline)} {show(getattr(baseline.total, field))}" if baseline else ""
    return [strong(f"{name} "), Span(text), dim(usual)]


def _with_trend(view: View, left: Line, vital: str, at_least: float, width: int, column: int) -> list[Span]:
    column = max(column, width_of(left) + 2)
    room = min(max(width - column, 0), _MAX_TREND_WIDTH)
    # These values change once a period, so a column for each tick would show only the last few.
    values = replace(view, zoom=max(view.zoom, _TICKS_A_PERIOD)).history(vital, room)
    return [*fit(left, width - room), sparkline(values, room, at_least)]


def _load(view: View, workload: Workload, baseline: Baseline | None, rows: int) -> list[Line]:
    load = estimated(amount(workload.load), workload.estimated)
    left = _value("Average active sessions", load, baseline, "load", amount)
    at_least = max(3 * baseline.total.load if baseline else 0, 0.1)
    if not rows:
        return [_with_trend(view, left, "active_sessions", at_least, view.width, 46)]
    if baseline and baseline.kind == "watched":
        left.append(dim(f" ({units.duration(round(baseline.seconds))} watched)"))
    columns = max(view.width - AXIS_WIDTH, 1)
    covered = f"last {units.duration(round(columns * view.zoom * view.now.frame.tick.interval))}"
    right = joined([dim(text) for text in (cpus_words(workload), covered) if text])
    level = (
        Level(baseline.total.load, "usual" if baseline.kind == "watched" else "mean") if baseline else None
    )
    layer = (FILLS[0], view.history("active_sessions", columns))
    return [spread(left, right, view.width), *stacked_chart([layer], view.width, rows, level, at_least)]


def _quality(view: View, workload: Workload, baseline: Baseline | None) -> list[Line]:
    total, width = workload.total, (view.width - 2) // 2
    mean = estimated(units.latency(total.latency), workload.estimated) if total.calls else "no calls"
    latency = _value("Latency", mean, baseline, "latency", units.latency)
    if not workload.counts_errors:
        errors = [strong("Errors "), dim("are not counted")]
    else:
        share = _error_share(total.per_call(total.errors))
        errors = _value("Errors", share, baseline, "error_share", _error_share)
    if workload.counts_errors:
        errors = _with_trend(view, errors, "errors", 1, width - 4, 25)
    return beside(
        [[_with_trend(view, latency, "latency", 0.001, width + 4, 32)], [errors]], [width + 4, width - 4], 2
    )


def _small_charts(view: View, baseline: Baseline | None) -> list[Line]:
    latency = errors = ""
    if baseline:
        usual, word = baseline.total, "usually" if baseline.kind == "watched" else "mean"
        latency = f"{word} {units.latency(usual.latency)}"
        errors = f"{word} {amount(usual.error_share * usual.calls_per_second)}"
    trends: list[tuple[str, str, Format, float, str]] = [
        ("Latency", "latency", units.latency, 0.001, latency),
        ("Errors/s", "errors", amount, 1, "" if read_period(view.now).estimated else errors),
        ("Reads/s", "reads", units.count, 10, ""),
        ("Writes/s", "writes", units.count, 10, ""),
        ("Buffer pool misses/s", "buffer_pool_misses", units.count, 10, ""),
    ]
    trends = trends[: view.width // _SMALL_CHART_WIDTH]
    width = (view.width + 3) // len(trends) - 3
    drawn = [
        chart(title, view.history(vital, width - AXIS_WIDTH), width, 4, show, at_least, note)
        for title, vital, show, at_least, note in trends
    ]
    return beside(drawn, [width] * len(drawn))


def _error_share(fraction: float | None) -> str:
    return "<1%" if fraction and fraction < 0.005 else units.percent(fraction)


def _trends(view: View, rows: Sequence[Row], baseline: Baseline | None, width: int) -> Mapping[str, str]:
    end, keys = periods.period_end(view), [row.key for row in rows]
    span = (end - periods.MINUTE, end)
    minute = periods.between(view, "last minute", *span).chart("statement", width, None, keys, span)
    statements = read_period(view.now).statements
    oldest = max((each.known_for or 0 for each in statements.values()), default=0)
    trends = {}
    for key in keys:
        loads = [
            load if known else None for load, known in zip(minute.loads[key], minute.watched, strict=True)
        ]
        # Scaled to well over its mean, so that a steady statement lies flat and low.
        known = [load for load in loads if load is not None]
        bars = sparkline(loads, width, 2.5 * sum(known) / max(len(known), 1)).text
        each = statements.get(key)
        is_unseen = (
            baseline is not None and baseline.kind == "watched" and not baseline.usual("statement", key)
        )
        is_fresh = (
            each and each.kind != "rest" and (is_new(each, oldest) or (is_unseen and not each.lifetime))
        )
        trends[key] = f"new {bars[4:]}" if is_fresh else bars
    return trends


def _statements(view: View, workload: Workload, baseline: Baseline | None, count: int) -> list[Line]:
    rows, trend_width = workload.rows()[:count], 6 if view.width < 110 else 12
    if not rows:
        return [dim("No statement ran in the last seconds.")]
    trends = _trends(view, rows, baseline, trend_width)
    room = view.width - (43 if view.width < 110 else 70)
    columns: list[Column[Row]] = [
        share_column(),
        *call_columns(workload),
        per_call("Sent", "rows_sent", units.count, 110),
        errors_column(workload, 110),
        Column(
            "Trend",
            lambda row: trends[row.key],
            str,
            role=lambda row: "info strong" if trends[row.key].startswith("new") else "chart",
        ),
        Column("Statement", lambda row: shortened(row.name, room), limit=0),
    ]
    return grid(columns, rows, view.width)


def activity(view: View, height: int) -> list[Line]:
    """Draw as much as fits in exactly `height` lines, so that what is under it stands still."""
    if height < 1 or read_period(view.now).missing:
        return []
    workload, baseline = periods.latest(view), known_baseline(view)
    if not workload.seconds:
        age = units.duration(round(read_period(view.now).age))
        return [Span(f"The statement counters were last read {age} ago.", "warning")]
    is_charted = view.now.state != "up" or view.recent("active_sessions", 1) != [None]  # Not in format 1.
    chart_rows = min(max(height // 4, 3), 8) if height >= 9 and is_charted else 0
    lines = [*([dim(ONLY_LOGGED)] if workload.logged else []), *_load(view, workload, baseline, chart_rows)]
    if height >= 18 and is_charted and view.width >= 2 * _SMALL_CHART_WIDTH:
        lines = spaced(lines, _small_charts(view, baseline))
    else:
        lines += _quality(view, workload, baseline)
    gap = [""] if height - len(lines) >= 6 else []
    if (count := min(height - len(lines) - len(gap) - 1, MAX_STATEMENTS)) > 0:
        key = (workload, baseline and baseline.until, count, view.width)
        lines += [*gap, *view.keep("top", key, lambda: _statements(view, workload, baseline, count))]
    return [restyle(line, command="statements") for line in [*lines, *[""] * height][:height]]
