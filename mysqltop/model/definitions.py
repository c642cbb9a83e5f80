"""Table definitions: columns, indexes and size, from information_schema's rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from mysqltop.model.section import Section, source_unavailable
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.parsing.sql_summary import Table
from mysqltop.sources.definitions import SOURCES, asked_tables
from mysqltop.sources.memo import remember

Record = Mapping[str, Any]


class Column(Struct, frozen=True):
    name: str
    type: str
    """Without a length or a list of values: varchar, enum."""
    collation: str | None = None
    characters: int | None = None
    bytes: int | None = None
    """These three are None unless it is a string."""
    generated: bool = False


class KeyPart(Struct, frozen=True):
    column: str | None
    """In lower case. None for an expression."""
    prefix: int | None = None
    descending: bool = False
    cardinality: int | None = None
    """The estimated number of distinct values of this part and those before it."""


class Index(Struct, frozen=True):
    name: str
    parts: tuple[KeyPart, ...]
    unique: bool = False
    visible: bool = True
    type: str = "BTREE"

    @property
    def columns(self) -> tuple[str | None, ...]:
        return tuple(part.column for part in self.parts)


class TableDefinition(Struct, frozen=True, cache_hash=True, dict=True):
    db: str
    name: str
    columns: tuple[Column, ...]
    indexes: tuple[Index, ...] = ()
    engine: str | None = None
    """None for a view."""
    row_format: str | None = None
    rows: int | None = None
    data_bytes: int | None = None
    index_bytes: int | None = None
    complete: bool = True
    """False if an index or the size is known to be missing, as under a lock or a grant on some columns."""

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.columns}

    def column(self, name: str) -> Column | None:
        return self._columns_by_name.get(name.lower())

    @property
    def primary_key(self) -> Index | None:
        return next((index for index in self.indexes if index.name == "PRIMARY"), None)


def _grouped(records: Iterable[Record], *names: str) -> dict[tuple[Any, ...], list[Record]]:
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record[name] for name in names), []).append(record)
    return groups


def _column(row: Record) -> Column:
    return Column(
        row["column_name"],
        row["data_type"].lower(),
        row["collation"],
        row["characters"],
        row["bytes"],
        bool(row["is_generated"]),
    )


def _index(rows: list[Record]) -> Index:
    parts = (
        KeyPart(
            row["column_name"] and row["column_name"].lower(),
            row["sub_part"],
            row["direction"] == "D",
            row["cardinality"],
        )
        for row in sorted(rows, key=lambda row: row["position"])
    )
    first = rows[0]
    unique = not int(first["non_unique"])
    return Index(first["index_name"], tuple(parts), unique, bool(first["visible"]), first["index_type"])


def build_definitions(
    columns: Iterable[Record], indexes: Iterable[Record], sizes: Iterable[Record]
) -> tuple[TableDefinition, ...]:
    """Join the answers to the three queries of `sources.definitions`."""
    key_parts, size_of = _grouped(indexes, "db", "name"), _grouped(sizes, "db", "name")
    definitions = []
    for (db, name), rows in _grouped((row for row in columns if row["db"]), "db", "name").items():
        own = tuple(map(_index, _grouped(key_parts.get((db, name), ()), "index_name").values()))
        indexed = {column for index in own for column in index.columns}
        marked = {row["column_name"].lower() for row in rows if row["column_key"]}
        size = size_of.get((db, name), [{}])[0]
        definitions.append(
            TableDefinition(
                db,
                name,
                tuple(map(_column, rows)),
                own,
                size.get("engine"),
                size.get("row_format"),
                size.get("row_count"),
                size.get("data_bytes"),
                size.get("index_bytes"),
                complete=bool(size) and marked <= indexed,
            )
        )
    return tuple(definitions)


def find_definition(
    definitions: Iterable[TableDefinition], db: str | None, name: str
) -> TableDefinition | None:
    """The one table of that name. Without an exact match, case is ignored, as lower_case_table_names does."""
    alike = [
        table
        for table in definitions
        if table.name.lower() == name.lower() and (db is None or table.db.lower() == db.lower())
    ]
    exact = [table for table in alike if table.name == name and db in (None, table.db)]
    return (exact or alike)[0] if len(exact or alike) == 1 else None


class Definitions(Section, frozen=True, kw_only=True):
    """Of the tables whose statements examine many rows. Empty on a healthy server."""

    tables: Sequence[TableDefinition] = ()
    hidden: Sequence[Table] = ()
    """Asked for and not shown: the account has no privilege on them, or they are temporary."""


@topic("definitions", sources=SOURCES, export={}, doctor=False)
def read_definitions(snapshot: BaseSnapshot) -> Definitions:
    frame = snapshot.frame
    failed = next((source.name for source in SOURCES if source.name in frame.failures), None)
    if failed or SOURCES[0].name not in frame.latest:
        return Definitions(missing=source_unavailable(frame, failed) if failed else None)
    # The rows are joined once, and kept on the reading that came last.
    readings = [frame.latest[source.name] for source in SOURCES if source.name in frame.latest]
    tables = remember(
        max(readings, key=lambda reading: reading.clock),
        "definitions",
        lambda: build_definitions(*(frame.records(source.name) for source in SOURCES)),
    )
    hidden = [table for table in asked_tables(frame) if find_definition(tables, *table) is None]
    return Definitions(age=frame.age(SOURCES[0].name) or 0.0, tables=tables, hidden=hidden)
