"""Metadata locks where the server records them: each request is matched to what it conflicts with."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mysqltop.model.locks.types import MAX_HOLDERS, LockWait
from mysqltop.model.rows import select
from mysqltop.model.sessions import Session, Sessions
from mysqltop.parsing.lock_terms import LockKind, waited_lock
from mysqltop.parsing.sql_summary import tables_of, verb_of
from mysqltop.readings import Frame

_IX, _S, _SH, _X = "INTENTION_EXCLUSIVE", "SHARED", "SHARED_HIGH_PRIO", "EXCLUSIVE"
_SR, _SW, _SWLP, _SU = "SHARED_READ", "SHARED_WRITE", "SHARED_WRITE_LOW_PRIO", "SHARED_UPGRADABLE"
_SRO, _SNW, _SNRW = "SHARED_READ_ONLY", "SHARED_NO_WRITE", "SHARED_NO_READ_WRITE"

# By the mode asked for: (the granted modes that it waits for, the pending ones that go before it).
# EXCLUSIVE is left out: it conflicts with everything.
_CONFLICTS: Mapping[str, tuple[set[str], set[str]]] = {
    _IX: ({_S}, {_S, _X}),
    _S: ({_IX}, {_X}),
    _SH: (set(), set()),
    _SR: ({_SNRW}, {_SNRW, _X}),
    _SW: ({_SRO, _SNW, _SNRW}, {_SNW, _SNRW, _X}),
    _SWLP: ({_SRO, _SNW, _SNRW}, {_SRO, _SNW, _SNRW, _X}),
    _SU: ({_SU, _SNW, _SNRW}, {_X}),
    _SRO: ({_SW, _SWLP, _SNW, _SNRW}, {_SW, _SNRW, _X}),
    _SNW: ({_SW, _SWLP, _SU, _SNW, _SNRW}, {_X}),
    _SNRW: ({_SR, _SW, _SWLP, _SU, _SRO, _SNW, _SNRW}, {_X}),
}
# MariaDB's one backup lock has modes for those that write; every other mode stops some of them.
_BACKUP_WRITERS = frozenset(
    f"BACKUP_{m}" for m in ("DML", "TRANS_DML", "SYS_DML", "DDL", "ALTER_COPY", "COMMIT")
)
_PLUGIN_TYPES = {"Backup lock": "BACKUP", "Table metadata lock": "TABLE"}
_KINDS: Mapping[str, LockKind] = {
    "GLOBAL": "global",
    "COMMIT": "global",
    "BACKUP": "backup",
    "BACKUP LOCK": "backup",
    "BACKUP TABLES": "backup",
    "USER LEVEL LOCK": "user",
    "LOCKING SERVICE": "user",
}
LOCK_TABLES_MODES = frozenset({_SRO, _SNRW})

Key = tuple[str, str | None, str | None]


class Ticket(NamedTuple):
    """A lock that is held or asked for."""

    session: Session | None
    """None when it belongs to a detached XA transaction."""
    mode: str
    label: str | None = None


class Tickets(NamedTuple):
    granted: Mapping[Key, list[Ticket]]
    pending: Mapping[Key, list[Ticket]]


def read_tickets(frame: Frame, sessions: Sessions, waiters: Sequence[Session]) -> Tickets:
    granted: dict[Key, list[Ticket]] = defaultdict(list)
    pending: dict[Key, list[Ticket]] = defaultdict(list)
    reading = frame.latest.get("metadata_locks")
    if reading is None or "metadata_locks" in frame.failures:
        return Tickets({}, {})
    if reading.query == "plugin":
        for id, type, db, name, mode in select(
            frame, "metadata_locks", "session", "type", "db", "name", "mode"
        ):
            if session := sessions.by_id.get(id):
                key = (_PLUGIN_TYPES.get(type, type), db or None, name or None)
                granted[key].append(Ticket(session, (mode or "").removeprefix("MDL_")))
        for waiter in waiters:
            if request := _likely_request(waiter, granted):
                pending[request[0]].append(Ticket(waiter, request[1]))
        return Tickets(granted, pending)

    by_thread = {session.thread_id: session for session in sessions.all}
    detached = any(transaction.session is None for transaction in sessions.transactions)
    names = ("type", "db", "name", "mode", "pending", "thread_id", "duration", "label")
    for type, db, name, mode, waits, thread, duration, label in select(frame, "metadata_locks", *names):
        owner = by_thread.get(thread)
        # A detached transaction's locks stay listed under the session that prepared it.
        if detached and owner and duration == "TRANSACTION" and mode == _SW and not waits:
            owner = None if owner.idle and owner.transaction is None else owner
        if owner or (detached and not waits):
            (pending if waits else granted)[type, db, name].append(Ticket(owner, mode, label))
    return Tickets(granted, pending)


def _likely_request(waiter: Session, granted: Mapping[Key, list[Ticket]]) -> tuple[Key, str] | None:
    """Guess the requested lock from the statement, since MariaDB's plugin lists only granted ones."""
    verb = verb_of(waiter.statement)
    if waited_lock(waiter.state) == "backup":
        return ("BACKUP", None, None), "BACKUP_FTWRL1" if verb == "freeze" else "BACKUP_DML"
    mode = {"ddl": _X, "flush": _X, "write": _SW}.get(verb, _SR)
    if verb == "lock tables":
        mode = _SNRW if "write" in (waiter.statement or "").lower() else _SNW
    keys: list[Key] = [("TABLE", table.db, table.name) for table in tables_of(waiter.statement, waiter.db)]
    for key in keys:
        tickets = granted.get(key, ())
        mine = next((ticket for ticket in tickets if ticket.session is waiter), None)
        if any(ticket.session is not waiter for ticket in tickets) and (mine is None or mode == _X):
            upgrading = any(ticket.mode == _SU and ticket.session is not waiter for ticket in tickets)
            return key, _SU if mode == _X and upgrading and mine is None else mode
    return None


def _conflicts(asked: str, other: str, pending: bool) -> bool:
    if asked.startswith("BACKUP_"):
        if asked in _BACKUP_WRITERS:
            return other not in _BACKUP_WRITERS
        return not pending and ("FTWRL" not in other if "FTWRL" in asked else other != "BACKUP_TRANS_DML")
    if asked not in _CONFLICTS:
        return not pending
    return other in _CONFLICTS[asked][1] if pending else other == _X or other in _CONFLICTS[asked][0]


def _seniority(ticket: Ticket) -> tuple[float, int]:
    session = ticket.session
    if session is None:
        return (0, 0)
    return (
        min(session.since, session.transaction.started if session.transaction else session.since),
        session.id,
    )


def _kind(type: str, request: Ticket, holder: Ticket | None) -> LockKind:
    if type == "BACKUP" and "FTWRL" in request.mode + (holder.mode if holder else ""):
        return "global"
    if type == "TABLE" and request.session and verb_of(request.session.statement) == "flush":
        return "flush"
    if type == "TABLE" and holder and holder.mode in LOCK_TABLES_MODES:
        return "table"
    return _KINDS.get(type, "metadata")


def recorded_waits(tickets: Tickets) -> Iterator[LockWait]:
    """List the waits on record. One with no blocker is a request whose holder is not on record."""
    for key, requests in tickets.pending.items():
        type, db, name = key
        requests = sorted(
            requests,
            key=lambda ticket: (ticket.session.since, ticket.session.id) if ticket.session else (0, 0),
        )
        granted = sorted(tickets.granted.get(key, ()), key=_seniority)
        upgradable = [ticket for ticket in granted if ticket.mode in (_SU, _SNW)]
        conflicts: dict[str, tuple[list[Ticket], list[Ticket]]] = {}
        for request in requests:
            waiter, mode = request.session, request.mode
            if waiter is None:
                continue
            first = mode not in conflicts
            if first:
                held = {
                    t.session.id if t.session else 0: t for t in granted if _conflicts(mode, t.mode, False)
                }
                conflicts[mode] = (
                    list(held.values()),
                    [t for t in requests if _conflicts(mode, t.mode, True)][:2],
                )
            holding, ahead = (
                [t for t in found[: MAX_HOLDERS + 1] if t.session is not waiter] for found in conflicts[mode]
            )
            # On MySQL 8.0 and 8.4, a lock that was upgraded to EXCLUSIVE stays listed in its first mode.
            upgraded = [t for t in upgradable if t.session is not waiter and not (holding or ahead)][:1]
            holders: Sequence[Ticket | None] = (
                holding[: MAX_HOLDERS if first else 1] or ahead[:1] or upgraded or [None]
            )
            for holder in holders:
                yield LockWait(
                    _kind(type, request, holder),
                    waiter.id,
                    holder.session.id if holder and holder.session else None,
                    object=request.label if _KINDS.get(type) else ".".join(filter(None, (db, name))) or None,
                    seconds=waiter.seconds,
                    mode=mode,
                    blocker_mode=holder.mode if holder else None,
                    probable=any(not (t.session and waited_lock(t.session.state)) for t in upgraded),
                    detached=holder is not None and holder.session is None,
                )
