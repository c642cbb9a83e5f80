"""The last statements of the transactions that may be blocking others."""

from mysqltop.capabilities import is_mysql_8_or_later
from mysqltop.readings import Frame, columns
from mysqltop.sources.session_signals import knows_threads, threads_of, waited_kinds
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, safe

MAX_BLOCKERS = 10
MIN_SECONDS = 2
"""A younger transaction is only taking its turn."""


def _blocking_threads(frame: Frame) -> list[int]:
    """Return the threads of the row locks' blockers, or for other locks those of the oldest transactions."""
    blockers = set(map(str, columns(frame, "row_lock_waits", "blocker")))
    any_may_block = bool(waited_kinds(frame))
    if not blockers and not any_may_block:
        return []
    # The latest start of a command is that of our own, which is now.
    now = max(filter(None, columns(frame, "sessions", "since")), default=0)
    found = sorted(
        (str(id) not in blockers, bool(waiting), started, session)
        for id, session, started, waiting in columns(
            frame, "transactions", "id", "session", "started", "requested_lock"
        )
        if session and started and started <= now - MIN_SECONDS and (any_may_block or str(id) in blockers)
    )
    return threads_of(frame, [each[-1] for each in found[:MAX_BLOCKERS]])


def _is_needed(frame: Frame) -> bool:
    # Before MySQL 8 the table has no index, so every session's statements are gathered.
    affordable = is_mysql_8_or_later(frame) or (frame.status("Threads_connected") or 0) <= 1000
    return knows_threads(frame) and affordable and bool(_blocking_threads(frame))


BLOCKER_HISTORY = Source(
    "blocker_history",
    (
        Query(
            "SELECT thread_id, event_id AS id, event_name AS event, mysql_errno AS error,"
            " LEFT(sql_text, 1024) AS text"
            " FROM performance_schema.events_statements_history WHERE thread_id IN ({threads})",
            grants=(PERFORMANCE_SCHEMA,),
            arguments=lambda frame: {"threads": _blocking_threads(frame)},
        ),
    ),
    about="What the transactions that block others have run",
    every=3,
    when=_is_needed,
    order=29,
    safe_columns=safe("thread_id id event error"),
    statement_columns=safe("text"),
)
