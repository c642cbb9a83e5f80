"""The threads that apply a channel's transactions."""

import re

from mysqltop.model.replication.rows import Record, seconds_since, text, whole
from mysqltop.model.replication.types import ThreadError, Worker
from mysqltop.model.sessions import read_sessions
from mysqltop.model.topic import BaseSnapshot
from mysqltop.readings import number

_FAILED_GTID = re.compile(r"failed executing transaction '([\w-]+:[\w:]+)'")
_IDLE = re.compile(r"Waiting for an event from|Waiting for work from|.* has read all relay log|$")


def is_idle(state: str | None) -> bool:
    return bool(_IDLE.match(state or ""))


def failed_gtid(message: str) -> str | None:
    match = _FAILED_GTID.search(message)
    return match[1] if match else None


def _gtid(row: Record, column: str) -> str | None:
    return row[column] if ":" in text(row, column) else None


def read_worker(row: Record) -> Worker:
    id = whole(row.get("worker_id")) or 0
    running = row.get("service_state") == "ON"
    state = row.get("processlist_state")
    applying, last_applied = _gtid(row, "applying_transaction"), _gtid(row, "last_applied_transaction")
    lag = seconds_since(row, "committed_at")
    code = whole(row.get("last_error_number"))
    # MySQL 5.7 has one column for both, and a busy thread's time runs from its event's time on the source.
    if "last_seen_transaction" in row:
        if code or (running and not is_idle(state)):
            applying, lag = _gtid(row, "last_seen_transaction"), number(row.get("processlist_time"))
        else:
            last_applied = _gtid(row, "last_seen_transaction")
    error = None
    if code:
        message = text(row, "last_error_message")
        gtid = failed_gtid(message) or applying
        error = ThreadError(code, message, "worker", id, gtid, number(row.get("error_at")) or None)
    return Worker(
        id=id,
        session=whole(row.get("processlist_id")),
        thread_id=whole(row.get("thread_id")),
        running=running,
        state=state,
        applying=applying,
        applying_seconds=seconds_since(row, "started_at") if running else None,
        last_applied=last_applied,
        lag=lag,
        retries=whole(row.get("retries")),
        error=error,
    )


def mariadb_workers(snapshot: BaseSnapshot) -> tuple[Worker, ...]:
    """List MariaDB's workers: one pool for all channels, which by default only the process list shows."""
    threads = [session for session in read_sessions(snapshot).all if session.role == "replication"]
    pool = [session for session in threads if session.command == "Slave_worker"]
    appliers = pool or [session for session in threads if session.command == "Slave_SQL"]
    return tuple(
        Worker(id=id, session=session.id, running=True, state=session.state)
        for id, session in enumerate(sorted(appliers, key=lambda session: session.id), bool(pool))
    )
