"""The thread pool's queues."""

from mysqltop.capabilities import is_mariadb
from mysqltop.readings import Frame
from mysqltop.sources.source import PROCESS, Query, Source

_GROUPS = ("group_id", "connections", "threads", "active_threads", "queue_length", "is_stalled")
_QUEUES = ("connection_id", "queueing_time_microseconds")


def _has_pool(frame: Frame) -> bool:
    """Whether the server has the thread pool's tables.

    Only MariaDB's pool has these tables. Percona Server's tells its queues in status variables.
    """
    return frame.variable("thread_handling") == "pool-of-threads" and is_mariadb(frame)


def _has_queue(frame: Frame) -> bool:
    return any(group["queue_length"] for group in frame.records("thread_pool_groups"))


SOURCES = (
    Source(
        "thread_pool_groups",
        (
            Query(
                f"SELECT {', '.join(_GROUPS)} FROM information_schema.thread_pool_groups", grants=(PROCESS,)
            ),
        ),
        about="The thread pool's groups",
        when=_has_pool,
        blocks_on=None,
        order=30,
        safe_columns=frozenset(_GROUPS),
    ),
    Source(
        "thread_pool_queues",
        (
            Query(
                f"SELECT {', '.join(_QUEUES)} FROM information_schema.thread_pool_queues", grants=(PROCESS,)
            ),
        ),
        about="Sessions that wait for a thread",
        when=_has_queue,
        blocks_on=None,
        order=31,
        safe_columns=frozenset(_QUEUES),
    ),
)
