"""Statements put to the user, with what must still be true when they are run. Nothing here does I/O."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.advice.finding import Fix
from mysqltop.errors import UsageError
from mysqltop.model.provider import kill_statement
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot

KillScope = Literal["statement", "session", "connection"]
"""Cancel the statement; end the session if it has not moved on; end it whatever it does by then."""

_KILL = re.compile(r"\s*KILL\s+(?:(QUERY)\s+|CONNECTION\s+)?(\d+)\s*;?\s*", re.IGNORECASE)
_KILL_CALL = re.compile(r"\s*CALL\s+mysql\.(?:rds|az)_kill(_query)?\s*\(\s*(\d+)\s*\)\s*;?\s*", re.IGNORECASE)


class Step(Struct, frozen=True):
    sql: str
    undo: str | None = None
    session: Session | None = None
    """Whom it kills, as the user saw it."""
    scope: KillScope = "session"


class Offer(Struct, frozen=True):
    seen: Snapshot
    """The server as it was when the user was asked."""
    steps: tuple[Step, ...]


def why_not_killable(session: Session) -> str | None:
    if session.killable:
        return None
    if session.role != "client":
        kind = "one of mysqltop's own" if session.role == "monitor" else f"a {session.role} thread"
        return f"session {session.id} is {kind}"
    return f"session {session.id} is {'rolling back' if session.rolling_back else 'already ending'}"


def kill_offer(now: Snapshot, ids: Iterable[int], scope: KillScope) -> Offer:
    steps = []
    for id in ids:
        session = now.sessions.by_id.get(id)
        if session is None:
            raise UsageError(f"There is no session {id} on {now.name}.")
        if reason := why_not_killable(session):
            raise UsageError(f"No kill is offered: {reason}.")
        if scope == "statement" and session.idle:
            raise UsageError(f"Session {id} runs no statement.")
        steps.append(Step(kill_statement(now.frame, id, scope == "statement"), session=session, scope=scope))
    return Offer(now, tuple(steps))


def runs_by_key(fix: Fix) -> bool:
    return bool(fix.sql) and not fix.manual


def fix_offer(now: Snapshot, fix: Fix) -> Offer:
    """Offer a fix's statement. One that kills gets every guard of a kill, whichever plugin wrote it."""
    if fix.sql is None or fix.manual:
        raise UsageError("This fix needs your judgement, so no key runs it.")
    call = _KILL_CALL.fullmatch(fix.sql)
    if kill := call or _KILL.fullmatch(fix.sql):
        offer = kill_offer(now, [int(kill[2])], "statement" if kill[1] else "session")
        return Offer(now, (replace(offer.steps[0], sql=fix.sql),)) if call else offer
    return Offer(now, (Step(fix.sql, fix.undo),))


def enable_offer(now: Snapshot, unavailable: Iterable[Unavailable]) -> Offer:
    """Offer to turn on what can be turned off again. A missing grant is not ours to give."""
    steps = (Step(missing.sql, missing.undo) for missing in unavailable if missing.sql and missing.undo)
    return Offer(now, tuple(dict.fromkeys(steps)))
