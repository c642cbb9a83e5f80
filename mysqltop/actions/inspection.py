"""A close look at one session or statement: what is found, and the reading that all its parts share."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from mysqltop.actions.plan import Step, TableFacts, plan_tree
from mysqltop.actions.statement import TableName, outline
from mysqltop.connect.connection import Connection
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import remove_passwords
from mysqltop.sampling import clock, lane
from mysqltop.text import sql_name, sql_string

DEADLINE = 20.0
MAX_TABLES = 8

Record = dict[str, Any]


@dataclass
class Inspection:
    """All its text is free of passwords. `unavailable` says, by field, why a part is empty or incomplete."""

    server: str
    statement: str | None
    db: str | None
    session: Session | None = None
    """None for the sample of a digest."""
    wall: float = field(default_factory=clock.wall)
    moved_on: bool = False
    """The session no longer ran what the screen showed."""
    plan: Sequence[Step] = ()
    explained: str | None = None
    """The SELECT that the plan is of, unless the plan is the session's own."""
    tables: Sequence[TableFacts] = ()
    earlier: Sequence[Record] = ()
    locks: Sequence[Record] = ()
    memory: Sequence[Record] = ()
    client: Sequence[Record] = ()
    unavailable: dict[str, Unavailable] = field(default_factory=dict)

    def take_plan(self, rows: Sequence[Record]) -> None:
        self.plan = plan_tree(rows, outline(self.statement or "", self.db), self.tables)
        self.unavailable.pop("plan", None)


async def records(connection: Connection, sql: str) -> list[Record]:
    columns, rows = await connection.query(sql)
    return [
        {
            name: remove_passwords(value) if isinstance(value, str) else value
            for name, value in zip(columns, row, strict=True)
        }
        for row in rows
    ]


def refusal(connection: Connection, error: ServerError) -> str:
    """A refused read costs its own part. A lost connection costs the rest too."""
    if connection.closed:
        raise error
    return remove_passwords(str(error))


@asynccontextmanager
async def reading(monitor: Monitor, server: str) -> AsyncIterator[Connection]:
    """A connection with the limits of sampling: read-only, and never long in a lock queue."""
    try:
        async with asyncio.timeout(DEADLINE), monitor.connection(server) as connection:
            for setting in (lane.session_settings(monitor.interval), lane.READ_ONLY):
                with suppress(ServerError):
                    await connection.query(setting)
            yield connection
    except TimeoutError:
        raise UsageError(f"{server} did not answer in {DEADLINE:g} s.") from None


async def _table(connection: Connection, db: str, name: str) -> TableFacts | None:
    where = f"WHERE table_schema = {sql_string(db)} AND table_name = {sql_string(name)}"
    sizes = await records(
        connection,
        f"SELECT engine, table_rows, data_length, index_length FROM information_schema.tables {where}",
    )
    if not sizes:
        return None
    columns = await records(connection, f"SELECT column_name FROM information_schema.columns {where}")
    indexes: dict[str, list[str | None]] = {}
    definition = error = None
    try:
        for part in await records(
            connection,
            f"SELECT index_name, column_name FROM information_schema.statistics {where}"
            " ORDER BY seq_in_index",
        ):
            indexes.setdefault(part["index_name"], []).append(part["column_name"])
        (created,) = await records(connection, f"SHOW CREATE TABLE {sql_name(db, name)}")
        definition = list(created.values())[1]
    except ServerError as refused:
        error = refusal(connection, refused)
    engine, rows, data_bytes, index_bytes = sizes[0].values()
    # A view has its tables' indexes, which cannot be told from here.
    known = engine is not None and (bool(indexes) or error is None)
    names = frozenset(column["column_name"].lower() for column in columns)
    return TableFacts(
        TableName(db, name),
        engine,
        rows,
        data_bytes,
        index_bytes,
        names,
        indexes if known else None,
        definition,
        error,
    )


async def read_tables(connection: Connection, found: Inspection) -> None:
    named = outline(found.statement or "", found.db).tables.values()
    names = list(dict.fromkeys(table for same_alias in named for table in same_alias))
    tables, unseen = [], []
    for name in names[:MAX_TABLES]:
        try:
            table = await _table(connection, name.db, name.name) if name.db else None
        except ServerError as error:
            table = TableFacts(name, error=refusal(connection, error))
        tables += [table] if table else []
        unseen += [] if table else [str(name)]
    found.tables = tables
    if unseen:
        reason = f"{', '.join(unseen)}: temporary, a part of the statement, or hidden from this account"
        found.unavailable["tables"] = Unavailable(reason, "REFERENCES ON *.* shows definitions and no data")
    elif len(names) > MAX_TABLES:
        found.unavailable["tables"] = Unavailable(f"only the first {MAX_TABLES} of {len(names)} were read")
