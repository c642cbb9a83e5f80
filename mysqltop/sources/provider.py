"""What a cloud service offers in place of the privileges that it withholds, and what only it has."""

from mysqltop.sources.source import Query, Source

_KILL_PROCEDURES = (
    "SELECT routine_name AS name FROM information_schema.routines WHERE routine_schema = 'mysql' "
    "AND routine_name IN ('rds_kill', 'rds_kill_query', 'az_kill', 'az_kill_query') "
    "AND NOT EXISTS (SELECT 1 FROM information_schema.user_privileges "
    "WHERE privilege_type IN ('SUPER', 'CONNECTION_ADMIN', 'CONNECTION ADMIN') "
    "AND REPLACE(grantee, '''', '') = CURRENT_USER())"
)

SOURCES = (
    Source(
        "kill_procedures",
        (Query(_KILL_PROCEDURES),),
        about="The provider's procedures that stand in for KILL, if our account may not use it",
        every=3600,
        order=99,
        safe_columns=frozenset({"name"}),
    ),
)

_INSTANCES = (
    "SELECT server_id AS name, session_id = 'MASTER_SESSION_ID' AS is_writer, "
    "replica_lag_in_milliseconds AS lag_milliseconds, "
    "TIMESTAMPDIFF(SECOND, last_update_timestamp, UTC_TIMESTAMP()) AS updated_ago{} "
    "FROM information_schema.replica_host_status"
)
_CLIENT = ("REPLICATION CLIENT ON *.*",)

AURORA_INSTANCES = Source(
    "aurora_instances",
    (
        # The manual does not promise this column.
        Query(_INSTANCES.format(", oldest_read_view_trx_id AS oldest_read_view"), "read views", _CLIENT),
        Query(_INSTANCES.format(""), "plain", _CLIENT),
    ),
    about="The instances of an Aurora cluster",
    every=2,
    when=lambda frame: frame.variable("aurora_version") is not None,
    blocks_on="replication",
    order=47,
    safe_columns=frozenset({"name", "is_writer", "lag_milliseconds", "updated_ago", "oldest_read_view"}),
)
