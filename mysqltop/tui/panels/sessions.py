"""The processlist: sessions one by one, or counted in groups."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.sql_text import normalize
from mysqltop.tui.drawing.lines import dim, joined
from mysqltop.tui.drawing.parts import Trend, charts, notes, unavailable_page
from mysqltop.tui.drawing.table import Column, Link, Table, numeric, or_blank
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import session_table as shared

GLOSSARY = {
    "active": "Active sessions, and idle ones that hold a transaction or block someone.",
    "all": "Every session, with idle and system threads and mysqltop's own.",
    "digest": "Running statements with their literals taken out, so that a flood of one query is one row.",
    **shared.GLOSSARY,
}
TRENDS = (
    Trend("Running", "running", at_least=4),
    Trend("Queries/s", "queries", at_least=10),
    Trend("Connections", "connections", at_least=10),
)


class Group(NamedTuple):
    name: str
    sessions: list[Session]
    active: int
    transactions: int
    longest: float | None


@lru_cache(maxsize=8192)
def _digest_text(statement: str) -> str:
    return normalize(statement)


def grouping(now: Snapshot, mode: str) -> Callable[[Session], str]:
    ways: dict[str, Callable[[Session], str]] = {
        "user": attrgetter("user"),
        "host": lambda session: session.address or "(none)",
        "database": lambda session: session.db or "(none)",
        "state": lambda session: shared.session_state(session, now.locks),
        "digest": lambda session: _digest_text(session.statement[:1024]) if session.statement else "(idle)",
    }
    return ways[mode]


def _group(name: str, sessions: list[Session]) -> Group:
    active = [session.seconds for session in sessions if session.active]
    transactions = sum(session.transaction is not None for session in sessions)
    return Group(name, sessions, len(active), transactions, max(active, default=None))


def _groups(view: View) -> Table[Group]:
    name_of = grouping(view.now, view.mode)
    members = defaultdict(list)
    for session in view.now.sessions.all:
        if session.role != "monitor":
            members[name_of(session)].append(session)
    groups = [_group(name, sessions) for name, sessions in members.items()]
    groups.sort(key=lambda group: (-group.active, -len(group.sessions), group.name))
    columns: tuple[Column[Group], ...] = (
        numeric("Sessions", lambda group: len(group.sessions)),
        numeric("Active", attrgetter("active")),
        numeric("In trx", attrgetter("transactions")),
        numeric("Longest", attrgetter("longest"), or_blank(units.duration)),
        Column(view.mode.capitalize(), attrgetter("name"), limit=0),
    )
    return Table(
        columns,
        groups,
        key=attrgetter("name"),
        open=lambda group: Link("group", (view.mode, group.name)),
        empty="No sessions.",
    )


def draw(view: View) -> Page:
    sessions = view.now.sessions
    if sessions.missing:
        return unavailable_page(view, sessions.missing)
    counts = sorted(sessions.activity.items(), key=lambda pair: (pair[0] == "idle", -pair[1]))
    summary = joined([[f"{count:,}", dim(f" {activity}")] for activity, count in counts if count], " · ")
    above = [*charts(view, TRENDS, view.height // 6), ""] if view.height >= 36 else []
    lines = [*above, *([summary] if summary else []), *notes(view, sessions)]
    if view.mode == "active":
        return Page(lines, shared.busy_sessions(view), hints=("kill",))
    if view.mode == "all":
        return Page(lines, shared.session_table(view, sessions.all, "No sessions."), hints=("kill",))
    return Page(lines, _groups(view))
