"""What the sessions and transactions just read say about which other sources are needed."""

from collections.abc import Iterable
from typing import Any

from mysqltop.capabilities import is_mysql_8_or_later
from mysqltop.parsing.lock_terms import waited_lock
from mysqltop.readings import Frame, Row, columns
from mysqltop.sources.memo import once_per_answer

MAX_WAITERS = 250
MAX_LONG_RUNNING = 10
LONG_RUNNING_SECONDS = 5


def knows_threads(frame: Frame) -> bool:
    return "sessions" in frame.latest and frame.latest["sessions"].query == "threads"


@once_per_answer("sessions")
def waited_kinds(frame: Frame) -> frozenset[str]:
    """The kinds of lock, other than InnoDB's, that sessions wait for."""
    return frozenset(filter(None, map(waited_lock, set(columns(frame, "sessions", "state")))))


@once_per_answer("sessions")
def _rows_by_id(frame: Frame) -> dict[Any, Row]:
    rows = frame.latest["sessions"].rows if "sessions" in frame.latest else ()
    return dict(zip(columns(frame, "sessions", "id"), rows, strict=False))


def values_of(frame: Frame, sessions: Iterable[int], column: str) -> list[Any]:
    """One column of those of these sessions that are listed."""
    rows = _rows_by_id(frame)
    names = frame.latest["sessions"].columns if rows else ()
    if column not in names:
        return []
    index = names.index(column)
    return [rows[session][index] for session in sessions if session in rows]


def asked_at(frame: Frame) -> int | None:
    """The server's time when the sessions were read, which is when our own statement began."""
    own = frame.tick.own_sessions
    ours = zip(values_of(frame, own, "since"), values_of(frame, own, "info"), strict=False)
    return max((since for since, statement in ours if since and statement), default=None)


@once_per_answer("sessions")
def present(frame: Frame) -> int:
    """The server's time by our own sessions, or else by the latest start of any."""
    # Another session's can lie in the future, by SET TIMESTAMP.
    ours = [*filter(None, values_of(frame, frame.tick.own_sessions, "since"))]
    return int(max(ours or filter(None, columns(frame, "sessions", "since")), default=0))


@once_per_answer("sessions")
def _old_statements(frame: Frame) -> list[tuple[int, int, str]]:
    now = present(frame)
    return sorted(
        (since, session, statement)
        for statement, state, since, session in columns(frame, "sessions", "info", "state", "since", "id")
        if statement
        and state != "User sleep"
        and since
        and abs(now - since) >= LONG_RUNNING_SECONDS
        and not waited_lock(state)
    )


def long_running(frame: Frame) -> list[tuple[int, str]]:
    """(session, statement) of those that have been active the longest."""
    if not (found := _old_statements(frame)):
        return []
    waiting = {s for s, lock in columns(frame, "transactions", "session", "requested_lock") if lock}
    if transactions_unread(frame) and frame.status("Innodb_row_lock_current_waits"):
        return []
    return [(session, text) for _, session, text in found if session not in waiting][:MAX_LONG_RUNNING]


def threads_of(frame: Frame, sessions: list[int]) -> list[int]:
    return values_of(frame, sessions, "thread_id") if sessions else []


def transactions_are_affordable(frame: Frame) -> bool:
    """Tell whether innodb_trx can be read without harm.

    Before MySQL 8, innodb_trx pairs every waiter with every other while it stops all row locking.

    That takes 0.7 s for 1,000 waiters. Threads_running is asked too, since the first counter can drift.
    """
    waiters = min(frame.status("Innodb_row_lock_current_waits") or 0, frame.status("Threads_running") or 0)
    return waiters <= MAX_WAITERS or is_mysql_8_or_later(frame)


def transactions_unread(frame: Frame) -> bool:
    """Whether InnoDB's status has to stand in for innodb_trx."""
    return "transactions" in frame.failures or not transactions_are_affordable(frame)
