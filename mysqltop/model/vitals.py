"""The few values of each tick that are kept for charts. This runs every tick for every server."""

from mysqltop.model.database_time import read_period
from mysqltop.model.memory import memory_total
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import report_error

ACTIVITY = "activity."
"""Starts the name of each count of sessions by what they do: "activity.row lock"."""

_RATES = {
    "lock_waits": "Innodb_row_lock_waits",
    "connects": "Connections",
    "slow_queries": "Slow_queries",
    "reads": "Com_select",
    "buffer_pool_misses": "Innodb_buffer_pool_reads",
}
_WRITES = tuple(
    f"Com_{verb}"
    for verb in ("insert", "insert_select", "update", "update_multi", "delete", "delete_multi", "replace")
)
_OLD = 15.0
"""Seconds after which the last period no longer stands for this tick."""


def _database_time(snapshot: Snapshot) -> dict[str, float | None]:
    period = read_period(snapshot)
    if period.missing or period.age > _OLD:
        return {}
    total = period.total
    counts_errors = not period.estimated and period.levels.get("counts_errors", True)
    return {
        "active_sessions": period.load,
        "latency": total.latency if total.calls else None,
        "errors": total.errors / period.seconds if counts_errors else None,
    }


def _memory(snapshot: Snapshot) -> int | None:
    """Return the total alone, without the cost of the whole section."""
    try:
        return memory_total(snapshot.frame)
    except Exception as error:
        report_error(snapshot, "memory", error)
        return None


def read_vitals(snapshot: Snapshot) -> dict[str, float]:
    """Return the charted metrics; none while the server does not answer, so that a chart shows a hole."""
    if snapshot.state != "up":
        return {}
    server, redo, flushing = snapshot.server, snapshot.redo, snapshot.flushing
    sessions, locks, host = snapshot.sessions, snapshot.locks, snapshot.host
    semaphores, disk = snapshot.semaphores, host.data_disk
    waits_unseen = locks.missing or (not locks.waiting and "row" in locks.unavailable)
    figures: dict[str, float | None] = {
        "queries": server.queries_per_second,
        "running": server.threads_running,
        "connections": server.connections,
        "lock_waiters": None if waits_unseen else locks.waiting,
        "semaphore_wait": None
        if semaphores.missing or "longest" in semaphores.unavailable
        else semaphores.longest or 0,
        "history_list": snapshot.purge.history_list_length,
        "checkpoint_age": redo.checkpoint_age,
        "redo_written": redo.written_per_second,
        "dirty_pages": flushing.dirty_pages,
        "free_pages": flushing.free_pages,
        "flushed_pages": flushing.flushed_pages_per_second,
        "lag": snapshot.replication.lag,
        "memory": _memory(snapshot),
        "resident": host.mysqld_resident,
        "cpu": host.cpu_busy,
        "swap_in": host.swap_in_per_second,
        "swap_out": host.swap_out_per_second,
        "disk_busy": disk.busy if disk else None,
        "disk_latency": disk.latency if disk else None,
    }
    for name, counter in _RATES.items():
        figures[name] = snapshot.frame.rate(counter)
    writes = [rate for counter in _WRITES if (rate := snapshot.frame.rate(counter)) is not None]
    figures |= {"writes": sum(writes) if writes else None, **_database_time(snapshot)}
    if not sessions.missing:
        figures[ACTIVITY + "running"] = 0
        for activity, count in sessions.activity.items():
            if activity != "idle":
                figures[ACTIVITY + activity] = count
    return {name: float(value) for name, value in figures.items() if value is not None}
