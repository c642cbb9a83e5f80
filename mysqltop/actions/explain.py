"""The plan of a statement that is not ours. It is untrusted: even EXPLAIN can run its stored functions."""

import asyncio

from mysqltop.actions import guard
from mysqltop.actions.inspection import Inspection, Record, read_tables, reading, records
from mysqltop.actions.run import GONE_WITHIN, check_allowed, note
from mysqltop.actions.statement import as_select
from mysqltop.advice.indexes.sampled import may_be_cut, server_traits
from mysqltop.connect.settings import READ_ONLY, sampling_settings
from mysqltop.error_numbers import NO_SUCH_SESSION
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.section import Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import SECRET, normalize, remove_passwords
from mysqltop.text import one_line, sql_name

DEADLINE = 5.0
EXPLAIN = "EXPLAIN FORMAT=TRADITIONAL "
"""With a format given, no ANALYZE can follow, which would execute the statement."""

_INDEX_NOT_USABLE = (1739, 1105)
_REASONS = {
    1792: "explaining it would write, or lock rows, which the read-only transaction refused",
    1205: "a table of it is locked, or DDL waits for one",
}


def explainable(found: Inspection) -> str | None:
    """The statement that may be offered. Half of one would have a plan of its own, and mislead."""
    if not found.statement or "statement" in found.unavailable or SECRET in found.statement:
        return None
    select = as_select(found.statement)
    return select and EXPLAIN + select


async def inspect_sample(
    monitor: Monitor, seen: Snapshot, sample: str, db: str | None, *, is_digest: bool = False
) -> Inspection:
    """Read a statement's tables. A digest's text has no plan, but gets index advice all the same."""
    cut = may_be_cut(sample, seen)
    found = Inspection(seen.name, remove_passwords(sample), db, traits=server_traits(seen), cut=cut)
    if is_digest:
        found.unavailable["statement"] = Unavailable(
            "this server keeps no samples", "for a plan, open a session that runs the statement"
        )
    elif cut:
        found.unavailable["statement"] = Unavailable("the sample is cut short", "open a session that runs it")
    async with reading(monitor, seen.name) as connection:
        await read_tables(connection, found)
    return found


async def _kill_our_own(monitor: Monitor, seen: Snapshot, id: int) -> str | None:
    """Kill our EXPLAIN after its deadline. Return why it may still run, or None once it has gone.

    A hint in the statement can lift the server's time limit, and hanging up does not stop it. Within one
    run of one server, no other session can have its id.
    """
    try:
        async with asyncio.timeout(DEADLINE + GONE_WITHIN), monitor.connection(seen.name) as connection:
            if reason := await guard.why_another_server(connection, seen):
                return reason
            await connection.query(f"KILL {id}")
            while id in (await guard.sessions_now(connection, seen)).sessions.by_id:
                pass
    except ServerError as error:
        return None if error.code == NO_SUCH_SESSION else str(error)
    except TimeoutError:
        return "it has not obeyed KILL"
    return None


async def _run(monitor: Monitor, seen: Snapshot, db: str | None, sql: str) -> tuple[list[Record], list[str]]:
    """Return the plan's rows, and the warnings that say why an index cannot be used."""
    # Never a borrowed connection: a stored function can leave anything behind in its session.
    connection = await monitor.route(seen.name).connect()
    sent = False
    try:
        async with asyncio.timeout(DEADLINE):
            if reason := await guard.why_another_server(connection, seen):
                raise ServerError(f"nothing was run: {reason}")
            await connection.query(sampling_settings(monitor.interval))
            await connection.query("SET SESSION sql_mode = DEFAULT, time_zone = DEFAULT")
            await connection.query(READ_ONLY)
            if db:
                await connection.query(f"USE {sql_name(db)}")
            await connection.query("START TRANSACTION READ ONLY")
            sent = True
            rows = await records(connection, sql)
            warnings = await records(connection, "SHOW WARNINGS")
            return rows, [each["message"] for each in warnings if each["code"] in _INDEX_NOT_USABLE]
    except (TimeoutError, asyncio.CancelledError) as error:
        left = await _kill_our_own(monitor, seen, connection.id) if sent else None
        if left and isinstance(error, TimeoutError):
            message = f"no plan came in {DEADLINE:g} s, and session {connection.id} may still run it: {left}"
            raise ServerError(message) from None
        raise
    finally:
        await connection.aclose()


async def explain(monitor: Monitor, found: Inspection, seen: Snapshot | None = None) -> None:
    """Run `explainable(found)`, which the user has confirmed for the server as `seen` shows it."""
    check_allowed(monitor, found.server)
    seen = seen or monitor.moment[found.server].now
    sql = explainable(found)
    if sql is None:
        raise UsageError("This statement cannot be explained.")
    try:
        found.take_plan(*await _run(monitor, seen, found.db, sql))
        found.explained, result = sql.removeprefix(EXPLAIN), "Done"
    except (ServerError, TimeoutError) as error:
        reason = _REASONS.get(getattr(error, "code", 0)) or remove_passwords(str(error))
        found.unavailable["plan"], result = Unavailable(reason or f"no plan came in {DEADLINE:g} s"), "Failed"
    # Marks go into recordings, which may be redacted.
    note(monitor, found.server, f"{result}: {one_line(normalize(sql), 200)}")


async def read_tables_again(monitor: Monitor, found: Inspection) -> None:
    """Forget the plan, which a change to a table has outdated."""
    found.explained = None
    async with reading(monitor, found.server) as connection:
        await read_tables(connection, found)
