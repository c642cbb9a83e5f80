"""EXPLAIN's rows in the order of the join, with plain words beside the server's. Nothing here does I/O.

It reads the tabular format: only that is alike on every server, and given for another session's UPDATE.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mysqltop.actions.statement import Outline
from mysqltop.advice.indexes.advice import PlanRow, Reason
from mysqltop.advice.indexes.unused import is_scanned
from mysqltop.readings import number

Record = Mapping[str, Any]

_ACCESS = {
    "ALL": "full scan",
    "index": "index scan",
    "range": "range",
    "ref": "lookup",
    "ref_or_null": "lookup",
    "eq_ref": "one row",
    "const": "one row",
    "system": "one row",
    "index_merge": "merge",
    "fulltext": "text search",
    "unique_subquery": "one row",
    "index_subquery": "lookup",
}
_EXTRAS = {
    "Using temporary": "builds a temporary table",
    "Using filesort": "sorts the rows",
    "Using index": "reads the index alone",
    "Using index condition": "filters within the index",
    "Using join buffer": "joins without an index",
    "Range checked for each record": "chooses an index anew for each row",
}
_MADE_FROM = re.compile(r"<(?:derived|subquery)(\d+)>")


class Step(NamedTuple):
    """A row of EXPLAIN, or the heading of one SELECT's rows."""

    depth: int
    title: str
    access: str = ""
    """How it reads the table, in plain words, and by which index."""
    is_scan: bool = False
    warnings: tuple[str, ...] = ()
    row: Record = {}
    """EXPLAIN's own columns. A heading has none."""

    @property
    def how(self) -> str:
        return _ACCESS.get(self.row["type"], "")

    @property
    def extras(self) -> list[tuple[str, str | None]]:
        """Each item of Extra, with what it means."""
        items = filter(None, (self.row["extra"] or "").split("; "))
        return [(item, _EXTRAS.get(item.partition(" (")[0])) for item in items]


def plan_row(row: Record) -> PlanRow:
    # MariaDB adds the share that a filter keeps: "1000 (5%)".
    rows = number(str(row["rows"]).split()[0])
    return PlanRow((row["table"] or "").lower(), row["type"], row["key"], rows)


def _step(row: Record, depth: int, text: Outline, reasons: Sequence[Reason]) -> Step:
    table, planned = row["table"] or "", plan_row(row)
    named = text.tables.get(planned.alias, [])
    aliased = len(named) == 1 and named[0].name.lower() != planned.alias
    return Step(
        depth,
        f"{named[0].name} {table}" if aliased else table,
        " by ".join(filter(None, (_ACCESS.get(row["type"], row["type"]), row["key"]))),
        is_scanned(planned) and not table.startswith("<"),
        tuple(reason.text for reason in reasons if reason.alias == planned.alias),
        row,
    )


def plan_tree(rows: Sequence[Record], text: Outline, reasons: Sequence[Reason]) -> list[Step]:
    """In depth-first order: each SELECT with its tables in the order of the join."""
    blocks: dict[Any, list[Record]] = {}
    for row in rows:
        blocks.setdefault(row["id"], []).append(row)

    def block(id: Any, depth: int) -> Iterator[Step]:
        members = blocks.pop(id)
        kind = str(members[0]["select_type"] or "SIMPLE")
        again = ("runs again for each outer row",) if kind.startswith(("DEPENDENT", "UNCACHEABLE")) else ()
        yield Step(depth, kind, warnings=again)
        for row in members:
            yield _step(row, depth + 1, text, reasons)
            if (inner := _MADE_FROM.fullmatch(row["table"] or "")) and int(inner[1]) in blocks:
                yield from block(int(inner[1]), depth + 2)

    steps: list[Step] = []
    while blocks:
        steps += block(next(iter(blocks)), 1 if steps else 0)
    return steps
