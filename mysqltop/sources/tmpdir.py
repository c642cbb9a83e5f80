"""Notice a slow tmpdir on MariaDB, which writes a table there to read information_schema.processlist."""

from mysqltop.readings import Frame, Reading

_SOURCES = ("sessions", "memory_sessions")
_UNANSWERED_SECONDS = 1.5


def _is_slow(reading: Reading, frame: Frame) -> bool:
    status, connections = frame.latest.get("status"), frame.status("Threads_connected") or 0
    return status is not None and reading.took > 0.25 + 5 * status.took + connections / 10_000


def temp_table_seconds(frame: Frame) -> float:
    """Return how long our last temporary table on disk took if that was far too long, and otherwise 0."""
    reads = [each for name in _SOURCES if (each := frame.latest.get(name)) and each.query == "mariadb"]
    if not {"memory_sessions", *(each.source for each in reads)}.isdisjoint(frame.unanswered):
        return _UNANSWERED_SECONDS
    last = max(reads, key=lambda each: each.clock, default=None)
    return last.took if last and _is_slow(last, frame) else 0.0


def avoids_tmpdir(frame: Frame) -> bool:
    """Whether to use SHOW PROCESSLIST: from a slow read until one of the other source is quick."""
    sessions, age = frame.latest.get("sessions"), frame.age("memory_sessions")
    has_no_news = age is None or age > 2.5
    return temp_table_seconds(frame) > 0 or (
        sessions is not None and sessions.query == "show" and has_no_news
    )
