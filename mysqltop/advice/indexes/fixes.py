"""The statements that the adviser proposes, each with what it costs and how to undo it."""

from mysqltop import units
from mysqltop.advice.finding import Fix
from mysqltop.advice.indexes.advice import ServerTraits
from mysqltop.advice.indexes.blocks import STRINGS
from mysqltop.advice.indexes.keys import begins_with, key_parts
from mysqltop.advice.indexes.optimizer import stale_figure
from mysqltop.model.definitions import Index, KeyPart, TableDefinition
from mysqltop.text import sql_name

MAX_BYTES_BY_KEY = 100 * 2**20
"""A larger table may take longer to index than an action waits for its answer."""

_ENTRY_OVERHEAD = 10
_USUAL_STRING = 32
_WIDTHS = {"tinyint": 1, "enum": 1, "smallint": 2, "date": 3, "mediumint": 3, "int": 4, "timestamp": 4}
_ON_A_REPLICA = "This is a replica: run it on the source."


def column_names(table: TableDefinition, index: Index) -> tuple[str, ...]:
    """Return the index's column names, as the table spells them."""
    return tuple(column.name for part in index.parts if (column := table.column(part.column or "")))


def _width(table: TableDefinition, part: KeyPart) -> int:
    column = table.column(part.column or "")
    if column and column.type in STRINGS:
        return min(column.characters or _USUAL_STRING, _USUAL_STRING)
    return _WIDTHS.get(column.type if column else "", 8)


def _cost(table: TableDefinition, index: Index, server: ServerTraits) -> str:
    entry = _ENTRY_OVERHEAD + sum(_width(table, part) for part in key_parts(table, index))
    if server.galera:
        blocking = "Galera stops all writes in the cluster until it is built."
    elif table.engine == "InnoDB":
        blocking = "Writes go on, but it waits for open transactions on the table, and others wait behind it."
    else:
        blocking = f"{table.engine} blocks writes to the table until it is built."
    replaced = [
        each.name
        for each in table.indexes
        if not each.unique and each.type == "BTREE" and begins_with(index.parts, each.parts)
    ]
    sentences = (
        _ON_A_REPLICA * server.replica,
        f"It reads about {units.count(table.rows)} rows ({units.size(table.data_bytes)}), takes roughly "
        f"{units.size(entry * (table.rows or 0))} of disk, and slows each write a little.",
        blocking,
        "Replicas lag while they build it." * ((table.data_bytes or 0) > MAX_BYTES_BY_KEY),
        f"It makes {' and '.join(replaced)} redundant." * bool(replaced),
    )
    return " ".join(filter(None, sentences))


def add_index(
    table: TableDefinition, index: Index, server: ServerTraits, *, then: bool, planned: bool
) -> Fix:
    """A key runs it only if a plan showed the need and it is quickly built. `then` makes it a next step."""
    names = column_names(table, index)
    parts = ", ".join(
        sql_name(name) + (f"({part.prefix})" if part.prefix else "") + " DESC" * part.descending
        for name, part in zip(names, index.parts, strict=True)
    )
    alter = f"ALTER TABLE {sql_name(table.db, table.name)}"
    # With these the server refuses, rather than copy the table or block its writers.
    online = ", ALGORITHM=INPLACE, LOCK=NONE" * (table.engine == "InnoDB")
    quick = online and 0 < (table.data_bytes or 0) <= MAX_BYTES_BY_KEY and not stale_figure(table)
    return Fix(
        f"{'Then add' if then else 'Add'} an index on {table.name} ({', '.join(names)}).",
        f"{alter} ADD INDEX {sql_name(index.name)} ({parts}){online}",
        _cost(table, index, server),
        f"{alter} DROP INDEX {sql_name(index.name)}",
        manual=not (planned and quick) or server.replica or server.galera,
    )


def make_visible(table: TableDefinition, index: Index, server: ServerTraits, *, then: bool) -> Fix:
    alter = f"ALTER TABLE {sql_name(table.db, table.name)} ALTER INDEX {sql_name(index.name)}"
    shown, hidden = ("NOT IGNORED", "IGNORED") if server.mariadb else ("VISIBLE", "INVISIBLE")
    risk = "Nothing is built, but other statements' plans may change, and someone hid it on purpose."
    return Fix(
        f"{'Then let' if then else 'Let'} the optimizer use index {index.name} of {table.name}.",
        f"{alter} {shown}",
        f"{_ON_A_REPLICA} {risk}" if server.replica else risk,
        f"{alter} {hidden}",
        manual=server.replica,
    )


def analyze(table: TableDefinition, server: ServerTraits) -> Fix:
    flushes = not server.since((8, 0, 24), (10, 5, 4))
    risk = "Other statements' plans may change."
    risk += " New statements on the table wait until those that run now have ended." * flushes
    # LOCAL keeps it out of a replica's binary log, where it would be an errant transaction.
    sql = f"ANALYZE {'LOCAL ' * server.replica}TABLE {sql_name(table.db, table.name)}"
    return Fix(f"Renew the statistics of {table.name}.", sql, risk, manual=flushes)
