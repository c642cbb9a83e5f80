"""All that a report needs of one diagnosed tick. It is small, so it can be stored or sent to a process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.advice.finding import Finding
from mysqltop.model.database_time.period import Period
from mysqltop.model.database_time.read import read_period
from mysqltop.model.sessions import Session
from mysqltop.model.sessions.history import blocker_statements
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import State
from mysqltop.store.recording.payload import Offset, offset
from mysqltop.timeline import Mark

Basis = Literal["counted", "estimated", "logged"]

DETAILED = 10
"""An episode describes this many of its culprits, and as many of its victims."""
_DESCRIBED = 2 * DETAILED
"""Of each finding: those that an episode describes need not stay the first."""
_EVENTS = frozenset({"restart", "failover", "gap", "variable", "change"})
_JUST_NEW = 10.0
"""Seconds before a period in which a statement may have first run, and still be new in it."""


class SessionDetails(Struct, frozen=True):
    """A session that caused an episode or suffered from it."""

    session: int
    account: str | None = None
    db: str | None = None
    state: str | None = None
    """None if it is not in the process list."""
    seconds: int | float | None = None
    statement: str | None = None
    transaction: tuple[str, ...] = ()
    """What a blocker's transaction had run, oldest first, as far as the server kept that."""


class Culprit(Struct, frozen=True, array_like=True):
    id: int
    seconds: float
    is_running: bool
    transaction_started: float | None
    transaction_seconds: float
    statements: dict[int, str]
    """What its transaction has run, by event id, if this tick read that."""


class Totals(Struct, frozen=True, array_like=True):
    """The work of the period that a tick ends. Integers take fewer bytes than floats."""

    milliseconds: int
    work_microseconds: int
    millicalls: int
    millierrors: int
    basis: Basis


class Trouble(Struct, frozen=True, array_like=True):
    findings: tuple[Finding, ...]
    """The root causes that are incidents."""
    load: float
    """Average active sessions."""
    sessions: dict[int, SessionDetails]
    culprits: dict[int, Culprit]


class Observation(Struct, frozen=True, omit_defaults=True):
    wall: Offset = 0
    """From the tick's clock."""
    interval: float = 1.0
    state: State = "up"
    totals: Totals | None = None
    first_ran: dict[str, float] = {}
    """By a statement's key, the Unix time of its first call."""
    events: tuple[Mark, ...] = ()
    trouble: Trouble | None = None
    checks: tuple[Finding, ...] | None = None
    """The other root causes, without evidence and fixes; None while they stay the same ones."""
    lost: dict[str, float] | None = None
    """As in an Update; None while that stays the same."""


class Observer:
    """Is given one server's ticks in order."""

    def __init__(self) -> None:
        self._checks: list[tuple[str, str, str]] | None = None
        self._lost: Mapping[str, float] | None = None

    def observe(
        self, now: Snapshot, found: Sequence[Finding], marks: Iterable[Mark], lost: Mapping[str, float]
    ) -> Observation:
        incidents = tuple(each for each in found if each.kind == "incident")
        checks = [each for each in found if each.kind != "incident"]
        events = tuple(mark for mark in marks if mark.kind in _EVENTS and mark.id != "statement")
        names = [(each.id, each.key, root.id) for root in checks for each in root.chain]
        same_checks, same_lost = names == self._checks and not events, lost == self._lost
        self._checks, self._lost = names, lost
        period = _ended_period(now)
        return Observation(
            offset(now.wall, now.clock),
            float(now.frame.tick.interval),
            now.state,
            _totals(period) if period else None,
            dict(_first_calls(period, now.wall, everything=bool(incidents))) if period else {},
            events,
            _trouble(now, incidents) if incidents else None,
            None if same_checks else tuple(map(_outline, checks)),
            None if same_lost else dict(lost),
        )


def _ended_period(now: Snapshot) -> Period | None:
    if now.frame.age("period") != 0 or (period := read_period(now)).missing:
        return None
    return period if period.seconds >= 0.001 else None


def _totals(period: Period) -> Totals:
    total = period.total
    amounts = (period.seconds * 1000, total.seconds * 1e6, total.calls * 1000, total.errors * 1000)
    milliseconds, work, calls, errors = map(round, amounts)
    basis: Basis = "logged" if period.logged else "estimated" if period.estimated else "counted"
    return Totals(milliseconds, work, calls, errors, basis)


def _first_calls(period: Period, wall: float, everything: bool) -> Iterator[tuple[str, float]]:
    """Yield the new statements. An incident may have begun before we looked, so then older ones count too."""
    oldest = 3600.0 if everything else period.seconds + _JUST_NEW
    for key, each in period.statements.items():
        if each.known_for is not None and each.known_for <= oldest:
            yield key, round(wall - each.known_for, 3)


def _outline(check: Finding) -> Finding:
    return replace(check, evidence=(), fix=(), consequences=tuple(map(_outline, check.consequences)))


def _trouble(now: Snapshot, findings: tuple[Finding, ...]) -> Trouble:
    named = chain.from_iterable(
        ids[:_DESCRIBED] for each in findings for ids in (each.sessions, each.victims)
    )
    culprits = (now.sessions.by_id.get(id) for each in findings for id in each.sessions[:DETAILED])
    return Trouble(
        findings,
        read_period(now).load,
        {id: _details(id, now) for id in named},
        {each.id: _culprit(each, now) for each in culprits if each},
    )


def _culprit(session: Session, now: Snapshot) -> Culprit:
    if transaction := session.transaction:
        began, seconds = transaction.started, transaction.seconds
        statements = blocker_statements(now.frame, session)
        return Culprit(session.id, session.seconds, bool(session.statement), began, seconds, statements)
    return Culprit(session.id, session.seconds, bool(session.statement), None, 0, {})


def _details(id: int, now: Snapshot) -> SessionDetails:
    if session := now.sessions.by_id.get(id):
        state = session.state if session.activity == "running" and session.state else session.activity
        return SessionDetails(id, session.account, session.db, state, session.seconds, session.last_statement)
    for transaction in now.innodb_status.transactions:
        if transaction.session == id:
            return SessionDetails(id, seconds=transaction.seconds, statement=transaction.statement)
    return SessionDetails(id)
