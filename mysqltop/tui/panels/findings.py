"""Every finding: those of this moment, those that have ended, and the plugins that could not give any."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from mysqltop import units
from mysqltop.advice.episodes import Episode, episodes_at
from mysqltop.advice.finding import SEVERITY_RANK, Finding
from mysqltop.export.findings import not_judged_line
from mysqltop.text import one_line
from mysqltop.tui.drawing.findings import checks, incidents, link_to
from mysqltop.tui.drawing.lines import Line, Span, dim, wrap
from mysqltop.tui.drawing.parts import entries, spaced
from mysqltop.tui.drawing.table import Column, Link, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "critical": "There are victims, and they go on suffering.",
    "warning": "Harm is present or near.",
    "info": "Worth knowing; nobody suffers.",
    "check": "A setting that is likely to hurt, as against an incident that is happening now.",
    "ended": "Enter goes back in time to where the finding began.",
    "problems": "Plugins, themes and parts of a recording that could not be read.",
}
_NAMES = {rank: severity for severity, rank in SEVERITY_RANK.items()}


def _severity_column() -> Column[Any]:
    return Column(
        "Severity",
        lambda each: -SEVERITY_RANK[each.severity],
        lambda rank: _NAMES[-rank],
        role=lambda each: f"{each.severity} strong",
    )


def _now(view: View) -> Table[Finding]:
    def age(finding: Finding) -> int | None:
        return (
            None
            if finding.since is None or finding.kind == "config"
            else round(view.now.wall - finding.since)
        )

    def detail(finding: Finding) -> Sequence[Line]:
        fix = finding.fix[0] if finding.fix else None
        pairs = (("fix", one_line(fix.text)), ("", fix.sql and f"{fix.sql};")) if fix else ()
        return [*wrap(finding.title, view.width, limit=3), *entries(pairs, view.width, limit=2)]

    columns: list[Column[Finding]] = [
        _severity_column(),
        numeric("For", age, lambda seconds: "check" if seconds is None else units.duration(seconds)),
        Column("Id", attrgetter("id"), limit=30, needs=120),
        Column("Finding", attrgetter("title"), limit=0),
    ]
    rows = [*incidents(view.findings), *checks(view.findings)]
    return Table(
        columns, rows, attrgetter("id", "key"), open=link_to, detail=detail, empty="Nothing to report."
    )


def _ended(view: View) -> Table[Episode]:
    columns: list[Column[Episode]] = [
        _severity_column(),
        Column("Began", attrgetter("start"), view.time),
        Column("Ended", attrgetter("end"), view.time),
        numeric(
            "Lasted", lambda each: round((each.end or each.start) - each.start), units.duration, needs=100
        ),
        Column("Finding", attrgetter("title"), limit=0),
    ]
    return Table(
        columns,
        list(reversed(episodes_at(view.marks, view.now.clock).ended)),
        key=attrgetter("id", "key", "clock"),
        open=lambda each: Link("finding", (each.id, each.key), clock=each.clock),
        detail=lambda each: wrap(each.title, view.width, limit=3),
        empty="No finding has ended yet.",
    )


def draw(view: View) -> Page:
    if view.mode == "problems":
        lines = spaced(*(wrap(problem, view.width) for problem in view.problems))
        return Page(lines or [dim("Every plugin and file was read without trouble.")])
    warning = f"{units.plural(len(view.problems), 'problem')} with plugins or files: see the last tab."
    above: list[Line] = [Span(warning, "warning", "mode problems")] if view.problems else []
    if view.mode == "now" and view.diagnosis.not_judged:
        above += wrap(not_judged_line(view.diagnosis.not_judged), view.width, "dim", limit=2)
    return Page(above, _now(view) if view.mode == "now" else _ended(view))
