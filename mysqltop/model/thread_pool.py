"""The thread pool of MariaDB and Percona Server."""

from typing import Any

from msgspec import Struct

from mysqltop.capabilities import is_mariadb
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Panel, topic
from mysqltop.readings import number
from mysqltop.sources.thread_pool import SOURCES

NO_THREAD_POOL = Unavailable("no thread pool is in use")
_NO_GROUPS = Unavailable("Percona Server does not list its thread groups")
_PERCONA_QUEUES = ("Threadpool_requests_waiting_in_queue", "Threadpool_requests_waiting_in_hp_queue")


class ThreadGroup(Struct, frozen=True, kw_only=True):
    id: int
    connections: int | None = None
    threads: int | None = None
    active: int | None = None
    queued: int | None = None
    stalled: bool = False


class ThreadPool(Section, frozen=True, kw_only=True):
    enabled: bool = False
    size: float | None = None
    max_threads: float | None = None
    threads: float | None = None
    idle_threads: float | None = None
    queued: int | None = None
    longest_wait: float | None = None
    queued_sessions: tuple[int, ...] = ()
    """They show as Sleep in the process list."""
    groups: tuple[ThreadGroup, ...] = ()


def _group(row: dict[str, Any]) -> ThreadGroup:
    return ThreadGroup(
        id=row["group_id"],
        connections=row["connections"],
        threads=row["threads"],
        active=row["active_threads"],
        queued=row["queue_length"],
        stalled=bool(row["is_stalled"]),
    )


@topic(
    "thread_pool",
    sources=SOURCES,
    panel=Panel("engines", "Engines", "P", "The thread pool and MyRocks"),
    doctor=False,
)
def read_thread_pool(snapshot: Snapshot) -> ThreadPool:
    frame = snapshot.frame
    if frame.variable("thread_handling") != "pool-of-threads":
        return ThreadPool(missing=NO_THREAD_POOL)
    groups = tuple(map(_group, frame.records("thread_pool_groups")))
    queue = frame.records("thread_pool_queues")
    waits = [number(row["queueing_time_microseconds"]) or 0 for row in queue]
    missing = source_unavailable(frame, "thread_pool_groups") if is_mariadb(frame) else _NO_GROUPS
    counted = [n for name in _PERCONA_QUEUES if (n := frame.status(name)) is not None]
    lengths = [group.queued or 0 for group in groups] or counted
    return ThreadPool(
        unavailable=dict.fromkeys(("groups",) if counted else ("queued", "groups"), missing)
        if missing
        else {},
        age=frame.age("thread_pool_groups") or 0.0,
        enabled=True,
        size=frame.setting("thread_pool_size"),
        max_threads=frame.setting("thread_pool_max_threads"),
        threads=frame.status("Threadpool_threads"),
        idle_threads=frame.status("Threadpool_idle_threads"),
        queued=int(sum(lengths)) if lengths else None,
        longest_wait=max(waits) / 1e6 if waits else None,
        queued_sessions=tuple(row["connection_id"] for row in queue if row["connection_id"]),
        groups=groups,
    )
