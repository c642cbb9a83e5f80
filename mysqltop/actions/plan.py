"""EXPLAIN's rows in the order of the join, with plain words beside the server's. Nothing here does I/O.

It reads the tabular format: only that is alike on every server, and given for another session's UPDATE.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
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


def _step(row: Record, text: Outline, reasons: Sequence[Reason]) -> Step:
    table, planned = row["table"] or "", plan_row(row)
    named = text.tables.get(planned.alias, [])
    aliased = len(named) == 1 and named[0].name.lower() != planned.alias
    return Step(
        1,
        f"{named[0].name} {table}" if aliased else table,
        " by ".join(filter(None, (_ACCESS.get(row["type"], row["type"]), row["key"]))),
        is_scanned(planned) and not table.startswith("<"),
        tuple(reason.text for reason in reasons if reason.alias == planned.alias),
        row,
    )


def plan_tree(rows: Sequence[Record], text: Outline, reasons: Sequence[Reason]) -> list[Step]:
    """Each SELECT's heading, and under it its tables in the order of the join."""
    steps = []
    for (_, kind), members in groupby(rows, itemgetter("id", "select_type")):
        again = str(kind).startswith(("DEPENDENT", "UNCACHEABLE"))
        steps.append(Step(0, kind or "SIMPLE", warnings=("runs again for each outer row",) if again else ()))
        steps += (_step(row, text, reasons) for row in members)
    return steps
