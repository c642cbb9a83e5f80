"""The sentences and tables that the Markdown and the HTML report share. All of it is plain text."""

from collections.abc import Sequence
from typing import NamedTuple

from mysqltop import units
from mysqltop.advice.finding import SEVERITY_RANK, Fix
from mysqltop.advice.folding import relation
from mysqltop.export.outline import SLOW_LOG_VERDICT
from mysqltop.model.server import product
from mysqltop.parsing.digest_text import readable
from mysqltop.report import summary
from mysqltop.report.charts import format_value
from mysqltop.report.types import Chart, Episode, Event, Report, Server
from mysqltop.store.observation import SessionDetails
from mysqltop.timeline import DATE_AND_TIME, TIME_OF_DAY, show_time

NOTHING_TO_CHANGE = "The evidence points to no lasting change. What could be done at the time is below."
MAX_EPISODES = 100
MAX_CONSEQUENCES = 20
MAX_TIMELINE_ROWS = 500


class Table(NamedTuple):
    """A column named "Statement" holds SQL."""

    columns: tuple[str, ...]
    rows: Sequence[Sequence[str]]


class Line(NamedTuple):
    """Of the timeline."""

    time: float
    server: str
    label: str
    text: str
    episode: int | None = None
    """Its number, if it is told in full."""


class Wording:
    def __init__(self, report: Report, utc: bool) -> None:
        self.report = report
        self.is_fleet = len(report.servers) > 1
        self._utc = utc
        earliest = min([report.start, *(episode.start for episode in report.episodes)])
        self._one_day = show_time(earliest, utc, "%F") == show_time(report.end, utc, "%F")
        worst = sorted(report.episodes, key=lambda each: (-SEVERITY_RANK[each.severity], -each.seconds))
        detailed = {id(episode) for episode in worst[:MAX_EPISODES]}
        self.worst = report.summary.episode if report.summary else None
        self._summarized = report.episodes[report.summary.position] if report.summary else None
        self.detailed = dict(enumerate((each for each in report.episodes if id(each) in detailed), 1))

    def time(self, wall: float) -> str:
        return show_time(wall, self._utc, TIME_OF_DAY if self._one_day else DATE_AND_TIME)

    @property
    def title(self) -> str:
        names = [server.name for server in self.report.servers]
        return "Incident report: " + (", ".join(names) if len(names) <= 3 else f"{len(names)} servers")

    @property
    def period(self) -> str:
        report = self.report
        start, zone = show_time(report.start, self._utc), show_time(report.end, self._utc, "%Z")
        length = f"{units.duration(report.end - report.start)}, {units.plural(report.samples, 'sample')}"
        return f"{start} to {self.time(report.end)} {zone} ({length})" + (
            ", redacted" if report.redacted else ""
        )

    @property
    def verdict(self) -> str:
        """What the summary leaves to say: that there was no episode, or how many there were."""
        episodes = self.report.episodes
        if self.worst is None:
            notes = (each.id for server in self.report.servers for each in server.configuration)
            return SLOW_LOG_VERDICT if "slow-log-only" in notes else "No incident was found."
        if len(episodes) == 1:
            return ""
        critical = sum(episode.severity == "critical" for episode in episodes)
        of_them = f", {critical:,} of them critical" if critical else ""
        return f"The timeline has {len(episodes):,} episodes{of_them}."

    def outcome(self, episode: Episode) -> list[str]:
        """Return an episode's effect and end, unless the summary has told them."""
        if episode is self._summarized or episode.severity == "info":
            return []
        known = [summary.effect(episode, self.time)] if episode.impact or episode.peak else []
        return known + ([summary.ending(episode, self.time)] if episode.ended_by else [])

    def first_aid(self, episode: Episode) -> list[Fix]:
        """Return an episode's fixes, except those that the summary has given."""
        given = summary.lasting_fixes(episode) if episode is self._summarized else []
        return [fix for fix in episode.fix if fix not in given]

    @property
    def cautions(self) -> list[str]:
        cautions = [f"Part of the recording is unreadable: {line}" for line in self.report.damage[:20]]
        cautions += (f"Note: {line}." for line in self.report.notes[:20])
        if left_out := len(self.report.episodes) - len(self.detailed):
            cautions.append(
                f"The {left_out:,} mildest episodes are not told in full; --format json has them all."
            )
        if left_out := len(self._lines()[MAX_TIMELINE_ROWS:]):
            cautions.append(f"The timeline lacks its last {left_out:,} lines; --since gives them.")
        return cautions

    def timeline(self) -> list[Line]:
        return self._lines()[:MAX_TIMELINE_ROWS]

    def _lines(self) -> list[Line]:
        numbers = {id(episode): number for number, episode in self.detailed.items()}
        lines = [Line(event.time, event.server, event.kind, event.text) for event in self.report.events]
        for each in self.report.episodes:
            lines.append(
                Line(each.start, each.server, each.severity, each.first_title, numbers.get(id(each)))
            )
            if each.end is not None:
                kind, words = ("unseen", "went out of sight") if each.unseen else ("ended", "was over")
                text = f"{each.id} {words} after {units.duration(each.seconds)}"
                lines.append(Line(each.end, each.server, kind, text, numbers.get(id(each))))
        return sorted(lines, key=lambda line: line.time)

    def facts(self, episode: Episode) -> list[tuple[str, str]]:
        end = "still going on at the end" if episode.end is None else self.time(episode.end)
        facts = [
            ("Server", episode.server),
            ("Kind", episode.id),
            ("Start", self.time(episode.start)),
            ("End", f"not seen; out of sight from {end}" if episode.unseen else end),
            (
                "Lasted",
                ("at least " if episode.end is None or episode.unseen else "")
                + units.duration(episode.seconds),
            ),
        ]
        return facts + (
            [("Victims", units.plural(len(episode.victims), "session"))] if episode.victims else []
        )

    def session_tables(self, episode: Episode) -> list[tuple[str, Table]]:
        """The culprits and the victims, under their headings."""
        groups = (
            ("Culprit", episode.culprits, len(episode.sessions)),
            ("Victim", episode.victim_details, len(episode.victims)),
        )
        return [
            (
                noun
                + ("s" if count > 1 else "")
                + (f" ({len(known)} of {count:,})" if count > len(known) else ""),
                Table(
                    ("Session", "Account", "State", "For", "Statement"), [_session(each) for each in known]
                ),
            )
            for noun, known, count in groups
            if known
        ]

    def consequences(self, episode: Episode) -> list[str]:
        """One line for each of the episode's first consequences."""
        lines = [
            f"{relation(each.kind, each.server, episode.server)}: {each.title} ({each.id})"
            for each in episode.consequences
        ]
        left_out = len(lines[MAX_CONSEQUENCES:])
        return lines[:MAX_CONSEQUENCES] + (
            [f"And {left_out:,} more; --format json has them all."] if left_out else []
        )

    def change(self, event: Event, episode: Episode) -> str:
        elsewhere = "" if event.server == episode.server else f" on {event.server}"
        return f"{self.time(event.time)}{elsewhere}: {event.text}"


def own_evidence(episode: Episode) -> list[str]:
    """The episode's evidence, without the lines that name consequences."""
    leads = tuple(f"{relation(c.kind, c.server, episode.server)}: " for c in episode.consequences)
    return [line for line in episode.evidence if not line.startswith(leads)]


def transactions(episode: Episode) -> list[tuple[str, str]]:
    """Return a heading and the statements for each culprit whose transaction is known."""
    return [
        (f"What the transaction of session {each.session} had run", summary.transaction_script(each))
        for each in episode.culprits
        if each.transaction
    ]


def fix_text(fix: Fix, episode: Episode) -> str:
    elsewhere = fix.sql and fix.server not in (None, episode.server)
    return f"{fix.text} On {fix.server}." if elsewhere else fix.text


def unlisted_statement(episode: Episode) -> str | None:
    """The episode's statement, unless a culprit's row shows it."""
    listed = any(
        each.statement == episode.statement and len(each.statement or "") <= 300 for each in episode.culprits
    )
    return None if listed else episode.statement


def _session(session: SessionDetails) -> list[str]:
    seconds = "" if session.seconds is None else units.duration(session.seconds)
    return [
        str(session.session),
        session.account or "",
        session.state or "",
        seconds,
        summary.locking_statement(session) or session.statement or "",
    ]


def about(server: Server) -> str:
    parts = [product(server.flavor, server.version), units.plural(server.samples, "sample")]
    return ", ".join(
        filter(None, [*parts, f"{server.unanswered:,} without an answer" if server.unanswered else ""])
    )


def varying_charts(server: Server) -> list[Chart]:
    """The charts that are not a flat line."""
    return [each for each in server.charts if each.least < 0.98 * each.most]


def steady(server: Server) -> str | None:
    flat = [
        f"{each.title} {format_value(each.mean, each.unit)}"
        for each in server.charts
        if each not in varying_charts(server)
    ]
    return f"Steady throughout: {'; '.join(flat)}." if flat else None


def unavailable(server: Server) -> list[str]:
    return [f"{source}: {why}" for source, why in server.unavailable.items()]


def busiest(server: Server) -> tuple[str, Table]:
    counted = all(each.calls is not None for each in server.statements)
    rows = [
        [
            units.percent(each.share),
            units.duration(each.seconds),
            *([units.count(each.calls), units.count(each.rows_examined)] if counted else []),
            each.db or "",
            readable(each.text) if "`" in each.text else each.text,
        ]
        for each in server.statements
    ]
    columns = ("Share", "Time", *(("Calls", "Rows examined") if counted else ()), "Database", "Statement")
    return "Busiest statements" + ("" if counted else ", estimated from the sessions seen"), Table(
        columns, rows
    )
