"""The statements that set up our sessions, so that no default of the server changes what we read."""

import math

STATEMENT_SECONDS = 5

AUTOCOMMIT = "SET NAMES utf8mb4 COLLATE utf8mb4_general_ci, autocommit = 1"
"""We must never hold a snapshot, nor read text in another character set."""
NO_SYNC_WAIT = "SET SESSION wsrep_sync_wait = 0"
"""Or a Galera node that has fallen behind would hold up every SELECT. Other servers refuse it."""
# ProxySQL answers a bare SELECT CONNECTION_ID() itself. MariaDB skips comments for MySQL 5.7 and later.
IDENTIFY = (
    "SELECT CONNECTION_ID(), LENGTH(@@global.init_connect), @@hostname, @@port, @@datadir"
    " /*!50700 , @@server_uuid */ /*M! , @@global.server_id */ LIMIT 1"
)
READ_ONLY = "SET SESSION TRANSACTION READ ONLY"

# sql_mode is a number, since under MariaDB's EMPTY_STRING_IS_NULL '' would be refused.
_PLAIN_RESULTS = (
    f"time_zone = '+00:00', sql_mode = 0, sql_big_selects = 1, sql_select_limit = {2**64 - 1}, "
    "sql_safe_updates = 0, sql_quote_show_create = 1, div_precision_increment = 4, "
    "group_concat_max_len = 1024, max_sort_length = 1024"
)
ACTION_SETTINGS = (
    f"SET SESSION {_PLAIN_RESULTS}, lock_wait_timeout = 2, wait_timeout = 60"
    " /*!50708 , max_execution_time = 0 */ /*M!100100 , max_statement_time = 0 */"
)


def sampling_settings(interval: float) -> str:
    """Return the SET that keeps a session out of lock queues, brief, and gone soon after a dead link."""
    return (
        f"SET SESSION {_PLAIN_RESULTS}, lock_wait_timeout = 1, wait_timeout = {60 + math.ceil(interval * 10)}"
        f" /*!50708 , max_execution_time = {STATEMENT_SECONDS * 1000} */"
        " /*!80003 , information_schema_stats_expiry = 0 */"
        f" /*M!100100 , max_statement_time = {STATEMENT_SECONDS} */"
    )
