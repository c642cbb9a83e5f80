"""A report as Markdown, for a ticket."""

from collections.abc import Iterable, Iterator

from mysqltop.advice.finding import Fix
from mysqltop.export.markdown import code_block, escaped, table_block
from mysqltop.report.charts import POINTS, format_value
from mysqltop.report.summary import chain_of_causes, lasting_fixes, paragraphs
from mysqltop.report.types import Chart, Episode, Report, Server, Summary
from mysqltop.report.wording import (
    NOTHING_TO_CHANGE,
    Wording,
    about,
    busiest,
    fix_text,
    own_evidence,
    steady,
    transactions,
    unavailable,
    unlisted_statement,
    varying_charts,
)

_BARS = "▁▂▃▄▅▆▇█"
_POINTS_A_BAR = 8


def as_markdown(report: Report, utc: bool = False) -> str:
    return "\n\n".join(_blocks(Wording(report, utc))) + "\n"


def _blocks(words: Wording) -> Iterator[str]:
    yield f"# {escaped(words.title)}"
    yield escaped(words.period)
    if worst := words.worst:
        yield from (f"**{label}.** {escaped(text)}" for label, text in paragraphs(worst, words.time))
    if words.verdict:
        yield escaped(words.verdict)
    yield from (f"> {escaped(caution)}" for caution in words.cautions)
    if worst and words.report.summary:
        yield from _summary(words, words.report.summary, worst)
    if lines := words.timeline():
        yield "## Timeline"
        columns = ("Time", *(["Server"] if words.is_fleet else []), "Kind", "What")
        rows = [
            [words.time(at.time), *([at.server] if words.is_fleet else []), at.label, at.text] for at in lines
        ]
        yield table_block(columns, rows)
    for number, episode in words.detailed.items():
        yield from _episode(words, number, episode)
    for server in words.report.servers:
        yield from _server(server)


def _summary(words: Wording, summary: Summary, episode: Episode) -> Iterator[str]:
    if summary.charts:
        bars = POINTS // _POINTS_A_BAR
        step = (summary.end - summary.start) / bars
        edges = (summary.start + step * bar for bar in range(bars))
        band = "".join("█" if -step < edge - episode.start <= episode.seconds else "▁" for edge in edges)
        span = f"{words.time(summary.start)} to {words.time(summary.end)}"
        rows = [["The incident", band, "", "", ""], *map(_chart_row, summary.charts)]
        yield table_block(("Metric", span, "Min", "Mean", "Max"), rows)
    if len(links := chain_of_causes(episode, words.time)) > 1:
        yield "## Chain of causes"
        yield "\n".join(f"{number}. {escaped(link)}" for number, link in enumerate(links, 1))
    yield "## What to change"
    yield from list(_fixes(lasting_fixes(episode), episode)) or [NOTHING_TO_CHANGE]


def _fixes(fixes: Iterable[Fix], episode: Episode) -> Iterator[str]:
    for fix in fixes:
        yield escaped(fix_text(fix, episode) + (f" Risk: {fix.risk}" if fix.risk else ""))
        if fix.sql:
            yield code_block(fix.sql + ";")


def _chart_row(chart: Chart) -> list[str]:
    values = (format_value(value, chart.unit) for value in (chart.least, chart.mean, chart.most))
    return [chart.title, _sparkline(chart), *values]


def _episode(words: Wording, number: int, episode: Episode) -> Iterator[str]:
    yield f"## {number}. {episode.severity.capitalize()}: {escaped(episode.title)}"
    yield "\n".join(f"- **{name}:** {escaped(value)}" for name, value in words.facts(episode))
    if outcome := words.outcome(episode):
        yield escaped(" ".join(outcome))
    if statement := unlisted_statement(episode):
        yield code_block(statement)
    for heading, table in words.session_tables(episode):
        yield from (f"### {heading}", table_block(*table))
    for heading, script in transactions(episode):
        yield from (f"### {heading}", code_block(script))
    if evidence := own_evidence(episode):
        yield from (f"### Evidence at {words.time(episode.worst)}", _list(evidence))
    if episode.consequences:
        yield from ("### Consequences", _list(words.consequences(episode)))
    if episode.changed_before:
        yield "### What changed just before"
        yield _list(words.change(event, episode) for event in episode.changed_before)
    if fixes := words.first_aid(episode):
        yield from ("### Fix, as it stood then", *_fixes(fixes, episode))


def _server(server: Server) -> Iterator[str]:
    yield from (f"## {escaped(server.name)}", escaped(about(server)))
    if charts := varying_charts(server):
        yield table_block(("Metric", "From start to end", "Min", "Mean", "Max"), map(_chart_row, charts))
    if flat := steady(server):
        yield escaped(flat)
    if server.unavailable:
        yield from ("### Could not be read", _list(unavailable(server)))
    if server.statements:
        heading, table = busiest(server)
        yield from (f"### {heading}", table_block(*table))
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
