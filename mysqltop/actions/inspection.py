"""A close look at one session or statement: what is found, and the reading that all its parts share."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from mysqltop.actions.plan import Step, plan_row, plan_tree
from mysqltop.actions.statement import outline
from mysqltop.advice.indexes.advice import IndexAdvice, ServerTraits, cannot_tell
from mysqltop.advice.indexes.adviser import Case, advise
from mysqltop.connect.connection import Connection
from mysqltop.connect.settings import READ_ONLY, sampling_settings
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.definitions import TableDefinition, build_definitions, find_definition
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_summary import Table
from mysqltop.parsing.sql_text import remove_passwords
from mysqltop.sampling import clock
from mysqltop.sources import definitions
from mysqltop.text import sql_name, sql_string

DEADLINE = 20.0
MAX_TABLES = 8
_NO_SUCH_COLUMN = 1054

Record = dict[str, Any]


@dataclass(frozen=True)
class TableFacts:
    name: Table
    parsed: TableDefinition | None = None
    definition: str | None = None
    """SHOW CREATE TABLE's."""
    error: str | None = None

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.parsed.columns] if self.parsed else []

    @property
    def data_bytes(self) -> int | None:
        return self.parsed.data_bytes if self.parsed else None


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
    traits: ServerTraits = field(default_factory=ServerTraits)
    cut: bool = False
    """The statement's text may be only its beginning."""
    advice: IndexAdvice | None = None

    def take_plan(self, rows: Sequence[Record], warnings: Sequence[str] = ()) -> None:
        """Keep a plan, or none, and advise on indexes with what is now known."""
        tables = tuple(table.parsed for table in self.tables if table.parsed)
        if tables:
            plan = tuple(map(plan_row, rows))
            case = Case(self.statement or "", self.db, tables, self.traits, self.cut, plan, tuple(warnings))
            self.advice = advise(case)
        elif hidden := self.unavailable.get("tables"):
            self.advice = cannot_tell(hidden.reason, hidden.remedy)
        reasons = self.advice.reasons if self.advice else ()
        self.plan = plan_tree(rows, outline(self.statement or "", self.db), reasons)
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
    """Return why one read was refused, or raise if the connection went with it."""
    if connection.closed:
        raise error
    return remove_passwords(str(error))


@asynccontextmanager
async def reading(monitor: Monitor, server: str) -> AsyncIterator[Connection]:
    """A connection with the limits of sampling: read-only, and never long in a lock queue."""
    try:
        async with asyncio.timeout(DEADLINE), monitor.connection(server) as connection:
            for setting in (sampling_settings(monitor.interval), READ_ONLY):
                with suppress(ServerError):
                    await connection.query(setting)
            yield connection
    except TimeoutError:
        raise UsageError(f"{server} did not answer in {DEADLINE:g} s.") from None


async def _first_answer(connection: Connection, alternatives: Sequence[str], table: Table) -> list[Record]:
    names = {"schemas": sql_string(table.db or ""), "names": sql_string(table.name), "asked": "NULL"}
    for sql in alternatives[:-1]:
        try:
            return await records(connection, sql.format_map(names))
        except ServerError as error:
            if error.code != _NO_SUCH_COLUMN:
                raise
    return await records(connection, alternatives[-1].format_map(names))


async def _table(connection: Connection, db: str, name: str) -> TableFacts | None:
    table = Table(db, name)
    columns = await _first_answer(connection, [definitions.COLUMNS], table)
    indexes: list[Record] = []
    sizes: list[Record] = []
    definition = error = None
    try:
        indexes = await _first_answer(connection, definitions.INDEXES, table)
        sizes = await _first_answer(connection, [definitions.SIZES], table)
        if sizes:
            (created,) = await records(connection, f"SHOW CREATE TABLE {sql_name(db, name)}")
            definition = list(created.values())[1]
    except ServerError as refused:
        error = refusal(connection, refused)
    parsed = find_definition(build_definitions(columns, indexes, sizes), db, name)
    return TableFacts(table, parsed, definition, error) if parsed else None


async def read_tables(connection: Connection, found: Inspection) -> None:
    """Read the definitions of the statement's tables, and advise from them alone."""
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
    found.take_plan(())
