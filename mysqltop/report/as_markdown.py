"""A report as Markdown, for a ticket."""

from collections.abc import Iterable, Iterator

from mysqltop.export.markdown import code_block, escaped
from mysqltop.report.charts import format_value
from mysqltop.report.types import Chart, Episode, Report, Server
from mysqltop.report.wording import (
    Table,
    Wording,
    about,
    busiest,
    own_evidence,
    steady,
    unavailable,
    unlisted_statement,
    varying_charts,
)
from mysqltop.text import one_line

_BARS = "▁▂▃▄▅▆▇█"
_POINTS_A_BAR = 8


def as_markdown(report: Report, utc: bool = False) -> str:
    return "\n\n".join(_blocks(Wording(report, utc))) + "\n"


def _blocks(words: Wording) -> Iterator[str]:
    yield f"# {escaped(words.title)}"
    yield escaped(words.period)
    yield f"**{escaped(words.verdict)}**"
    yield from (f"> {escaped(caution)}" for caution in words.cautions)
    if lines := words.timeline():
        yield "## Timeline"
        columns = ("Time", *(["Server"] if words.is_fleet else []), "What", "")
        rows = [
            [words.time(at.time), *([at.server] if words.is_fleet else []), at.label, at.text] for at in lines
        ]
        yield _table(Table(columns, rows))
    for number, episode in words.detailed.items():
        yield from _episode(words, number, episode)
    for server in words.report.servers:
        yield from _server(server)


def _episode(words: Wording, number: int, episode: Episode) -> Iterator[str]:
    yield f"## {number}. {episode.severity.capitalize()}: {escaped(episode.title)}"
    yield "\n".join(f"- **{name}:** {escaped(value)}" for name, value in words.facts(episode))
    if statement := unlisted_statement(episode):
        yield code_block(statement)
    for heading, table in words.session_tables(episode):
        yield from (f"### {heading}", _table(table))
    if evidence := own_evidence(episode):
        yield from (f"### Evidence at {words.time(episode.worst)}", _list(evidence))
    if episode.consequences:
        yield from ("### Consequences", _list(words.consequences(episode)))
    if episode.changed_before:
        yield "### What changed just before"
        yield _list(words.change(event, episode) for event in episode.changed_before)
    if episode.fix:
        yield "### Fix, as it stood then"
    for fix in episode.fix:
        where = f" On {escaped(fix.server)}." if fix.sql and fix.server not in (None, episode.server) else ""
        yield escaped(fix.text) + where + (f" *Risk:* {escaped(fix.risk)}" if fix.risk else "")
        if fix.sql:
            yield code_block(fix.sql + ";")


def _server(server: Server) -> Iterator[str]:
    yield from (f"## {escaped(server.name)}", escaped(about(server)))
    if charts := varying_charts(server):
        rows = [
            [
                each.title,
                _sparkline(each),
                *(format_value(value, each.unit) for value in (each.least, each.mean, each.most)),
            ]
            for each in charts
        ]
        yield _table(Table(("Metric", "From start to end", "Min", "Mean", "Max"), rows))
    if flat := steady(server):
        yield escaped(flat)
    if server.unavailable:
        yield from ("### Could not be read", _list(unavailable(server)))
    if server.statements:
        heading, table = busiest(server)
        yield from (f"### {heading}", _table(table))
    if server.configuration:
        yield from (
            "### Configuration",
            _list(f"{each.severity}: {each.title}" for each in server.configuration),
        )


def _sparkline(chart: Chart) -> str:
    groups = (
        chart.values[start : start + _POINTS_A_BAR] for start in range(0, len(chart.values), _POINTS_A_BAR)
    )
    peaks = (max((value for value in group if value is not None), default=None) for group in groups)
    top = chart.most or 1
    return "".join("·" if peak is None else _BARS[round(min(max(peak / top, 0), 1) * 7)] for peak in peaks)


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _table(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns)]
    rows += [[escaped(one_line(cell, 300)) for cell in row] for row in table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
