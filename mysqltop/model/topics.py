"""The built-in topics. Sampling, checks, exports, doctor and the console all find them here."""

from functools import cache
from importlib import import_module
from typing import Any

from mysqltop.model.topic import Topic
from mysqltop.sources.source import Source

# The modules of model/ that declare topics, in the order in which panels and exports list them.
MODULES = (
    "server",
    "sessions",
    "locks",
    "innodb_status",
    "semaphores",
    "purge",
    "redo",
    "flushing",
    "replication",
    "memory",
    "host",
    "statements",
    "database_time",
    "changes",
    "workload",
    "file_io",
    "ddl",
    "error_log",
    "log_episodes",
    "users",
    "settings",
    "tables",
    "definitions",
    "thread_pool",
    "rocksdb",
    "aurora",
    "cluster",
)

RESERVED_KEYS = frozenset(
    {"name", "state", "error", "time", "flavor", "version", "findings", "affected_by", "age", "unavailable"}
    | {"not_judged"}
    | {"status", "variables", "innodb_metrics", "channels", "members", "memory_events", "disks", "read_views"}
)
"""Keys of a server's export, and sections of its CSV, that belong to no topic."""


@cache
def builtin_topics() -> tuple[Topic[Any], ...]:
    return tuple(
        value
        for module in (import_module(f"{__package__}.{name}") for name in MODULES)
        for value in vars(module).values()
        if isinstance(value, Topic) and value.__module__.startswith(module.__name__)
    )


def builtin_sources() -> tuple[Source, ...]:
    return tuple(source for topic in builtin_topics() for source in topic.sources)
