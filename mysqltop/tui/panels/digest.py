"""One statement over the chosen period: its charts, what is usual for it, a sample and index advice."""

from collections.abc import Callable
from typing import NamedTuple

from mysqltop import units
from mysqltop.advice.finding import Finding
from mysqltop.advice.indexes.sampled import advise_index
from mysqltop.model.breakdown.slices import Row
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.database_time import read_period
from mysqltop.model.database_time.period import Work
from mysqltop.parsing.digest_text import fingerprint
from mysqltop.tui import periods
from mysqltop.tui.drawing.charts import AXIS_WIDTH, Format, Series, chart
from mysqltop.tui.drawing.lines import Line, Span, beside, dim, spread, strong, wrap
from mysqltop.tui.drawing.parts import fields, heading, per_second, spaced
from mysqltop.tui.drawing.plan import advice_lines
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.sql import highlighted
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.workload_chart import period_words
from mysqltop.tui.panels.workload_rows import Focus, estimated, is_wasteful, known_baseline, usual_word

GLOSSARY = {
    "Charts": "Over the period, each with its last value. The values under them are the period's means.",
    "usually": "In the watched baseline, which learns nothing during a slowdown. Until there is one, the "
    "mean since start is shown, which may include the trouble.",
    "p95, p99": "Of the period where the server's histograms cover it (MySQL 8 and later), and otherwise "
    "marked lifetime: since the server first saw the statement.",
    "~": "Estimated from samples: the server does not count this statement by itself.",
}


class Chosen(NamedTuple):
    """A statement as a plan or the clipboard needs it."""

    text: str
    db: str | None
    digest: str | None
    sample: str | None


def find_statement(view: View, key: str) -> Chosen | None:
    """Return the statement with this key, unless it stands for many."""
    workload = periods.chosen(view)
    statement = workload.statement(key)
    if statement is None or statement.kind == "rest":
        return None
    latest = read_period(view.now).statements.get(key)
    sample = (latest and latest.sample) or view.keep("sample", (workload, key), lambda: workload.sample(key))
    return Chosen(statement.text, statement.db, statement.digest, sample)


def key_of(view: View, finding: Finding) -> str | None:
    """Return the key of the statement that a finding blames, if it has run lately."""
    if not finding.statement:
        return None
    wanted = fingerprint(finding.statement)
    for snapshot in reversed(view.window.last(periods.OLD)):
        period = read_period(snapshot)
        counted = sorted(period.statements.values(), key=lambda each: -each.work.seconds)
        texts = [(each.key, each.text) for each in counted] + [
            (each.key, each.text) for each in period.samples
        ]
        if key := next((key for key, text in texts if fingerprint(text) == wanted), None):
            return key
    return None


def _charts(view: View, workload: Workload, row: Row) -> list[Line]:
    count = 1 if row.estimated else min(max(view.width // 25, 1), 4)
    width = (view.width - 2 * (count - 1)) // count
    columns, span = max(width - AXIS_WIDTH, 1), periods.chart_span(view, workload)

    def build() -> list[tuple[str, Series, Format]]:
        if row.estimated:
            sampled = workload.chart("statement", columns, None, [row.key], span)
            known = zip(sampled.loads[row.key], sampled.watched, strict=True)
            return [("Active sessions", [load if watched else None for load, watched in known], amount)]
        works = workload.series(row.key, columns, span)

        def each_call(value: Callable[[Work], float]) -> Series:
            return [value(work) / work.calls if work and work.calls else None for work in works]

        return [
            ("Calls/s", [work and work.calls for work in works], amount),
            ("Latency", each_call(lambda work: work.call_seconds), units.latency),
            ("Rows examined", each_call(lambda work: work.rows_examined), units.count),
            ("Active sessions", [work and work.seconds for work in works], amount),
        ]

    series = view.keep("statement charts", (workload, row.key, span, columns), build)[:count]
    height = min(max(view.height // 4, 5), 12)
    drawn = [chart(title, values, width, height, show) for title, values, show in series]
    return beside(drawn, [width] * count, 2)


def _fields(view: View, workload: Workload, row: Row) -> list[Line]:
    baseline = known_baseline(view)
    usual = baseline.usual("statement", row.key) if baseline else None

    def against(text: str, field: str, show: Format) -> Line:
        if baseline is None or usual is None:
            return text
        return [text, dim(f"  {usual_word(baseline)} {show(getattr(usual, field))}")]

    load = estimated(amount(row.seconds / workload.seconds), row.estimated)
    pairs: list[tuple[str, Line | None]] = [("Active sessions", against(load, "load", amount))]
    if (work := row.work) and work.calls:
        found = view.keep("percentiles", (workload, row.key), lambda: workload.percentiles(row.key))
        tail: Line | None = found and [
            f"{units.latency(found.p95)}, {units.latency(found.p99)}",
            dim("  lifetime" if found.lifetime else ""),
        ]
        examined = f"{units.count(work.per_call(work.rows_examined))} a call"
        errors = units.percent(work.per_call(work.errors) if workload.counts_errors else None)
        pairs += [
            ("Calls", against(per_second(work.calls / workload.seconds, amount), "calls_per_second", amount)),
            ("Latency", against(units.latency(work.latency), "latency", units.latency)),
            ("p95, p99", tail),
            ("Rows examined", against(examined, "rows_examined", units.count)),
            ("Errors", against(errors, "error_share", units.percent)),
            ("Rows sent", f"{units.count(work.per_call(work.rows_sent))} a call"),
            ("Rows affected", f"{units.count(work.per_call(work.rows_affected))} a call"),
            ("Lock time", units.latency(work.per_call(work.lock_seconds))),
        ]
    if work and work.calls and not workload.logged:
        pairs += [
            ("No index used", f"{units.percent(work.per_call(work.no_index))} of calls"),
            ("Tmp on disk", per_second(work.disk_temp_tables / workload.seconds, amount)),
        ]
    latest = read_period(view.now).statements.get(row.key)
    if latest and latest.known_for is not None:
        pairs.append(("First seen", f"{units.duration(round(latest.known_for))} ago"))
    return fields(pairs, view.width)


def _advice(view: View, row: Row, statement: Chosen) -> list[Line]:
    """Draw the index advice for a statement that examines many rows.

    Definitions are sampled only for those; `p` reads them for any.
    """
    if not (row.work and is_wasteful(row)):
        return []
    advice = advise_index(view.now, statement.text, statement.db, row.work.per_call(row.work.rows_examined))
    return [] if advice.missing else advice_lines(view, advice, ())


def draw(view: View) -> Page:
    workload = periods.chosen(view)
    row = next((each for each in workload.rows() if each.key == view.subject), None)
    if row is None:
        text = "This statement did not run in the period that ends at this moment."
        return Page(wrap(text, view.width, "dim"), hints=("zoom",))
    when = "since the server started" if view.period is None else period_words(view, workload)
    share = estimated(units.percent(row.share), row.estimated)
    db = f"  in {row.statement.db}" if row.statement and row.statement.db else ""
    blocks = [
        [
            *wrap(row.name, view.width, "strong", limit=2),
            spread([strong(share), " of database time", dim(db)], Span(when, "dim", "zoom"), view.width),
        ],
        _charts(view, workload, row) if view.period is not None else [],
        _fields(view, workload, row),
    ]
    if statement := find_statement(view, row.key):
        if statement.sample:
            blocks.append([*heading("Sample"), *highlighted(statement.sample, view.width)])
        blocks.append(_advice(view, row, statement))
        title = heading("Digest", statement.digest[:16]) if statement.digest else heading("Text")
        blocks.append([*title, *highlighted(statement.text, view.width)])
    return Page(
        spaced(*blocks),
        link=Link("workload", Focus((("statement", row.key, row.name),)), mode="user"),
        link_label="callers",
        hints=("depth", "zoom", "copy"),
    )
