"""Sizes and indexes, on request, of the bounded number of tables that `schema` has picked."""

from collections.abc import Mapping

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later
from mysqltop.readings import Frame, columns
from mysqltop.sources import schema
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Argument, Query, Source, has_performance_schema, safe

_SEE_DEFINITIONS = ("REFERENCES ON *.*",)


def _chosen(frame: Frame) -> Mapping[str, Argument]:
    return {"tables": [f"{db}.{name}" for db, name in columns(frame, "schema_tables", "db", "name")]}


ON_REQUEST = (
    *schema.ON_REQUEST,
    Source(
        "index_use",
        (
            Query(
                "SELECT object_schema AS db, object_name AS name, index_name, count_star AS uses"
                " FROM performance_schema.table_io_waits_summary_by_index_usage"
                " WHERE CONCAT(object_schema, '.', object_name) IN ({tables})",
                grants=(PERFORMANCE_SCHEMA,),
                applies=has_performance_schema,
                arguments=_chosen,
            ),
        ),
        about="How often indexes were used",
        order=94,
        safe_columns=safe("db name index_name uses"),
    ),
    Source(
        "index_columns",
        (
            Query(
                "SELECT table_schema AS db, table_name AS name, index_name, non_unique, index_type,"
                " seq_in_index AS position, column_name, sub_part, collation AS direction"
                f" FROM information_schema.statistics WHERE {schema.CHOSEN}",
                grants=_SEE_DEFINITIONS,
                arguments=_chosen,
            ),
        ),
        about="The columns of indexes",
        order=95,
        safe_columns=safe("db name index_name non_unique index_type position column_name sub_part direction"),
    ),
    Source(
        "hidden_indexes",
        tuple(
            Query(
                "SELECT DISTINCT table_schema AS db, table_name AS name, index_name"
                f" FROM information_schema.statistics WHERE {schema.CHOSEN} AND {hidden}",
                grants=_SEE_DEFINITIONS,
                arguments=_chosen,
            )
            for hidden in ("is_visible = 'NO'", "ignored = 'YES'")
        ),
        about="Indexes that the optimizer is told to ignore",
        when=lambda frame: is_mysql_8_or_later(frame) or is_mariadb(frame),
        order=96,
        safe_columns=safe("db name index_name"),
    ),
    Source(
        "table_sizes",
        (
            Query(
                "SELECT table_schema AS db, table_name AS name, engine, table_rows AS row_count,"
                " data_length AS data_bytes, index_length AS index_bytes, data_free AS free_bytes"
                f" FROM information_schema.tables WHERE {schema.CHOSEN}",
                grants=_SEE_DEFINITIONS,
                arguments=_chosen,
            ),
        ),
        about="The sizes of tables",
        order=97,
        safe_columns=safe("db name engine row_count data_bytes index_bytes free_bytes"),
    ),
)
"""To be requested together, in this order."""
