"""Checking, just before a statement is sent, that it still means what the user agreed to.

Pooled sessions move on while a dialog is open, and ids are reused after a restart.
"""

import asyncio

from msgspec.structs import replace

from mysqltop.actions.offer import Step, why_not_killable
from mysqltop.connect.connection import Connection
from mysqltop.connect.route import ANOTHER_SERVER
from mysqltop.errors import ServerError
from mysqltop.model.sessions import Session, Transaction
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topics import builtin_sources
from mysqltop.readings import number
from mysqltop.sampling import clock
from mysqltop.sampling.inbox import UPTIME_SLACK
from mysqltop.sampling.plan import is_wanted
from mysqltop.sampling.source_reader import SourceReader
from mysqltop.store.scrub import remove_passwords

THROUGH_A_PROXY = (
    "a proxy could send it to another server or session. Connect to the server's own host and port"
)
_SESSION_SOURCES = ("sessions", "prepared_text", "transactions", "executions", "true_ages")
INNODB_TRX_CACHE = 0.15
"""innodb_trx repeats its last answer for 0.1 s, which could hide a commit just before the user agreed."""
LONG_IDLE = 2
"""Seconds after which an idle session's waking up counts as moving on, even within one transaction."""


async def why_another_server(connection: Connection, seen: Snapshot) -> str | None:
    """Return why this may not be the run of mysqld that `seen` shows, or None if it is."""
    await connection.identify()
    if connection.proxied or seen.frame.tick.proxied:
        return THROUGH_A_PROXY
    if connection.identity != seen.frame.tick.identity:
        return ANOTHER_SERVER
    ((_, answer),) = (await connection.query("SHOW GLOBAL STATUS LIKE 'Uptime'")).rows
    uptime, before = number(answer), seen.server.uptime
    if uptime is None or before is None:
        return "the server's uptime is unknown"
    status = seen.frame.latest["status"]
    expected = before + clock.now() - status.clock
    if uptime < before or abs(uptime - expected) > UPTIME_SLACK + status.took:
        return "the server has restarted"
    return None


async def sessions_now(connection: Connection, seen: Snapshot) -> Snapshot:
    """Return `seen` with its sessions read again, by the same sources."""
    await asyncio.sleep(INNODB_TRX_CACHE)
    sources = {source.name: source for source in builtin_sources()}
    tick = replace(seen.frame.tick, readings=(), dropped=(), wall=clock.wall(), clock=clock.now())
    frame = seen.frame.advance(replace(tick, dropped=(*_SESSION_SOURCES, "innodb_status")))
    for name in _SESSION_SOURCES:
        source = sources[name]
        if is_wanted(source, frame) and (reading := await SourceReader(source).read(connection.query, frame)):
            frame = frame.advance(replace(tick, readings=(remove_passwords(reading, source),)))
    if failure := frame.failures.get("sessions"):
        raise ServerError(f"could not check the sessions again: {failure.message}", failure.code)
    return Snapshot(frame)


def _same_command(old: Session, new: Session) -> bool:
    if old.execution and new.execution and old.execution.id != new.execution.id:
        return False
    # A command's start is worked out from whole seconds, so two readings can differ by one.
    return (old.command, old.statement) == (new.command, new.statement) and abs(old.since - new.since) <= 1


def _same_transaction(old: Transaction, new: Transaction) -> bool:
    # The id is a transaction's own only once it has written.
    return old.started == new.started and (not old.rows_modified or old.id == new.id)


def why_not_gone(step: Step, now: Snapshot) -> str | None:
    """Return what is left of a kill's target, or None if it has gone."""
    old = step.session
    new = old and now.sessions.by_id.get(old.id)
    if old is None or new is None:
        return None
    if step.scope != "statement":
        return f"session {old.id} is still {'rolling back' if new.rolling_back else 'connected'}"
    # MariaDB shows "Killed" as the command of a statement that has yet to stop.
    if not new.idle and _same_command(old, replace(new, command=old.command)):
        return (
            f"the statement of session {old.id} is still {'rolling back' if new.rolling_back else 'running'}"
        )
    return None


def why_moved_on(step: Step, now: Snapshot) -> str | None:
    """Return why the session is no longer the one that the user agreed to kill, or None if it is."""
    old = step.session
    if old is None:
        return None
    new = now.sessions.by_id.get(old.id)
    if new is None or new.account != old.account:
        return f"session {old.id} has gone"
    if reason := why_not_killable(new):
        return reason
    if step.scope == "connection":
        return None
    same = _same_command(old, new)
    if step.scope == "session" and "transactions" in now.frame.latest:
        if old.transaction and new.transaction:
            long_idle = old.idle and old.seconds >= LONG_IDLE
            same = _same_transaction(old.transaction, new.transaction) and (same or not long_idle)
        elif old.idle and (old.transaction or new.transaction):
            same = False
    return None if same else f"session {old.id} has moved on"
