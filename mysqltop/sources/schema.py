"""Table definitions. They are read only on request, since the server opens each table to answer.

The first source picks a bounded number of tables by name alone, and the others ask about those.
"""

from collections.abc import Mapping

from mysqltop.capabilities import MAX_DEFINITIONS
from mysqltop.readings import Frame
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Argument, Query, Source, has_performance_schema

# Any privilege on a table shows its definition, and this one opens none of its data.
_SEE_DEFINITIONS = "REFERENCES ON *.*"
_SYSTEM = "('mysql', 'sys', 'performance_schema', 'information_schema')"
_LISTED = (
    "SELECT table_schema AS db, table_name AS name FROM information_schema.tables"
    f" WHERE table_schema NOT IN {_SYSTEM} LIMIT {MAX_DEFINITIONS + 1}"
)
_MAX_WRITTEN = (
    "SELECT object_schema AS db, object_name AS name FROM performance_schema.table_io_waits_summary_by_table"
    f" WHERE object_type = 'TABLE' AND count_write > 0 AND object_schema NOT IN {_SYSTEM}"
    f" ORDER BY count_write DESC LIMIT {MAX_DEFINITIONS + 1}"
)
# A condition on these two columns alone is tested before the table is opened.
# Without "= 1" MariaDB turns a list of 1,000 into a subquery, and then opens every table.
CHOSEN = "(CONCAT(table_schema, '.', table_name) IN ({tables})) = 1"
# On MariaDB create_options holds an engine's own options too, such as a Spider table's password.
_COMPRESSION = "IF(engine = 'InnoDB' AND LOWER(create_options) LIKE '%compress%', create_options, NULL)"


def _candidates(frame: Frame) -> list[str]:
    rows = (row for source in ("schema_written", "schema_listed") for row in frame.records(source))
    return list(dict.fromkeys(f"{row['db']}.{row['name']}" for row in rows))


def _chosen(frame: Frame) -> Mapping[str, Argument]:
    return {"tables": _candidates(frame)[:MAX_DEFINITIONS]}


def has_unread_tables(frame: Frame) -> bool:
    """Whether the server has more tables than were looked at."""
    return len(_candidates(frame)) > MAX_DEFINITIONS


_NAMES = frozenset({"db", "name"})

ON_REQUEST = (
    Source(
        "schema_written",
        (Query(_MAX_WRITTEN, grants=(PERFORMANCE_SCHEMA,), applies=has_performance_schema),),
        about="The tables that are written most",
        order=90,
        safe_columns=_NAMES,
    ),
    Source(
        "schema_listed",
        (Query(_LISTED, grants=(_SEE_DEFINITIONS,)),),
        about="Table names",
        order=91,
        safe_columns=_NAMES,
    ),
    Source(
        "schema_tables",
        (
            Query(
                "SELECT table_schema AS db, table_name AS name, table_rows AS row_count, engine,"
                f" auto_increment AS next_value, {_COMPRESSION} AS options FROM information_schema.tables"
                f" WHERE {CHOSEN} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')",
                grants=(_SEE_DEFINITIONS,),
                arguments=_chosen,
            ),
        ),
        about="Sizes, options and AUTO_INCREMENT counters of tables",
        order=92,
        safe_columns=_NAMES | {"row_count", "engine", "next_value", "options"},
    ),
    Source(
        "schema_keys",
        (
            Query(
                "SELECT table_schema AS db, table_name AS name, MAX(column_key = 'PRI') AS has_key,"
                " MAX(IF(extra LIKE '%auto_increment%', column_name, NULL)) AS counter,"
                " MAX(IF(extra LIKE '%auto_increment%', column_type, NULL)) AS counter_type"
                f" FROM information_schema.columns WHERE {CHOSEN}"
                " GROUP BY table_schema, table_name, HEX(table_schema), HEX(table_name)",
                grants=(_SEE_DEFINITIONS,),
                arguments=_chosen,
            ),
        ),
        about="Primary keys and AUTO_INCREMENT columns",
        order=93,
        safe_columns=_NAMES | {"has_key", "counter", "counter_type"},
    ),
)
"""To be requested together, in this order."""
