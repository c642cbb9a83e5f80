"""A report as one HTML page that runs no script and loads nothing."""

from collections.abc import Iterable
from importlib.resources import files

from mysqltop import __version__
from mysqltop.advice.finding import Fix
from mysqltop.report.html_tags import Content, Html, join, tag
from mysqltop.report.summary import chain_of_causes, lasting_fixes, paragraphs
from mysqltop.report.svg import draw_chart, draw_overview
from mysqltop.report.types import Episode, Report, Server
from mysqltop.report.wording import (
    NOTHING_TO_CHANGE,
    Line,
    Table,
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
from mysqltop.text import one_line

_META = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def as_html(report: Report, utc: bool = False) -> str:
    words = Wording(report, utc)
    style = Html(files("mysqltop.report").joinpath("page.css").read_text(encoding="utf-8"))
    body = tag(
        "body",
        tag("header", tag("h1", words.title), tag("p", words.period, class_="quiet")),
        _summary(words),
        [tag("p", caution, class_="verdict warning") for caution in words.cautions],
        _timeline(words),
        [_episode(words, number, episode) for number, episode in words.detailed.items()],
        [_server(words, server) for server in report.servers],
        tag("footer", f"mysqltop {__version__}", class_="quiet"),
    )
    page = tag("html", tag("head", _META, tag("title", words.title), tag("style", style)), body, lang="en")
    return f"<!doctype html>\n{page}\n".encode("ascii", "xmlcharrefreplace").decode()


def _summary(words: Wording) -> Html:
    episode, summary = words.worst, words.report.summary
    if episode is None or summary is None:
        return tag("p", words.verdict, class_="verdict healthy")
    charts = [draw_chart(words, each, [episode], (summary.start, summary.end)) for each in summary.charts]
    links = [tag("li", link) for link in chain_of_causes(episode, words.time)]
    fixes = [_fix(fix, episode) for fix in lasting_fixes(episode)]
    return tag(
        "section",
        [tag("p", tag("b", f"{label}."), " ", text) for label, text in paragraphs(episode, words.time)],
        words.verdict and tag("p", words.verdict, class_="quiet"),
        tag("div", charts, class_="charts"),
        [tag("h3", "Chain of causes"), tag("ol", links)] if len(links) > 1 else None,
        _list("What to change", fixes or [NOTHING_TO_CHANGE]),
        class_=f"episode summary {episode.severity}",
    )


def _badge(label: str) -> Html:
    return tag("span", label, class_=f"badge {label}")


def _timeline(words: Wording) -> Content:
    def row(line: Line) -> Html:
        text = tag("a", line.text, href=f"#episode-{line.episode}") if line.episode else line.text
        cells = [words.time(line.time), *([line.server] if words.is_fleet else []), _badge(line.label), text]
        return tag("tr", [tag("td", cell) for cell in cells])

    if not (lines := words.timeline()):
        return None
    table = tag("table", map(row, lines), class_="timeline")
    return tag("section", tag("h2", "Timeline"), draw_overview(words) if words.detailed else None, table)


def _episode(words: Wording, number: int, episode: Episode) -> Html:
    statement = unlisted_statement(episode)
    changes = [words.change(event, episode) for event in episode.changed_before]
    return tag(
        "section",
        tag("h2", _badge(episode.severity), " ", episode.title),
        tag("dl", [tag("div", tag("dt", name), tag("dd", value)) for name, value in words.facts(episode)]),
        [tag("p", text) for text in words.outcome(episode)],
        statement and tag("pre", statement),
        [[tag("h3", heading), _table(table)] for heading, table in words.session_tables(episode)],
        [[tag("h3", heading), tag("pre", script)] for heading, script in transactions(episode)],
        _list(f"Evidence at {words.time(episode.worst)}", own_evidence(episode)),
        _list("Consequences", words.consequences(episode)),
        _list("What changed just before", changes),
        _list("Fix, as it stood then", [_fix(fix, episode) for fix in words.first_aid(episode)]),
        id=f"episode-{number}",
        class_=f"episode {episode.severity}",
    )


def _fix(fix: Fix, episode: Episode) -> Html:
    return join(
        fix_text(fix, episode),
        fix.risk and tag("span", f" Risk: {fix.risk}", class_="quiet"),
        fix.sql and tag("pre", fix.sql + ";"),
    )


def _server(words: Wording, server: Server) -> Html:
    episodes = [episode for episode in words.detailed.values() if episode.server == server.name]
    heading, table = busiest(server)
    span = words.report.start, words.report.end
    content = [
        tag("summary", tag("h2", server.name), " ", tag("span", about(server), class_="quiet")),
        tag(
            "div",
            [draw_chart(words, each, episodes, span) for each in varying_charts(server)],
            class_="charts",
        ),
        tag("p", flat, class_="quiet") if (flat := steady(server)) else None,
        _list("Could not be read", unavailable(server)),
        join(tag("h3", heading), _table(table)) if table.rows else None,
        _list(
            "Configuration", [join(_badge(each.severity), " ", each.title) for each in server.configuration]
        ),
    ]
    unfolded = {"open": ""} if episodes or len(words.report.servers) <= 3 else {}
    return tag("section", tag("details", content, **unfolded))


def _list(heading: str, items: Iterable[str]) -> Content:
    entries = [tag("li", item) for item in items]
    return [tag("h3", heading), tag("ul", entries)] if entries else None


def _table(table: Table) -> Html:
    def cell(column: str, text: str) -> Html:
        return tag("td", tag("code", one_line(text, 1024)) if column == "Statement" else text)

    head = tag("tr", [tag("th", column) for column in table.columns])
    rows = [tag("tr", map(cell, table.columns, row)) for row in table.rows]
    return tag("div", tag("table", head, rows), class_="scrolls")
