"""The few figures of each tick that are kept for charts. This runs every tick for every server."""

from mysqltop.model.snapshot import Snapshot
from mysqltop.timeline import Vitals

ACTIVITY = "activity."
"""Starts the name of each count of sessions by what they do: "activity.row lock"."""

_RATES = {
    "reads": "Innodb_data_reads",
    "lock_waits": "Innodb_row_lock_waits",
    "connects": "Connections",
    "slow_queries": "Slow_queries",
}


def read_vitals(snapshot: Snapshot) -> Vitals:
    """Empty while the server does not answer, so that a chart shows a hole and not the last figure."""
    if snapshot.state != "up":
        return {}
    server, redo, flushing = snapshot.server, snapshot.redo, snapshot.flushing
    sessions, locks = snapshot.sessions, snapshot.locks
    figures: dict[str, float | None] = {
        "queries": server.queries_per_second,
        "running": server.threads_running,
        "connections": server.connections,
        "lock_waiters": None if locks.missing else locks.waiting,
        "semaphore_wait": snapshot.semaphores.longest,
        "history_list": snapshot.purge.history_list_length,
        "checkpoint_age": redo.checkpoint_age,
        "redo_written": redo.written_per_second,
        "dirty_pages": flushing.dirty_pages,
        "free_pages": flushing.free_pages,
        "flushed_pages": flushing.flushed_pages_per_second,
        "lag": snapshot.replication.lag,
    }
    for name, counter in _RATES.items():
        figures[name] = snapshot.frame.rate(counter)
    if not sessions.missing:
        figures[ACTIVITY + "running"] = 0
        for activity, count in sessions.activity.items():
            if activity != "idle":
                figures[ACTIVITY + activity] = count
    return {name: float(value) for name, value in figures.items() if value is not None}
