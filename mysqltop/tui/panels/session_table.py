"""The table of sessions, which the overview, the processlist and its groups share."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from mysqltop import units
from mysqltop.model.locks import Locks
from mysqltop.model.sessions import Session
from mysqltop.tui.drawing.findings import incidents
from mysqltop.tui.drawing.table import Column, Link, Table, branches, numeric, or_blank
from mysqltop.tui.page import View

GLOSSARY = {
    "ID": "The connection's id. A blocked session is shown under its blocker.",
    "TIME": "How long the session has run its statement, or has been idle.",
    "TRX": "The age of its open transaction.",
    "LOCKED": "Rows that its transaction has locked, as InnoDB estimates them.",
    "CHANGED": "Rows that its transaction has changed: the size of the rollback if it is killed.",
    "STATEMENT": "What it runs. For an idle session in a transaction, what it last ran.",
}


def session_state(session: Session, locks: Locks) -> str:
    if wait := locks.by_waiter.get(session.id):
        return f"waiting for {wait.kind} lock"
    if session.rolling_back:
        return "rolling back"
    if session.idle:
        return "idle in transaction" if session.transaction else "idle"
    return session.state or session.command.lower()


def _statement(session: Session) -> str | None:
    return session.statement or session.last_statement


def _of_transaction(field: str) -> Callable[[Session], Any]:
    return lambda session: getattr(session.transaction, field) if session.transaction else None


def _whole_seconds(seconds: float) -> str:
    return units.duration(int(seconds))


def _columns(locks: Locks, width: int) -> tuple[Column[Session], ...]:
    return (
        numeric("ID", attrgetter("id")),
        Column("User", attrgetter("user"), limit=14),
        Column("Host", attrgetter("address"), needs=110),
        Column("DB", attrgetter("db"), limit=16, needs=130),
        Column("Command", attrgetter("command"), limit=12, needs=190),
        numeric("Time", attrgetter("seconds"), units.duration),
        numeric("Trx", _of_transaction("seconds"), or_blank(_whole_seconds)),
        numeric("Locked", _of_transaction("rows_locked"), or_blank(units.count), needs=120),
        numeric("Changed", _of_transaction("rows_modified"), or_blank(units.count), needs=120),
        numeric("Examined", lambda s: s.execution and s.execution.rows_examined, or_blank(units.count), 200),
        Column("State", lambda session: session_state(session, locks), limit=21 if width < 140 else 32),
        Column("Statement", _statement, limit=0),
    )


def is_relevant(session: Session, locks: Locks) -> bool:
    """Whether the session is active, holds a transaction or takes part in a lock wait."""
    if session.activity != "idle" and session.role == "client":
        return True
    if session.id in locks.blockers or session.id in locks.by_waiter:
        return True
    return session.role != "monitor" and (session.active or session.transaction is not None)


def _age(session: Session) -> float:
    return max(session.seconds, session.transaction.seconds) if session.transaction else session.seconds


def session_table(
    view: View, sessions: Sequence[Session], empty: str, *, all_relevant: bool = False
) -> Table[Session]:
    """Build the table: the lock tree first, then the culprits of findings, then the longest active."""
    locks, by_id = view.now.locks, view.now.sessions.by_id
    culprits: dict[int, str] = {}
    for finding in reversed(incidents(view.findings)):
        culprits.update(dict.fromkeys(finding.sessions, f"{finding.severity} strong"))

    shown = {session.id for session in sessions} if locks.tree else set()
    depths: dict[int, int] = {}
    rootless = False
    for node in locks.tree:
        rootless = node.session not in shown if node.depth == 0 else rootless
        if node.session is not None and node.session in shown:
            depths.setdefault(node.session, max(node.depth - rootless, 0))
    rest = [session for session in sessions if session.id not in depths]
    rest.sort(key=_age, reverse=True)
    if culprits or not all_relevant:
        rest.sort(key=lambda each: 0 if each.id in culprits else 1 if is_relevant(each, locks) else 2)

    def role(session: Session) -> str:
        if session.id in culprits:
            return culprits[session.id]
        if session.id in locks.blockers and session.id not in locks.by_waiter:
            return "strong"
        return "" if is_relevant(session, locks) else "dim"

    def searchable(session: Session) -> str:
        return (
            f"{session.id} {session.user}@{session.host} {session.db or ''} {session.command} "
            f"{session_state(session, locks)} {(_statement(session) or '')[:4096]}"
        )

    return Table(
        _columns(locks, view.width),
        [*(by_id[id] for id in depths), *rest],
        key=attrgetter("id"),
        role=role,
        open=lambda session: Link("session", session.id),
        search=searchable,
        branches=dict(zip(depths, branches(list(depths.values())), strict=True)),
        empty=empty,
        name="sessions",
    )


def busy_sessions(view: View) -> Table[Session]:
    now = view.now
    every, locks = now.sessions.all, now.locks
    busy = [session for session in every if is_relevant(session, locks)]
    empty = (
        "" if busy else f"No client is active; {sum(session.role == 'client' for session in every):,} idle."
    )
    return session_table(view, busy, empty, all_relevant=True)
