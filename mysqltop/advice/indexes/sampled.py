"""Index advice from what was sampled, for findings."""

from mysqltop.advice.indexes.advice import IndexAdvice, ServerTraits, cannot_tell
from mysqltop.model.definitions import find_definition, read_definitions
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.sql_summary import Table, tables_of
from mysqltop.sources.definitions import SEE_DEFINITIONS
from mysqltop.text import sql_string

SAMPLED_BYTES = 1024


def server_traits(snapshot: Snapshot) -> ServerTraits:
    server = snapshot.server
    replica = server.read_only or bool(snapshot.replication.channels)
    return ServerTraits(
        server.flavor == "mariadb", server.release, replica, snapshot.cluster.kind == "galera"
    )


def may_be_cut(statement: str, seen: Snapshot) -> bool:
    """Whether sampled text is as long as the server lets it be."""
    limit = min(seen.frame.setting("performance_schema_max_sql_text_length") or SAMPLED_BYTES, SAMPLED_BYTES)
    # The cut falls before a whole character.
    return len(statement.encode(errors="replace")) > limit - 4 or statement.endswith("...")


def _why_unknown(snapshot: Snapshot, table: Table) -> IndexAdvice:
    definitions = read_definitions(snapshot)
    if missing := definitions.missing:
        return cannot_tell(f"the definition of {table} could not be read: {missing.reason}", sql=missing.sql)
    alike = sum(table.matches(Table(each.db, each.name)) for each in definitions.tables)
    if alike > 1:
        return cannot_tell(f"several schemas have a table {table.name}")
    if alike or not any(map(table.matches, definitions.hidden)):
        return cannot_tell(f"the definition of {table} has not been read")
    user, _, host = next((row["account"] for row in snapshot.frame.records("identity")), "@").rpartition("@")
    grant = f"GRANT {SEE_DEFINITIONS} TO {sql_string(user)}@{sql_string(host)}"
    return cannot_tell(f"{table} is hidden from this account, or is temporary", sql=grant)


def advise_index(
    snapshot: Snapshot, statement: str, schema: str | None, rows_examined: float | None = None
) -> IndexAdvice:
    """Which index a statement needs, why an existing one is not used, or that this cannot be told.

    `statement` is a sample, a digest's text or a prepared statement's, as it was sampled. `rows_examined`,
    for one call, lets it notice that an index which fits is not used. Definitions are sampled only for the
    tables of statements that examine many rows. The answer is cached, so ask at every sample.
    """
    # A healthy server never needs it, and it would slow every start.
    from mysqltop.advice.indexes.adviser import Case, advise

    definitions = read_definitions(snapshot).tables
    named = tables_of(statement, schema)
    found = {table: find_definition(definitions, *table) for table in named}
    tables = tuple(table for table in found.values() if table)
    cut = may_be_cut(statement, snapshot)
    if not named:
        return cannot_tell("the statement is cut short before its tables" if cut else "it names no table")
    unknown = next((table for table, definition in found.items() if definition is None), None)
    if unknown and not tables:
        return _why_unknown(snapshot, unknown)
    # A power of two changes seldom, so the cached answer is found.
    examined = None if rows_examined is None else 1 << max(int(rows_examined).bit_length() - 1, 0)
    advice = advise(Case(statement, schema, tables, server_traits(snapshot), cut, rows_examined=examined))
    # A name without a definition may be that of a common table expression, which only parsing tells.
    if unknown and advice.missing and advice.missing.reason.startswith("the definition of"):
        return _why_unknown(snapshot, unknown)
    return advice
