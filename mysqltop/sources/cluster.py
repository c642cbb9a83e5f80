"""Group Replication's members. Galera needs no statement of its own: it is all in the status counters."""

from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source

_COLUMNS = (
    "member_id",
    "member_host",
    "member_port",
    "member_state",
    "count_transactions_in_queue",
    "count_conflicts_detected",
)
_NEWER_COLUMNS = ("member_role", "member_version", "count_transactions_remote_in_applier_queue")


def _members(name: str, columns: tuple[str, ...]) -> Query:
    sql = (
        f"SELECT {', '.join(columns)} FROM performance_schema.replication_group_members "
        "LEFT JOIN performance_schema.replication_group_member_stats USING (member_id)"
    )
    return Query(sql, name, (PERFORMANCE_SCHEMA,))


SOURCES = (
    Source(
        "group_members",
        (_members("roles", _COLUMNS + _NEWER_COLUMNS), _members("plain", _COLUMNS)),
        about="Group Replication members and their queues",
        when=lambda frame: bool(frame.variable("group_replication_group_name")),
        blocks_on="replication",
        order=46,
        safe_columns=frozenset(_COLUMNS + _NEWER_COLUMNS),
    ),
)
