"""The plan of a statement that is not ours. It is untrusted: even EXPLAIN can run its stored functions."""

import asyncio
from contextlib import suppress

from mysqltop.actions.inspection import Inspection, Record, read_tables, reading, records
from mysqltop.actions.run import check_allowed, note
from mysqltop.actions.statement import as_select
from mysqltop.advice.indexes.sampled import may_be_cut, server_traits
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.section import Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import SECRET, normalize, remove_passwords
from mysqltop.sampling import lane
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


async def _kill_our_own(monitor: Monitor, server: str, id: int) -> None:
    """A hint in the statement can lift the server's time limit, and hanging up does not stop it."""
    with suppress(ServerError, TimeoutError):
        async with asyncio.timeout(DEADLINE), monitor.connection(server) as connection:
            await connection.query(f"KILL {id}")


async def _run(monitor: Monitor, server: str, db: str | None, sql: str) -> tuple[list[Record], list[str]]:
    """The plan's rows, and the warnings that say why an index cannot be used."""
    # Never a borrowed connection: a stored function can leave anything behind in its session.
    connection = await monitor.route(server).connect(lane.FIRST_CONNECT_TIMEOUT)
    try:
        async with asyncio.timeout(DEADLINE):
            await connection.query(lane.session_settings(monitor.interval))
            await connection.query("SET SESSION sql_mode = DEFAULT, time_zone = DEFAULT")
            await connection.query(lane.READ_ONLY)
            if db:
                await connection.query(f"USE {sql_name(db)}")
            await connection.query("START TRANSACTION READ ONLY")
            rows = await records(connection, sql)
            warnings = await records(connection, "SHOW WARNINGS")
            return rows, [each["message"] for each in warnings if each["code"] in _INDEX_NOT_USABLE]
    except (TimeoutError, asyncio.CancelledError):
        await _kill_our_own(monitor, server, connection.id)
        raise
    finally:
        await connection.aclose()


async def explain(monitor: Monitor, found: Inspection) -> None:
    """Run `explainable(found)`, which the user has confirmed."""
    check_allowed(monitor, found.server)
    sql = explainable(found)
    if sql is None:
        raise UsageError("This statement cannot be explained.")
    try:
        found.take_plan(*await _run(monitor, found.server, found.db, sql))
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
