"""What to ask about one session, on request, where servers differ."""

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later
from mysqltop.readings import Frame


def plan_sql(frame: Frame, session: int) -> str:
    if is_mariadb(frame):
        # It waits 30 s for a session that cannot answer, and only this limit shortens that.
        return f"SET STATEMENT max_statement_time = 1 FOR SHOW EXPLAIN FOR {session}"
    return f"EXPLAIN FORMAT=TRADITIONAL FOR CONNECTION {session}"


def memory_needs_thread(frame: Frame) -> bool:
    """Tell whether `memory_sql` needs the session's thread id in performance_schema."""
    return not is_mariadb(frame)


def memory_sql(frame: Frame, session: int, thread: int | None) -> str:
    if memory_needs_thread(frame):
        return (
            "SELECT SUBSTRING(event_name, 8) AS name, current_number_of_bytes_used AS bytes"
            " FROM performance_schema.memory_summary_by_thread_by_event_name"
            f" WHERE thread_id = {thread} AND current_number_of_bytes_used > 0 ORDER BY 2 DESC"
        )
    return (
        f"SELECT 'all' AS name, memory_used AS bytes FROM information_schema.processlist WHERE id = {session}"
    )


def lists_held_row_locks(frame: Frame) -> bool:
    """Tell whether performance_schema.data_locks exists."""
    return is_mysql_8_or_later(frame)
