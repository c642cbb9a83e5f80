"""Definitions of the few tables whose statements examine many rows now, for index advice.

information_schema hides a table from an account with no privilege on it, without an error. The columns are
therefore read first, and the other two queries are sent only if that showed something.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

from mysqltop.parsing.sql_summary import Table, tables_of
from mysqltop.readings import Frame, Reading, columns
from mysqltop.sources.memo import once_per_answer, remember
from mysqltop.sources.session_signals import long_running
from mysqltop.sources.source import Argument, Query, Source, safe

SEE_DEFINITIONS = "REFERENCES ON *.*"
MAX_TABLES = 8
MANY_ROWS = 1000
"""Examined by one call."""
MANY_ROWS_A_SECOND = 20_000
MANY_ROWS_ON_AVERAGE = 100
"""Read by the whole server, for each statement. Below either of these, a busy server is merely busy."""
EVERY = 15

_MAX_STATEMENTS = 20
_SYSTEM = frozenset({"mysql", "sys", "performance_schema", "information_schema"})
_DDL = ("Com_alter_table", "Com_create_index", "Com_drop_index", "Com_rename_table", "Com_analyze")
# Both lists are tested before a table is opened.
_WHERE = "WHERE table_schema IN ({schemas}) AND table_name IN ({names})"

COLUMNS = (
    "SELECT table_schema AS db, table_name AS name, column_name, data_type, collation_name AS collation,"
    " character_maximum_length AS characters, character_octet_length AS bytes, column_key,"
    " extra LIKE '% GENERATED%' AS is_generated"
    f" FROM information_schema.columns {_WHERE}"
    # A last row records what was asked for, so that a hidden table can be told from one not read yet.
    " UNION ALL SELECT NULL, {asked}, NULL, NULL, NULL, NULL, NULL, NULL, NULL"
)
INDEXES = tuple(
    "SELECT table_schema AS db, table_name AS name, index_name, non_unique, index_type,"
    " seq_in_index AS position, column_name, sub_part, collation AS direction, cardinality,"
    f" {visible} AS visible FROM information_schema.statistics {_WHERE}"
    for visible in ("is_visible = 'YES'", "ignored = 'NO'", "1")
)
"""For MySQL 8, for MariaDB 10.6, and for servers that cannot hide an index."""
SIZES = (
    "SELECT table_schema AS db, table_name AS name, engine, row_format, table_rows AS row_count,"
    f" data_length AS data_bytes, index_length AS index_bytes FROM information_schema.tables {_WHERE}"
)


def arguments_for(tables: Sequence[Table]) -> Mapping[str, Argument]:
    """Values for the placeholders of the three queries."""
    return {
        "schemas": sorted({table.db for table in tables if table.db}),
        "names": sorted({table.name for table in tables}),
        "asked": json.dumps(tables),
    }


@once_per_answer("definition_columns")
def asked_tables(frame: Frame) -> list[Table]:
    """The tables that the last reading looked for."""
    reading = frame.latest.get("definition_columns")
    rows = reading.rows if reading else ()
    listed = next((str(row[1]) for row in reversed(rows) if row[0] is None), "[]")
    return [Table(*pair) for pair in json.loads(listed)]


def _counters(reading: Reading) -> dict[tuple[Any, Any], tuple[int, int]]:
    totals: dict[tuple[Any, Any], tuple[int, int]] = {}
    names = ("db", "text", "calls", "rows_examined")
    rows: Any = map(itemgetter(*map(reading.columns.index, names)), reading.rows)
    for db, text, calls, examined in rows:
        before = totals.get((db, text), (0, 0))
        totals[db, text] = (before[0] + calls, before[1] + examined)
    return totals


def _examine_many(reading: Reading, previous: Reading | None) -> list[tuple[str | None, str]]:
    before, examined = _counters(previous) if previous else {}, Counter[tuple[Any, Any]]()
    for key, (calls, rows) in _counters(reading).items():
        then = before.get(key, (0, 0))
        then = then if then[0] <= calls else (0, 0)
        if key[1] and calls > then[0] and rows - then[1] >= MANY_ROWS * (calls - then[0]):
            examined[key] = rows - then[1]
    return [key for key, _ in examined.most_common(_MAX_STATEMENTS)]


def _costly(frame: Frame, source: str) -> list[tuple[str | None, str]]:
    """(schema, text) of the statements that examined many rows a call since the reading before."""
    if (reading := frame.latest.get(source)) is None:
        return []
    return remember(reading, "costly", lambda: _examine_many(reading, frame.previous.get(source)))


def _running(frame: Frame) -> Iterator[tuple[str | None, str]]:
    """(schema, text) of running statements: they count nowhere until they end, or never if prepared."""
    read = (frame.rate("Handler_read_rnd_next") or 0) + (frame.rate("Handler_read_next") or 0)
    scanning = read >= max(MANY_ROWS_A_SECOND, (frame.rate("Questions") or 0) * MANY_ROWS_ON_AVERAGE)
    if scanning or long_running(frame):
        running = [row for row in columns(frame, "sessions", "since", "db", "info") if row[2]]
        for _, db, text in sorted(running, key=lambda row: row[0] or 0)[:_MAX_STATEMENTS]:
            yield db, text


def _named_tables(frame: Frame) -> Iterator[Table]:
    for db, text in (*_costly(frame, "digests"), *_costly(frame, "prepared_statements"), *_running(frame)):
        for table in tables_of(text, db):
            # A prepared statement has no schema of its own, so those of the sessions are tried.
            schemas = [table.db] if table.db else sorted(set(filter(None, columns(frame, "sessions", "db"))))
            yield from (Table(each, table.name) for each in schemas if each.lower() not in _SYSTEM)


@once_per_answer("status", "sessions", "transactions", "digests", "prepared_statements")
def _wanted(frame: Frame) -> list[Table]:
    return list(islice(dict.fromkeys(_named_tables(frame)), MAX_TABLES))


def _tables_to_read(frame: Frame) -> Mapping[str, Argument]:
    """Choose the tables that are wanted now, then those of the last reading.

    A statement is not seen running at every tick.
    """
    return arguments_for(list(dict.fromkeys((*_wanted(frame), *asked_tables(frame))))[:MAX_TABLES])


def _is_needed(frame: Frame) -> bool:
    age = frame.age("definition_columns")
    return (age is not None and age < EVERY - 3) or bool(_wanted(frame))


def _is_outdated(frame: Frame) -> bool:
    return any(map(frame.rate, _DDL)) or not set(_wanted(frame)) <= set(asked_tables(frame))


def _visible_tables(frame: Frame) -> list[Table]:
    return [
        Table(*key) for key in dict.fromkeys(columns(frame, "definition_columns", "db", "name")) if key[0]
    ]


def _after_columns(name: str, statements: Sequence[str], about: str, order: int, kept: str) -> Source:
    """A source that is read whenever the columns were, and showed a table."""

    def is_behind(frame: Frame) -> bool:
        own = frame.latest.get(name)
        return own is None or own.clock < frame.latest["definition_columns"].clock

    def arguments(frame: Frame) -> Mapping[str, Argument]:
        return arguments_for(_visible_tables(frame))

    return Source(
        name,
        tuple(Query(sql, grants=(SEE_DEFINITIONS,), arguments=arguments) for sql in statements),
        about=about,
        every=EVERY * 2,
        when=lambda frame: bool((read := frame.latest.get("definition_columns")) and len(read.rows) > 1),
        trigger=is_behind,
        order=order,
        safe_columns=safe(f"db name {kept}"),
    )


SOURCES = (
    Source(
        "definition_columns",
        (Query(COLUMNS, grants=(SEE_DEFINITIONS,), arguments=_tables_to_read),),
        about=f"Columns of at most {MAX_TABLES} tables whose statements examine many rows",
        every=EVERY,
        when=_is_needed,
        trigger=_is_outdated,
        min_interval=2,
        order=80,
        safe_columns=safe("db name column_name data_type collation characters bytes column_key is_generated"),
    ),
    _after_columns(
        "definition_indexes",
        INDEXES,
        "Indexes of those tables",
        81,
        "index_name non_unique index_type position column_name sub_part direction cardinality visible",
    ),
    _after_columns(
        "definition_sizes",
        (SIZES,),
        "Sizes of those tables",
        82,
        "engine row_format row_count data_bytes index_bytes",
    ),
)
