"""What performance_schema tells about a session's statement."""

from collections.abc import Mapping

from mysqltop.capabilities import FOR_THREADS
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select, select_from
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions.types import Execution
from mysqltop.readings import Frame

_COLUMNS = (
    *("thread_id", "event_id", "running", "text", "digest", "rows_examined", "rows_sent"),
    *("no_index_used", "full_joins", "disk_temp_tables"),
)
_CONSUMER = (
    "UPDATE performance_schema.setup_consumers SET ENABLED = '{}' WHERE NAME = 'events_statements_current'"
)
_CONSUMER_OFF = Unavailable(
    "the server does not keep each session's last statement",
    sql=_CONSUMER.format("YES"),
    undo=_CONSUMER.format("NO"),
    cost="about 1% more CPU for short statements",
)


def read_executions(frame: Frame, seconds: Mapping[int, int]) -> dict[int, Execution]:
    """Return each thread's running or last statement, by thread id. `seconds` is how long each has run."""
    found: dict[int, Execution] = {}
    # A stored program has a row for each level of nesting. The innermost tells what it is doing.
    rows = sorted(
        select(frame, "executions", *_COLUMNS), key=lambda row: (row[2], row[1] if row[2] else -row[1])
    )
    for thread, event, running, text, digest, examined, sent, no_index, full_joins, disk_tables in rows:
        if running and not examined:
            examined = _rows_read(frame, thread, seconds.get(thread, 0))
        found[thread] = Execution(
            event,
            text,
            bool(running),
            digest,
            examined,
            sent,
            bool(no_index),
            full_joins or 0,
            disk_tables or 0,
        )
    return found


def _rows_read(frame: Frame, thread: int, seconds: int) -> int | None:
    """Estimate the rows that a running statement has read.

    The session's counter includes its earlier statements, so its present rate bounds this one's share.
    """
    now, before = frame.latest.get("rows_read"), frame.previous.get("rows_read")
    if now is None or before is None or now.clock <= before.clock:
        return None
    total, earlier = (dict(select_from(r, "thread_id", "rows_read")).get(thread) for r in (now, before))
    if total is None or earlier is None or total <= earlier:
        return None
    return int(min(total, (total - earlier) / (now.clock - before.clock) * seconds))


def last_statement_unavailable(frame: Frame) -> Unavailable | None:
    if off := instrumentation_unavailable(frame, *FOR_THREADS):
        return off
    if failure := frame.failures.get("executions") or frame.failures.get("lock_instruments"):
        return Unavailable(failure.message, sql=failure.grant)
    return _CONSUMER_OFF if frame.value("lock_instruments", "events_statements_current") == "NO" else None
