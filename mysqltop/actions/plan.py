"""EXPLAIN's rows as a tree, with what a DBA would point at. Nothing here does I/O.

It reads the tabular format: only that is alike on every server, and given for another session's UPDATE.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mysqltop.actions.statement import ColumnUse, Outline, TableName
from mysqltop.readings import number

FEW_ROWS = 100
"""A scan of fewer is no fault."""

_ACCESS = {
    "ALL": "full scan",
    "index": "full scan of index",
    "range": "range of index",
    "ref": "lookup by",
    "ref_or_null": "lookup by",
    "eq_ref": "one row by",
    "const": "one row by",
    "system": "its only row",
    "index_merge": "merge of indexes",
    "fulltext": "full-text search by",
    "unique_subquery": "one row by",
    "index_subquery": "lookup by",
}
_EXTRAS = {
    "Using temporary": "uses a temporary table",
    "Using filesort": "sorts the rows",
    "Using join buffer": "joins through a buffer",
    "Range checked": "chooses an index anew for each row",
}
_MADE_FROM = re.compile(r"<(?:derived|subquery)(\d+)>")


@dataclass(frozen=True)
class TableFacts:
    name: TableName
    engine: str | None = None
    rows: int | None = None
    data_bytes: int | None = None
    index_bytes: int | None = None
    columns: frozenset[str] = frozenset()
    """In lower case."""
    indexes: Mapping[str, Sequence[str | None]] | None = None
    definition: str | None = None
    error: str | None = None


class Step(NamedTuple):
    depth: int
    title: str
    access: str = ""
    rows: float | None = None
    """Each time that the step runs."""
    is_scan: bool = False
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _uses(alias: str, table: TableFacts, text: Outline, tables: Sequence[TableFacts]) -> Iterator[ColumnUse]:
    """A bare name counts only where no other table of the statement has such a column."""
    elsewhere = {column for other in tables if other is not table for column in other.columns}
    for use in text.conditions:
        ours = use.alias == alias if use.alias else use.column not in elsewhere
        if ours and use.column in table.columns:
            yield use


def _why_scanned(row: Mapping[str, Any], text: Outline, tables: Sequence[TableFacts]) -> Iterator[str]:
    alias = str(row["table"]).lower()
    named = text.tables.get(alias, [])
    table = next((table for table in tables if [table.name] == named), None)
    if table is None or table.indexes is None:
        return
    leading = {str(columns[0]).lower(): name for name, columns in reversed(list(table.indexes.items()))}
    uses = list(dict.fromkeys(_uses(alias, table, text, tables)))
    for use in uses:
        if use.function and use.column in leading and leading[use.column] not in (row["possible_keys"] or ""):
            yield (
                f"{use.function}() around {use.column} keeps index {leading[use.column]} from being used:"
                " compare the bare column"
            )
    bare = dict.fromkeys(use.column for use in uses if not use.function and use.column not in leading)
    if bare and not row["possible_keys"] and "Using where" in (row["extra"] or ""):
        yield f"missing index: none begins with {' or '.join(bare)}"


def _step(row: Mapping[str, Any], depth: int, text: Outline, tables: Sequence[TableFacts]) -> Step:
    extra, table, type = row["extra"] or "", row["table"], row["type"]
    if not table or not type:
        return Step(depth, table or extra or "no table", extra if table else "")
    named = text.tables.get(table.lower(), [])
    title = (
        f"{named[0].name} {table}" if len(named) == 1 and named[0].name.lower() != table.lower() else table
    )
    access = " ".join(filter(None, (_ACCESS.get(type, type), row["key"])))
    access += f" = {row['ref']}" if row["ref"] and row["ref"] != "const" else ""
    # MariaDB adds the share that a filter keeps: "1000 (5%)".
    rows = number(str(row["rows"]).split()[0])
    is_scan = type in ("ALL", "index") and not table.startswith("<") and (rows is None or rows >= FEW_ROWS)
    notes = [note for sign, note in _EXTRAS.items() if sign in extra]
    notes += ["reads the index alone"] if "Using index" in extra.split("; ") else []
    warnings = tuple(_why_scanned(row, text, tables)) if is_scan else ()
    if is_scan and not warnings and row["possible_keys"] and not row["key"]:
        notes.append(f"passes over {row['possible_keys']}")
    return Step(depth, title, access, rows, is_scan, warnings, tuple(notes))


def plan_tree(rows: Sequence[Mapping[str, Any]], text: Outline, tables: Sequence[TableFacts]) -> list[Step]:
    """In depth-first order: each SELECT with its tables in the order of the join."""
    blocks: dict[Any, list[Mapping[str, Any]]] = {}
    for row in rows:
        blocks.setdefault(row["id"], []).append(row)

    def block(id: Any, depth: int) -> Iterator[Step]:
        members = blocks.pop(id)
        kind = str(members[0]["select_type"] or "select").lower()
        kind = "select" if kind in ("simple", "primary") else kind
        again = ("runs again for each outer row",) if kind.startswith(("dependent", "uncacheable")) else ()
        yield Step(depth, kind + (", joined in this order" if len(members) > 1 else ""), warnings=again)
        for row in members:
            yield _step(row, depth + 1, text, tables)
            if (inner := _MADE_FROM.fullmatch(row["table"] or "")) and int(inner[1]) in blocks:
                yield from block(int(inner[1]), depth + 2)

    steps: list[Step] = []
    while blocks:
        steps += block(next(iter(blocks)), 1 if steps else 0)
    return steps
