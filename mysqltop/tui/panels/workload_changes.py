"""Two periods of a workload side by side, by the time that each row adds."""

from collections.abc import Callable, Sequence

from mysqltop import units
from mysqltop.model.breakdown.difference import Difference, differences
from mysqltop.model.breakdown.slices import Filters, Row, Slice
from mysqltop.model.breakdown.workload import Workload
from mysqltop.tui import periods
from mysqltop.tui.drawing.charts import top_of
from mysqltop.tui.drawing.lines import Line, beside, dim, spread, strong, wrap
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.stacked import FILLS, LEAST_SCALE, peak_of
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.workload_chart import chart_lines, fills_of, stack
from mysqltop.tui.panels.workload_rows import Focus, estimated, shortened

GLOSSARY = {"ADDED": "Average active sessions that the row takes beyond those of the earlier period."}
_GREW = ("new", "called more", "slower", "more")


def changes_of(
    view: View, before: Workload, after: Workload, by: Slice, where: Filters
) -> Sequence[Difference]:
    return view.keep("changes", (before, after, by, where), lambda: differences(after, before, by, where))


def _added(load: float) -> str:
    if abs(load) < 0.01:
        return f"{load:+.3f}" if abs(load) >= 0.0005 else "0"
    return f"{'+' if load > 0 else '-'}{amount(abs(load))}"


def change_columns(
    before: Workload, after: Workload, by: Slice, width: int, charted: Sequence[str] = ()
) -> list[Column[Difference]]:
    fills = fills_of(charted)

    def both(
        title: str, value: Callable[[Row, float], float | None], show: Callable[[float], str], needs: int = 0
    ) -> Column[Difference]:
        """Make a column of the value before and after. It sorts by the later value."""

        def pair(each: Difference) -> tuple[float, str]:
            old = value(each.before, before.seconds) if each.before else None
            new = None if each.verdict == "gone" else value(each.row, after.seconds)
            texts = dict.fromkeys(show(known) for known in (old, new) if known is not None)
            return new or 0.0, "→".join(texts)

        return numeric(title, pair, lambda pair: pair[1], needs)

    def added(each: Difference) -> tuple[float, str]:
        load = each.added / after.seconds
        text = estimated(_added(load), each.row.estimated)
        return load, f"{fills[each.row.key].character} {text:>6}" if each.row.key in fills else text

    def examined(row: Row, _: float) -> float | None:
        return row.work.per_call(row.work.rows_examined) if row.work and row.work.calls else None

    return [
        Column(
            "Added",
            added,
            lambda pair: pair[1],
            right=True,
            role=lambda each: fills[each.row.key].role if each.row.key in fills else "",
        ),
        Column("Change", lambda each: each.verdict),
        both("Load", lambda row, seconds: row.seconds / seconds, amount, 130),
        both("Calls/s", lambda row, seconds: row.work.calls / seconds if row.work else None, amount),
        both("Latency", lambda row, _: row.latency, units.latency),
        both("Examined", examined, units.count, 110),
        Column(
            by.capitalize(), lambda each: each.row.name, lambda name: shortened(name, width - 60), limit=0
        ),
    ]


def change_role(each: Difference) -> str:
    return (
        "dim"
        if each.verdict == "same"
        else "strong"
        if each.verdict in _GREW and each.row.share > 0.2
        else ""
    )


def draw(view: View, by: Slice, focus: Focus, path: Sequence[Line]) -> Page:
    end, length = periods.period_end(view), view.period
    if length is None:
        text = "The counters since the server started have no earlier period. Choose another period."
        return Page([*path, *wrap(text, view.width, "dim")], hints=("zoom",))
    other = end - length if focus.against is None else focus.against
    before, after = periods.two_periods(view, other, end, length)
    if not (before.seconds and after.seconds):
        text = "Nothing was watched in one of the two periods. Move in time, or mark another moment."
        return Page([*path, *wrap(text, view.width, "dim")], hints=("zoom", "mark"))
    changes = changes_of(view, before, after, by, focus.where)
    charted = [each.row.key for each in sorted(changes, key=lambda each: -abs(each.added))[: len(FILLS)]]
    width, height = (view.width - 3) // 2, min(max(view.height // 3, 4), 14)
    stacks = {
        name: stack(view, f"{name} chart", each, (each.start, each.end), width, by, focus.where, charted)
        for name, each in (("Before", before), ("After", after))
    }
    loads = {
        "Before": sum(each.before.seconds for each in changes if each.before) / before.seconds,
        "After": sum(each.row.seconds for each in changes) / after.seconds,
    }
    peak = top_of([peak_of(each.layers) for each in stacks.values()], LEAST_SCALE)
    halves = [
        [
            spread(
                [
                    strong(name),
                    " ",
                    estimated(amount(loads[name]), each.workload.estimated),
                    " active sessions",
                ],
                dim(units.duration(round(each.workload.seconds))),
                width,
            ),
            *chart_lines(view, each, width, height, peak),
        ]
        for name, each in stacks.items()
    ]
    table = Table(
        change_columns(before, after, by, view.width, charted),
        changes,
        key=lambda each: each.row.key,
        role=change_role,
        open=lambda each: focus.link_from(by, each.row),
        detail=lambda each: detail_lines(each.row.name, view),
        search=lambda each: f"{each.verdict} {each.row.name}",
        empty="Nothing ran in either period.",
        name="workload-changes",
    )
    return Page([*path, *beside(halves, [width, width]), ""], table, hints=("zoom", "mark"))


def detail_lines(text: str, view: View) -> list[Line]:
    """Wrap the selected row's whole name in a fixed number of lines, so that the table stands still."""
    count = 3 if view.roomy else 2
    return [*wrap(text, view.width, limit=count), *[""] * count][:count]
