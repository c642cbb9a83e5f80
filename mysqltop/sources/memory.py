"""Memory by event and by session."""

from mysqltop.capabilities import MAX_CONNECTIONS, is_mariadb
from mysqltop.readings import Frame, number
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, Query, Source, has_performance_schema

_GRANTS = (PERFORMANCE_SCHEMA,)
_LARGE_SESSION = 16 * 2**20
_WATCHED_SESSION = 100 * 2**20
_QUICK_GROWTH = 20 * 2**20
_WHO = "t.processlist_id AS id, {} AS bytes, CONCAT(t.processlist_user, '@', t.processlist_host) AS account"
_BY_THREAD = (
    "performance_schema.threads t"
    " JOIN performance_schema.memory_summary_by_thread_by_event_name m ON m.thread_id = t.thread_id"
)


def _counts_sessions(frame: Frame) -> bool:
    return frame.variable("connection_memory_limit") is not None


def _connections(frame: Frame) -> float:
    return frame.status("Threads_connected") or 0


def _instrumented(frame: Frame) -> bool:
    events = frame.latest.get("memory_events")
    return events is not None and any(str(row[0]).startswith("memory/sql/") for row in events.rows)


def _grows_quickly(frame: Frame) -> bool:
    source, name = ("status", "Memory_used") if is_mariadb(frame) else ("host_process", "resident")
    return (frame.rate(name, source) or 0) > _QUICK_GROWTH


def _sessions_are_due(frame: Frame) -> bool:
    """Tell whether to read the sessions' memory now.

    At once when mysqld grows quickly; every other second while a session is large, or growth is hidden.
    """
    reading = frame.latest.get("memory_sessions")
    if reading is None:
        return False
    if _grows_quickly(frame):
        return True
    large = any((number(row[1]) or 0) >= _WATCHED_SESSION for row in reading.rows[:1])
    cheap = _connections(frame) <= (20 if reading.query == "summed" else 300)
    hidden = not is_mariadb(frame) and "host_process" not in frame.latest
    return (large or hidden) and cheap and (frame.age("memory_sessions") or 0) >= 1.5


def _large_sessions(frame: Frame) -> list[int]:
    reading = frame.latest.get("memory_sessions")
    rows = reading.rows[:5] if reading else ()
    return [int(str(row[0])) for row in rows if (number(row[1]) or 0) >= _LARGE_SESSION]


SOURCES = (
    Source(
        "memory_events",
        (
            Query(
                "SELECT event_name AS event, current_number_of_bytes_used AS bytes"
                " FROM performance_schema.memory_summary_global_by_event_name"
                " WHERE current_number_of_bytes_used > 0",
                grants=_GRANTS,
            ),
        ),
        about="Memory by event",
        # The server sums it over every thread, which takes 15 ms with 2,000 of them.
        every=60,
        trigger=lambda frame: _connections(frame) <= MAX_CONNECTIONS or _grows_quickly(frame),
        min_interval=9.5,
        when=has_performance_schema,
        order=80,
        safe_columns=frozenset({"event", "bytes"}),
    ),
    Source(
        "memory_sessions",
        (
            Query(
                "SELECT id, memory_used AS bytes, CONCAT(user, '@', SUBSTRING_INDEX(host, ':', 1)) AS account"
                " FROM information_schema.processlist ORDER BY memory_used DESC LIMIT 20",
                "mariadb",
                (PROCESS,),
                # What holds up one read of this table would hold up our other connection too.
                applies=lambda frame: is_mariadb(frame) and "sessions" not in frame.unanswered,
            ),
            Query(
                f"SELECT {_WHO.format('t.total_memory')} FROM performance_schema.threads t"
                " WHERE t.processlist_id + 0 > 0 ORDER BY bytes DESC LIMIT 20",
                "threads",
                _GRANTS,
                applies=lambda frame: has_performance_schema(frame) and _counts_sessions(frame),
            ),
            # Before 8.0.31 there is no total, and the server goes through hundreds of rows a session.
            Query(
                f"SELECT {_WHO.format('m.bytes')} FROM performance_schema.threads t JOIN"
                " (SELECT thread_id, SUM(current_number_of_bytes_used) AS bytes"
                " FROM performance_schema.memory_summary_by_thread_by_event_name"
                " WHERE current_number_of_bytes_used <> 0 GROUP BY thread_id) m ON m.thread_id = t.thread_id"
                " WHERE t.processlist_id > 0 ORDER BY bytes DESC LIMIT 20",
                "summed",
                _GRANTS,
                applies=lambda frame: _instrumented(frame) and _connections(frame) <= 300,
            ),
        ),
        about="The sessions that hold most memory",
        every=10,
        trigger=_sessions_are_due,
        order=81,
        safe_columns=frozenset({"id", "bytes", "account"}),
    ),
    Source(
        "memory_session_events",
        (
            Query(
                "SELECT STRAIGHT_JOIN t.processlist_id AS id, m.event_name AS event,"
                f" m.current_number_of_bytes_used AS bytes FROM {_BY_THREAD}"
                " WHERE t.processlist_id IN ({ids}) AND m.current_number_of_bytes_used >= 1048576",
                grants=_GRANTS,
                arguments=lambda frame: {"ids": _large_sessions(frame)},
            ),
        ),
        about="What the largest sessions hold",
        every=10,
        # Without an index, which only MySQL 8 has here, it goes through every session's rows.
        when=lambda frame: (
            bool(_large_sessions(frame))
            and _instrumented(frame)
            and (frame.latest["memory_sessions"].query == "threads" or _connections(frame) <= 300)
        ),
        trigger=lambda frame: frame.age("memory_sessions") == 0,
        order=82,
        safe_columns=frozenset({"id", "event", "bytes"}),
    ),
)
