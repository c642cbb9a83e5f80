"""The sizes of tables, and indexes that are unused or that another one covers. Read on request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from mysqltop.capabilities import MAX_DEFINITIONS
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Panel, topic
from mysqltop.readings import Frame
from mysqltop.text import sql_name

NOT_ASKED = Unavailable("read only on request, since the server opens each table to answer")
_PARTIAL = Unavailable(f"only {MAX_DEFINITIONS:,} tables were looked at, the most written first")


class TableSize(Struct, frozen=True, gc=False):
    name: str
    engine: str | None
    rows: int | None
    data_bytes: int | None
    index_bytes: int | None
    free_bytes: int | None

    @property
    def bytes(self) -> int:
        return (self.data_bytes or 0) + (self.index_bytes or 0)


class SpareIndex(Struct, frozen=True, gc=False):
    table: str
    name: str
    columns: str
    covered_by: str | None
    """An index that does all that this one does."""
    unused: bool
    drop: str


class Tables(Section, frozen=True, kw_only=True):
    sizes: Sequence[TableSize] = ()
    """Largest first."""
    spare_indexes: Sequence[SpareIndex] = ()


class _Part(NamedTuple):
    column: str | None
    """None for an expression."""
    prefix: int | None
    direction: str | None


class _Index(NamedTuple):
    name: str
    unique: bool
    type: str
    parts: list[_Part]

    @property
    def columns(self) -> str:
        return ", ".join(
            (part.column or "expression") + (f"({part.prefix})" if part.prefix else "") for part in self.parts
        )


def _covers(other: _Index, index: _Index) -> bool:
    if index.name in ("PRIMARY", other.name) or other.type != index.type:
        return False
    if any(part.column is None for part in index.parts):
        return False
    if other.parts == index.parts:
        # Of twins, exactly one is kept.
        return (other.name == "PRIMARY", other.unique, index.name) > (False, index.unique, other.name)
    return index.type == "BTREE" and not index.unique and other.parts[: len(index.parts)] == index.parts


def _best_cover(index: _Index, others: Sequence[_Index]) -> _Index | None:
    """Pick an index that makes this one redundant and is not redundant itself."""
    kept = (
        each for each in others if _covers(each, index) and not any(_covers(other, each) for other in others)
    )
    return next(kept, None)


def _indexes(frame: Frame) -> dict[tuple[str, str], dict[str, _Index]]:
    found: dict[tuple[str, str], dict[str, _Index]] = defaultdict(dict)
    names = ("db", "name", "index_name", "position", "non_unique", "index_type")
    rows = select(frame, "index_columns", *names, "column_name", "sub_part", "direction")
    for db, table, name, _, non_unique, type, *part in sorted(rows, key=lambda row: row[:4]):
        index = found[db, table].setdefault(name, _Index(name, not int(non_unique), type, []))
        index.parts.append(_Part(*part))
    return found


def _spare_indexes(frame: Frame) -> Iterator[SpareIndex]:
    uses = {row[:3]: row[3] for row in select(frame, "index_use", "db", "name", "index_name", "uses")}
    # Where nothing was counted for a table, it was idle or is not instrumented, and proves nothing.
    in_use = {key[:2] for key, count in uses.items() if count}
    hidden: set[Any] = set(select(frame, "hidden_indexes", "db", "name", "index_name"))
    for table, indexes in _indexes(frame).items():
        usable = [index for index in indexes.values() if (*table, index.name) not in hidden]
        covers = {name: _best_cover(index, usable) for name, index in indexes.items()}
        # It takes over the work of those that it covers, so dropping the whole list stays safe.
        needed = {cover.name for name, cover in covers.items() if cover and uses.get((*table, name)) != 0}
        for index in indexes.values():
            cover = covers[index.name]
            counted = table in in_use and index.type == "BTREE" and index.name not in needed
            unused = counted and not index.unique and uses.get((*table, index.name)) == 0
            if cover or unused:
                yield SpareIndex(
                    ".".join(table),
                    index.name,
                    index.columns,
                    cover and f"{cover.name} ({cover.columns})",
                    unused,
                    f"ALTER TABLE {sql_name(*table)} DROP INDEX {sql_name(index.name)}",
                )


@topic(
    "tables",
    export={"table_sizes": "sizes", "spare_indexes": "spare_indexes"},
    panel=Panel(
        "tables", "Tables", "b", "Sizes, unused and redundant indexes", ("sizes", "indexes", "checks")
    ),
    doctor=False,
)
def read_tables(snapshot: Snapshot) -> Tables:
    frame = snapshot.frame
    failed = {
        name: missing
        for name in ("schema_listed", "schema_tables", "table_sizes", "index_columns", "index_use")
        if name in frame.failures and (missing := source_unavailable(frame, name))
    }
    if "table_sizes" not in frame.latest or "schema_tables" not in frame.latest:
        return Tables(missing=next(iter(failed.values()), NOT_ASKED))
    figures = ("engine", "row_count", "data_bytes", "index_bytes", "free_bytes")
    sizes = [
        TableSize(f"{row[0]}.{row[1]}", *row[2:])
        for row in select(frame, "table_sizes", "db", "name", *figures)
    ]
    if len(select(frame, "schema_listed", "db", "name")) > MAX_DEFINITIONS:
        failed["sizes"] = _PARTIAL
    if off := instrumentation_unavailable(frame):
        failed["unused_indexes"] = off
    return Tables(
        unavailable=failed,
        age=frame.age("table_sizes") or 0.0,
        sizes=sorted(sizes, key=lambda table: (-table.bytes, table.name)),
        spare_indexes=sorted(_spare_indexes(frame), key=lambda index: not index.covered_by),
    )
