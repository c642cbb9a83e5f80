"""Reading one session in depth, on request. Nothing here runs the session's own text."""

from msgspec.structs import replace

from mysqltop.actions import guard
from mysqltop.actions.inspection import Inspection, read_tables, reading, records, refusal
from mysqltop.actions.transaction_history import read_earlier
from mysqltop.advice.indexes.sampled import may_be_cut, server_traits
from mysqltop.connect.connection import Connection
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Unavailable
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import remove_passwords
from mysqltop.sources.one_session import lists_held_row_locks, memory_needs_thread, memory_sql, plan_sql
from mysqltop.sources.session_signals import threads_of

MAX_ROW_LOCKS = 10_000
"""On the whole server: data_locks goes through them all, and stalls other sessions while it does."""
PROCESSLIST_BYTES = 65_535

_UNCOUNTED = Unavailable("none is counted for this session")
_NO_PLAN = {
    1045: "MySQL shows another account's plan only to an account with ALL ON *.*",
    3012: "the server gives no plan for this kind of statement, nor for one that waits for a metadata lock",
    1933: "the session is at no step that has a plan",
    1969: "the session did not answer, as when it waits for a row lock or sleeps",
    1094: "the session has gone",
}


async def _running_text(connection: Connection, id: int) -> str | None:
    try:
        rows = (
            await connection.query(f"SELECT info FROM information_schema.processlist WHERE id = {id}")
        ).rows
        text = rows[0][0] if rows else None
        # This table cuts the text, and has a question mark for each character outside its character set.
        if text is None or (len(str(text).encode()) < PROCESSLIST_BYTES - 4 and "?" not in str(text)):
            return None if text is None else remove_passwords(str(text))
    except ServerError as error:
        refusal(connection, error)
    columns, rows = await connection.query("SHOW FULL PROCESSLIST")
    text = next((row[columns.index("info")] for row in rows if row[0] == id), None)
    return None if text is None else remove_passwords(str(text))


async def _read_plan(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    try:
        rows = await records(connection, plan_sql(now.frame, session.id))
    except ServerError as error:
        found.unavailable["plan"] = Unavailable(_NO_PLAN.get(error.code or 0) or refusal(connection, error))
        return
    if await _running_text(connection, session.id) != found.statement:
        found.unavailable["plan"] = Unavailable("the statement ended before its plan was read")
    elif not rows or "Plan isn't ready yet" in (rows[0]["extra"] or ""):
        found.unavailable["plan"] = Unavailable("the statement has no plan yet")
    else:
        found.take_plan(rows)


async def _read_statement(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    running = await _running_text(connection, session.id)
    found.statement = running or session.last_statement
    if not found.statement and session.thread_id:
        try:
            last = await records(
                connection,
                "SELECT LEFT(sql_text, 1024) AS text FROM performance_schema.events_statements_current"
                f" WHERE thread_id = {session.thread_id} ORDER BY event_id LIMIT 1",
            )
            found.statement = last[0]["text"] if last else None
        except ServerError as error:
            found.unavailable["statement"] = Unavailable(refusal(connection, error))
    if not found.statement and (missing := now.sessions.unavailable.get("last_statement")):
        found.unavailable["statement"] = missing
    elif not running and may_be_cut(found.statement or "", now):
        found.cut = True
        found.unavailable["statement"] = Unavailable(
            "the server keeps only this much of a statement that has ended"
        )
    await read_tables(connection, found)
    if running:
        await _read_plan(connection, found, session, now)
    elif found.statement:
        found.unavailable["plan"] = Unavailable("the statement has ended, so the session has no plan")


async def _read_locks(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    found.locks = await records(
        connection,
        "SELECT CONCAT_WS('.', object_schema, object_name) AS object, LOWER(object_type) AS kind,"
        " lock_type AS mode, lock_status <> 'GRANTED' AS waiting, COUNT(*) AS locks, NULL AS data"
        f" FROM performance_schema.metadata_locks WHERE owner_thread_id = {session.thread_id}"
        " GROUP BY 1, 2, 3, 4 ORDER BY 4 DESC, 1 LIMIT 100",
    )
    found.locks = [{**lock, "kind": f"metadata, {lock['kind']}"} for lock in found.locks]
    if missing := now.locks.unavailable.get("metadata"):
        found.unavailable["metadata locks"] = missing
    if session.transaction is None:
        return
    counts = [each.rows_locked for each in now.sessions.transactions]
    if not lists_held_row_locks(now.frame):
        found.unavailable["locks"] = Unavailable(
            "only MySQL 8 and later list the row locks that a transaction holds"
        )
    elif None in counts or "transactions" in now.frame.failures or sum(filter(None, counts)) > MAX_ROW_LOCKS:
        found.unavailable["locks"] = Unavailable(
            f"row locks are not listed while over {MAX_ROW_LOCKS:,} may be held: that would stall the server"
        )
    else:
        # Not by thread_id, which names the waiter for the lock of an uncommitted INSERT.
        rows = await records(
            connection,
            "SELECT CONCAT(object_schema, '.', object_name) AS object,"
            " IF(lock_type = 'TABLE', 'table', CONCAT('rows of ', index_name)) AS kind, lock_mode AS mode,"
            " lock_status <> 'GRANTED' AS waiting, COUNT(*) AS locks,"
            " GROUP_CONCAT(lock_data SEPARATOR ' | ') AS data FROM performance_schema.data_locks"
            f" WHERE engine_transaction_id = {int(session.transaction.id)}"
            " GROUP BY 1, 2, 3, 4 ORDER BY 4 DESC, 1, 5 DESC LIMIT 100",
        )
        found.locks = [*rows, *found.locks]


async def _read_memory(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    found.memory = await records(connection, memory_sql(now.frame, session.id, session.thread_id))
    if not found.memory:
        found.unavailable["memory"] = now.memory.missing or next(
            iter(now.memory.unavailable.values()), _UNCOUNTED
        )


async def _read_client(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    found.client = await records(
        connection,
        "SELECT attr_name AS name, attr_value AS value FROM performance_schema.session_connect_attrs"
        f" WHERE processlist_id = {session.id} ORDER BY attr_name <> 'program_name', attr_name",
    )


async def _read_earlier(connection: Connection, found: Inspection, session: Session, now: Snapshot) -> None:
    if session.transaction:
        await read_earlier(connection, found, session)


_PARTS = {
    "plan": _read_statement,
    "earlier": _read_earlier,
    "locks": _read_locks,
    "memory": _read_memory,
    "client": _read_client,
}


async def inspect_session(monitor: Monitor, seen: Snapshot, id: int) -> Inspection:
    """The session as it is now, which may be later than `seen`."""
    async with reading(monitor, seen.name) as connection:
        if reason := await guard.why_another_server(connection, seen):
            raise UsageError(f"Nothing was read: {reason}.")
        now = await guard.sessions_now(connection, seen)
        session, before = now.sessions.by_id.get(id), seen.sessions.by_id.get(id)
        if session is None:
            raise UsageError(f"Session {id} has gone.")
        session = replace(session, thread_id=next(iter(threads_of(now.frame, [id])), None))
        found = Inspection(seen.name, session.last_statement, session.db, session, traits=server_traits(seen))
        found.moved_on = bool(before and before.statement and before.statement != session.statement)
        no_thread = now.sessions.unavailable.get("last_statement") or Unavailable(
            "performance_schema does not list the session"
        )
        no_thread = no_thread if now.frame.enabled("performance_schema") else PERFORMANCE_SCHEMA_OFF
        for name, read in _PARTS.items():
            if not (
                session.thread_id
                or name == "plan"
                or (name == "memory" and not memory_needs_thread(now.frame))
            ):
                found.unavailable[name] = no_thread
                continue
            try:
                await read(connection, found, session, now)
            except ServerError as error:
                found.unavailable[name] = Unavailable(refusal(connection, error))
    return found
