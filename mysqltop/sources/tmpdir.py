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
    if not reads:
        return 0.0
    if not set(_SOURCES).isdisjoint(frame.unanswered):
        return _UNANSWERED_SECONDS
    last = max(reads, key=lambda each: each.clock)
    return last.took if _is_slow(last, frame) else 0.0


def avoids_tmpdir(frame: Frame) -> bool:
    """Whether to use SHOW PROCESSLIST: from a slow read until one of the other source is quick."""
    sessions = frame.latest.get("sessions")
    if sessions is None or sessions.query != "show":
        return temp_table_seconds(frame) > 0
    return "memory_sessions" in frame.latest and (
        temp_table_seconds(frame) > 0 or (frame.age("memory_sessions") or 0) > 2.5
    )
