"""What a cloud service offers in place of the privileges that it withholds."""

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
