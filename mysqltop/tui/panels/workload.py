"""Where the server's time went in a period: by statement, table, wait, user, host, schema, program or tag."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import cast

from msgspec.structs import replace

from mysqltop import units
from mysqltop.model.breakdown.slices import Row, Slice
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.database_time import read_period
from mysqltop.model.section import NEEDS_TWO_READINGS, NOT_READ_YET
from mysqltop.model.statements import Digest
from mysqltop.text import one_line
from mysqltop.tui import periods
from mysqltop.tui.drawing.lines import Line, Span, clip, dim, joined, spread, strong
from mysqltop.tui.drawing.parts import notes
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.stacked import FILLS, Fill
from mysqltop.tui.drawing.table import Column, Table, numeric, or_blank
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import clients, wait_events, workload_changes
from mysqltop.tui.panels.workload_chart import chart_lines, cpus_words, fills_of, period_words, stack
from mysqltop.tui.panels.workload_rows import (
    ONLY_LOGGED,
    Focus,
    call_columns,
    counted,
    errors_column,
    estimated,
    known_baseline,
    per_call,
    share_column,
    shortened,
    usual_word,
)

GLOSSARY = {
    "Chart": "Average active sessions, stacked by the first four rows and the rest. Above the line of "
    "CPUs, sessions must wait. Under it, ▲ is a finding, c a change and v a changed variable.",
    "Period": "It ends at the moment on screen, so moving in time moves it.",
    "LOAD": "Average active sessions over the period: seconds of execution a second.",
    "~": "Estimated from one sample of the sessions a second.",
    "(not sampled)": "Statements that were too brief to be seen running, so who sent them is not known.",
    "LATENCY": "The mean time of one call in the period.",
    "EXAMINED": "Rows examined by one call. Far more than the rows SENT calls for an index.",
    "USUALLY": "The latency in the watched baseline, which learns nothing during a slowdown.",
    "P95, P99": "* is since the server first saw the statement. Open it for those of the period.",
    "NOTES": "scan: most calls used no index. disk: temporary tables on disk. errors: some calls failed. "
    "In the last seconds, join: a join without an index, and tmp: temporary tables.",
    "running": "On a CPU, waiting for one, or reading from disk: the process list cannot tell these apart.",
    **workload_changes.GLOSSARY,
    **clients.GLOSSARY,
    **wait_events.GLOSSARY,
}
_TABLES = {"statement": "statements", "wait": "waits", "user": "users", "host": "users-host"}
"""The names under which the user's choices of columns are kept."""
_ON_REQUEST = 1000
"""Wider than any screen: such a column is shown only if the user chooses it."""


def _load_text(load: float) -> str:
    if 0 < load < 0.1:
        return f"{load:.3f}" if load >= 0.0005 else "<0.001"
    return amount(load)


def _load_column(workload: Workload, fills: Mapping[str, Fill]) -> Column[Row]:
    def value(row: Row) -> tuple[float, str]:
        load = row.seconds / (workload.seconds or 1)
        text = estimated(_load_text(load), row.estimated and load > 0)
        return load, f"{fills[row.key].character} {text:>6}" if row.key in fills else text

    def role(row: Row) -> str:
        return fills[row.key].role if row.key in fills else ""

    return Column("Load", value, lambda pair: pair[1], right=True, role=role)


class _Statements:
    """The columns that only a statement has. Some come from its digest's last reading."""

    def __init__(self, view: View, workload: Workload) -> None:
        self._view, self._workload = view, workload
        self._digests: Mapping[tuple[str | None, str | None], Digest] = view.keep(
            "digests",
            periods.period_end(view),
            lambda: {(each.db, each.digest): each for each in view.now.statements.digests},
        )

    def _digest(self, row: Row) -> Digest | None:
        return self._digests.get((row.statement.db, row.statement.digest)) if row.statement else None

    def notes(self, row: Row) -> str:
        if (work := row.work) is None:
            return ""
        digest = self._digest(row)
        joins = digest and digest.full_joins_per_second
        flags = {
            "scan": max(work.per_call(work.no_index), digest.no_index_share if digest else 0) >= 0.5
            and not joins,
            "join": joins,
            "tmp": digest and digest.temp_tables_per_second and not work.disk_temp_tables,
            "disk": work.disk_temp_tables,
            "errors": work.errors,
        }
        return " ".join(flag for flag, holds in flags.items() if holds)

    def detail(self, row: Row) -> list[Line]:
        digest = self._digest(row)
        return workload_changes.detail_lines(one_line((digest and digest.sample) or row.name), self._view)

    def columns(self) -> list[Column[Row]]:
        baseline = known_baseline(self._view)

        def usually(row: Row) -> float | None:
            usual = baseline.usual("statement", row.key) if baseline and baseline.kind == "watched" else None
            return usual.latency if usual and usual.calls else None

        def lifetime(seconds: float) -> str:
            return units.latency(seconds) + "*"

        calls, latency, examined = call_columns(self._workload)
        return [
            calls,
            latency,
            numeric("Usually", usually, or_blank(units.latency), 110),
            numeric("P95", lambda row: getattr(self._digest(row), "p95", None), or_blank(lifetime), 180),
            numeric("P99", lambda row: getattr(self._digest(row), "p99", None), or_blank(lifetime), 200),
            examined,
            per_call("Sent", "rows_sent", units.count, 100),
            per_call("Affected", "rows_affected", units.count, 140),
            numeric(
                "Tmp/s",
                lambda row: getattr(self._digest(row), "temp_tables_per_second", None),
                or_blank(amount),
                _ON_REQUEST,
            ),
            Column("Notes", self.notes),
            Column("DB", lambda row: row.statement and row.statement.db, limit=16, needs=120),
        ]


def _table(view: View, workload: Workload, by: Slice, focus: Focus, rows: Sequence[Row]) -> Table[Row]:
    seconds = workload.seconds or 1
    fills = fills_of([row.key for row in rows]) if view.period is not None else {}
    columns = [_load_column(workload, fills), share_column(100 if by == "statement" else 0)]
    statements = _Statements(view, workload) if by == "statement" else None
    if statements:
        columns += statements.columns()
    elif by == "wait":
        now = {str(state): count for state, count in view.now.sessions.activity.items()}
        columns.append(numeric("Now", lambda row: None if focus.path else now.get(row.key, 0)))
    elif by in ("user", "host", "table", "schema"):
        counters = [
            *call_columns(workload, needs=100 if by in ("user", "host") else 0),
            counted("Examined/s", lambda work: work.rows_examined / seconds, amount, 140),
            errors_column(workload, 100),
        ]
        is_counted = any(row.work for row in rows)
        columns += counters if is_counted else [replace(each, needs=_ON_REQUEST) for each in counters]
    if (by == "user" or by == "host") and focus.where.keys() <= {"user", "host"}:
        connected = clients.connected(view, by, focus.where)
        columns += clients.columns(view, connected)
        rows = clients.with_idle(rows, connected)
    title = "State" if by == "wait" else by.capitalize()
    room = view.width - (46 if view.width < 100 else 80)
    columns.append(Column(title, attrgetter("name"), lambda name: shortened(name, room), limit=0))

    def searchable(row: Row) -> str:
        return (
            f"{row.name} {row.statement and row.statement.db} {statements.notes(row)}"
            if statements
            else row.name
        )

    return Table(
        columns,
        rows,
        key=attrgetter("key"),
        open=lambda row: focus.link_from(by, row),
        detail=statements.detail if statements else None,
        search=searchable,
        empty="Nothing ran in this period." if workload.seconds else "",
        name=_TABLES.get(by, f"workload-{by}"),
    )


def _summary(view: View, workload: Workload, focus: Focus, rows: Sequence[Row]) -> Line:
    load = sum(row.seconds for row in rows) / workload.seconds
    is_estimate = workload.estimated or (bool(focus.path) and any(row.estimated for row in rows))
    left: list[Line] = [[strong("Active sessions "), estimated(amount(load), is_estimate)]]
    if focus.path:
        left.append(dim(f"of {amount(workload.load)}"))
    elif (baseline := known_baseline(view)) and view.period is not None:
        left.append(dim(f"{usual_word(baseline)} {amount(baseline.total.load)}"))
    length = units.duration(round(workload.seconds))
    if view.period is None:
        when = f"since the server started, {length}"
    else:
        left.append(dim(cpus_words(workload)))
        when = f"{period_words(view, workload)}, {length}"
    is_old = view.now.clock - workload.end > periods.OLD and view.live
    return spread(joined(left), Span(when, "warning" if is_old else "dim", "zoom"), view.width)


def _nothing_known(view: View) -> list[Line]:
    if view.period is None:
        return [dim("The server has no statement counters here. Choose another period.")]
    if view.live:
        return [dim("The first period has not ended yet.")]
    return [
        [dim("Nothing was counted in the period before this moment.  "), *view.hint("live", "to the end")]
    ]


def draw(view: View) -> Page:
    if view.mode == "events":
        return wait_events.draw(view)
    by, focus = cast(Slice, view.mode), view.subject if isinstance(view.subject, Focus) else Focus()
    path: list[Line] = [
        clip([dim(f"{each} "), strong(shortened(one_line(name), view.width - 10))], view.width)
        for each, _, name in focus.path
    ]
    if focus.compared:
        return workload_changes.draw(view, by, focus, path)
    workload, period = periods.chosen(view), read_period(view.now)
    rows = workload.rows(by, focus.where)
    lines = [*path, _summary(view, workload, focus, rows)] if workload.seconds else _nothing_known(view)
    if workload.seconds and view.period is not None:
        span, shown = periods.chart_span(view, workload), [row.key for row in rows[: len(FILLS)]]
        stacked = stack(view, "chart", workload, span, view.width, by, focus.where, shown)
        lines += chart_lines(view, stacked, view.width, min(max(view.height * 2 // 5, 3), 16))
    elif workload.seconds and by in ("wait", "program", "tag"):
        lines.append(dim(f"The server keeps no counters by {by}. Choose a period that was watched."))
    unavailable = [("all", missing) for missing in period.unavailable.values()]
    if period.missing and period.missing not in (NEEDS_TWO_READINGS, NOT_READ_YET):
        unavailable.append(("all", period.missing))
    lines += [dim(ONLY_LOGGED)] if workload.logged else notes(view, unavailable=unavailable)
    lines += [""] if view.roomy else []
    if by in ("user", "host") and not focus.path:
        lines += [*clients.lines(view), *([""] if view.roomy else [])]
    hints = ("zoom", "compare", "depth", "copy") if by == "statement" else ("zoom", "compare")
    return Page(lines, _table(view, workload, by, focus, rows), hints=hints)
