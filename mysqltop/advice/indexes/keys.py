"""What an index on a table can be: its limits of length, its implicit columns, and its name."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from mysqltop.advice.indexes.blocks import STRINGS
from mysqltop.model.definitions import Index, KeyPart, TableDefinition

ENGINES = frozenset({"InnoDB", "MyISAM", "Aria", "ROCKSDB"})
"""Those whose indexes are known to be sorted."""

_PREFIX = 64
_MAX_PARTS = 6
_MAX_INDEXES = 64
_MAX_NAME = 64
_WIDEST_OTHER_TYPE = 32
_NOT_INDEXABLE = ("json", "geom", "point", "linestring", "polygon", "multi", "vector")


def key_parts(table: TableDefinition, index: Index) -> tuple[KeyPart, ...]:
    """Its parts, and those of the primary key, which InnoDB puts at the end of every index."""
    primary = table.primary_key if table.engine == "InnoDB" else None
    implied = (part for part in (primary.parts if primary else ()) if part.column not in index.columns)
    return (*index.parts, *(replace(part, cardinality=None) for part in implied))


def begins_with(parts: Sequence[KeyPart], beginning: Sequence[KeyPart]) -> bool:
    def shape(some: Sequence[KeyPart]) -> list[tuple[str | None, bool]]:
        return [(part.column, part.descending != some[0].descending) for part in some]

    return shape(parts[: len(beginning)]) == shape(beginning)


def fitted(table: TableDefinition, parts: Sequence[KeyPart]) -> Index | None:
    """A nameless index on as many of these parts as the table allows. None if it has one like it."""
    modern = table.engine == "InnoDB" and table.row_format in ("Dynamic", "Compressed")
    room = 3072 if table.engine == "InnoDB" else 1000
    kept = []
    for part in parts[:_MAX_PARTS]:
        column = table.column(part.column or "")
        if column is None or column.type.startswith(_NOT_INDEXABLE):
            break
        length = (column.bytes or 0) if column.type in STRINGS else _WIDEST_OTHER_TYPE
        if column.type.endswith(("text", "blob")) or length > min(room, 3072 if modern else 767):
            part, length = replace(part, prefix=min(_PREFIX, column.characters or _PREFIX)), _PREFIX * 4
        if (room := room - length) < 0:
            break
        kept.append(part)
    existing = (key_parts(table, index) for index in table.indexes if index.type == "BTREE")
    if not kept or any(begins_with(index, kept) for index in existing):
        return None
    if table.engine not in ENGINES or len(table.indexes) >= _MAX_INDEXES:
        return None
    shortest = next(
        kept[:length]
        for length in range(1, len(kept) + 1)
        if begins_with(key_parts(table, Index("", tuple(kept[:length]))), kept)
    )
    # Beside (a, b), an index on (a) looks like a duplicate: (a, id) says what it is for.
    misleading = any(begins_with(index.parts, shortest) for index in table.indexes)
    return Index("", tuple(kept if misleading else shortest))


def free_name(table: TableDefinition, index: Index, taken: Collection[str]) -> str:
    used = {name.lower() for name in (*taken, *(each.name for each in table.indexes))}
    stem = "_".join(("idx", *map(str, index.columns)))[: _MAX_NAME - 4].rstrip()
    return next(name for n in range(1, 1000) if (name := stem + f"_{n}" * (n > 1)) not in used)
