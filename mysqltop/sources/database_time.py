"""The work that statement digests miss, who sends it, and why it fails."""

from collections.abc import Callable

from mysqltop.capabilities import MAX_CONNECTIONS, has_few_clients, is_mariadb, is_mysql_8_or_later
from mysqltop.parsing.ddl import CHANGE_COUNTERS, CHANGE_PATTERN, is_change
from mysqltop.readings import Frame, Reading, columns
from mysqltop.sources import latency
from mysqltop.sources.memo import once_per_answer, once_per_reading
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, has_performance_schema, safe
from mysqltop.sources.statements import COUNTER_COLUMNS, COUNTERS, MAX_DIGESTS

MAX_PREPARED = 2500
SERVER_SHARE = 0.002
"""Of the server's time, for each source whose cost grows with its connections."""

_GRANTS = (PERFORMANCE_SCHEMA,)
_DML = "select insert insert_select update update_multi delete delete_multi replace commit call_procedure"
_EVENTS = ", ".join(
    f"'statement/{name}'" for name in ("com/Execute", *(f"sql/{verb}" for verb in _DML.split()))
)


def _follows_digests(name: str, costly: bool = False) -> Callable[[Frame], bool]:
    """Make a trigger that reads a source right after the digests, so that both cover the same period."""

    def trigger(frame: Frame) -> bool:
        digests, own = frame.latest.get("digests"), frame.latest.get(name)
        if digests is None or name in frame.failures:
            return False
        if own is None or own.clock >= digests.clock:
            return own is None
        status = frame.latest.get("status")
        cost = own.took - (status.took if status else 0)
        return not costly or name not in frame.previous or digests.clock - own.clock >= cost / SERVER_SHARE

    return trigger


def _totals_are_affordable(frame: Frame) -> bool:
    """Whether the statement totals are cheap enough to read, or are needed anyway.

    Before MySQL 8 the server adds up every kind of statement over every thread, whichever is asked for.
    """
    digests = frame.latest.get("digests")
    return has_performance_schema(frame) and bool(
        is_mysql_8_or_later(frame)
        or (frame.status("Threads_connected") or 0) <= MAX_CONNECTIONS
        or frame.status("Com_stmt_execute")
        or (digests and len(digests.rows) >= MAX_DIGESTS)
    )


def _routines_are_due(frame: Frame) -> bool:
    in_use = "routines" in frame.latest and frame.latest["routines"].rows
    appeared = frame.rate("Com_create_trigger") or frame.rate("Com_call_procedure")
    return bool(in_use or appeared) and _follows_digests("routines")(frame)


@once_per_reading
def _errors(reading: Reading) -> int:
    return sum(row["errors"] for row in reading.records())


def _statements_fail(frame: Frame) -> bool:
    """Whether statements failed between the last two readings, beyond the few that our own probes explain."""
    source = "statement_totals" if "statement_totals" in frame.latest else "digests"
    now, before = frame.latest.get(source), frame.previous.get(source)
    return now is not None and before is not None and _errors(now) > _errors(before) + 2


@once_per_answer("sessions")
def _a_change_has_ended(frame: Frame) -> bool:
    ended = set(columns(Frame(frame.tick, frame.previous), "sessions", "info"))
    ended.difference_update(columns(frame, "sessions", "info"))
    return any(is_change(str(statement)) for statement in ended if statement)


def _schema_may_have_changed(frame: Frame) -> bool:
    """A counter moves when a statement begins, and its digest only when it ends."""
    return any(map(frame.rate, CHANGE_COUNTERS)) or _a_change_has_ended(frame)


def _computed(name: str, about: str, safe_columns: str, statement_columns: str = "") -> Source:
    """Declare a reading that mysqltop works out as it watches. See model/database_time/tracker.py."""
    return Source(
        name, (), about=about, safe_columns=safe(safe_columns), statement_columns=safe(statement_columns)
    )


_PREPARED = (
    "SELECT p.owner_thread_id AS thread_id, p.statement_id AS id, t.processlist_db AS db,"
    " LEFT(p.sql_text, 1024) AS text, "
    + COUNTERS.replace("count_star", "count_execute").replace("sum_timer_wait", "sum_timer_execute")
    + " FROM performance_schema.prepared_statements_instances p"
    " JOIN performance_schema.threads t ON t.thread_id = p.owner_thread_id"
    # MySQL 8 looks a bare IS NULL up in its index, and finds nothing.
    f" WHERE p.count_execute > 0 AND COALESCE(p.statement_name, '') = '' LIMIT {MAX_PREPARED}"
)
# A syntax error's message quotes the statement from the middle, where a password cannot be recognised.
_FAILED = (
    "SELECT thread_id, mysql_errno AS number, IF(mysql_errno = 1064, NULL, message_text) AS message,"
    " current_schema AS db, LEFT(COALESCE(digest_text,"
    " IF(LEFT(sql_text, 6) IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE'), sql_text, NULL)), 1024) AS text"
    " FROM performance_schema.{table} WHERE errors > 0"
)

SOURCES = (
    Source(
        "statement_totals",
        (
            Query(
                f"SELECT event_name AS name, {COUNTERS}"
                " FROM performance_schema.events_statements_summary_global_by_event_name"
                f" WHERE event_name IN ({_EVENTS}, 'statement/sql/error')",
                grants=_GRANTS,
            ),
        ),
        about="Totals by kind of statement, which include those without a digest",
        every=60,
        when=_totals_are_affordable,
        trigger=_follows_digests("statement_totals"),
        order=62,
        safe_columns=safe("name") | COUNTER_COLUMNS,
    ),
    Source(
        "prepared_statements",
        (Query(_PREPARED, grants=_GRANTS),),
        about="Server-side prepared statements",
        every=60,
        # MariaDB lists them, but counts nothing.
        when=lambda frame: (
            has_performance_schema(frame)
            and bool(frame.status("Prepared_stmt_count"))
            and not is_mariadb(frame)
        ),
        trigger=_follows_digests("prepared_statements"),
        order=63,
        safe_columns=safe("thread_id id db") | COUNTER_COLUMNS,
        statement_columns=safe("text"),
    ),
    Source(
        "routines",
        (
            Query(
                "SELECT object_type AS kind, object_schema AS db, object_name AS name, count_star AS calls,"
                " sum_timer_wait DIV 1000000 AS microseconds, sum_rows_examined AS rows_examined"
                " FROM performance_schema.events_statements_summary_by_program"
                " WHERE count_star > 0 AND object_schema <> 'sys' ORDER BY sum_timer_wait DESC LIMIT 200",
                grants=_GRANTS,
            ),
        ),
        about="Stored routines, triggers and events",
        every=60,
        when=has_performance_schema,
        trigger=_routines_are_due,
        order=64,
        safe_columns=safe("kind db name calls microseconds rows_examined"),
    ),
    Source(
        "account_statements",
        (
            Query(
                "SELECT user, host, CAST(SUM(count_star) AS UNSIGNED) AS statements,"
                " CAST(SUM(sum_timer_wait DIV 1000000000) AS UNSIGNED) AS milliseconds,"
                " CAST(SUM(sum_rows_examined) AS UNSIGNED) AS rows_examined,"
                " CAST(SUM(sum_errors) AS UNSIGNED) AS errors"
                " FROM performance_schema.events_statements_summary_by_account_by_event_name"
                " WHERE count_star > 0 AND user IS NOT NULL AND event_name NOT LIKE 'statement/sp/%'"
                " GROUP BY user, host",
                grants=_GRANTS,
            ),
        ),
        about="Statements by account",
        every=600,
        when=lambda frame: has_performance_schema(frame) and has_few_clients(frame),
        trigger=_follows_digests("account_statements", costly=True),
        order=88,
        safe_columns=safe("user host statements milliseconds rows_examined errors"),
    ),
    Source(
        "failed_statements",
        (
            Query(
                " UNION ALL ".join(
                    _FAILED.format(table=f"events_statements_{table}") for table in ("history", "current")
                )
                + " LIMIT 100",
                grants=_GRANTS,
            ),
        ),
        about="Recent statements that failed, while some do",
        every=60,
        when=_statements_fail,
        trigger=_follows_digests("failed_statements", costly=True),
        order=65,
        safe_columns=safe("thread_id number db"),
        statement_columns=safe("text"),
    ),
    Source(
        "error_counts",
        (
            Query(
                "SELECT error_number AS number, error_name AS name, sum_error_raised AS raised"
                " FROM performance_schema.events_errors_summary_global_by_error WHERE sum_error_raised > 0",
                grants=_GRANTS,
            ),
        ),
        about="Errors by number, while statements fail",
        every=60,
        when=lambda frame: is_mysql_8_or_later(frame) and _statements_fail(frame),
        trigger=_follows_digests("error_counts", costly=True),
        order=66,
        safe_columns=safe("number name raised"),
    ),
    Source(
        "schema_changes",
        (
            Query(
                "SELECT schema_name AS db, LEFT(digest_text, 400) AS text,"
                " UNIX_TIMESTAMP(last_seen) + 0e0 AS time, count_star - sum_errors AS calls"
                " FROM performance_schema.events_statements_summary_by_digest"
                " WHERE last_seen >= NOW() - INTERVAL 1 DAY AND count_star > sum_errors"
                f" AND LEFT(digest_text, 40) REGEXP '^({CHANGE_PATTERN}) ' ORDER BY last_seen DESC LIMIT 30",
                grants=_GRANTS,
            ),
        ),
        about="Recent DDL and changes of privileges",
        every=900,
        when=has_performance_schema,
        trigger=_schema_may_have_changed,
        min_interval=1.5,
        order=59,
        safe_columns=safe("db time calls"),
        statement_columns=safe("text"),
    ),
    *latency.SOURCES,
    _computed(
        "active_sessions",
        "What the active sessions did since the last such reading",
        "db user host program wait prepared session milliseconds unfinished_milliseconds running oldest",
        "text",
    ),
    _computed("period", "A few counters at the end of each period that is compared", "name value"),
    _computed(
        "baseline",
        "What is usual on this server",
        "kind name calls_per_second load latency lock_time rows_examined "
        "no_index_share error_share calls presence",
    ),
    _computed("changes", "Recent changes on the server", "kind time subject db account", "statement"),
)
