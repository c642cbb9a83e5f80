"""Global variables with where each came from, and counters with their rates."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from mysqltop.capabilities import is_mysql_8_or_later
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Panel, topic
from mysqltop.readings import Frame, Value
from mysqltop.sources.origins import SOURCES

CounterSource = Literal["status", "metrics"]

_ORIGINS = {
    "COMMAND_LINE": "command line",
    "COMMAND-LINE": "command line",
    "DYNAMIC": "SET",
    "SQL": "SET",
    "PERSISTED": "SET PERSIST",
    "AUTO": "automatic",
    "ENVIRONMENT": "environment",
}
# The server does not say which values are levels and which only grow.
_LEVEL = (
    r"^(?:uptime|open_|max_used|threads_(?:cached|connected|running)|threadpool_|memory_used|ssl_|error_log_"
    r"|key_blocks|qcache_(?:free|total|queries)|prepared_stmt_count|global_connection_memory|wsrep_cluster)"
    r"|pool_(?:pages_(?:data|dirty|free|misc|total|old|latched)|bytes|size)|pending|current_waits|_avg|_max\b"
    r"|_len(?:gth)?$|_size$|open_files|_age\b|_age_|_queue$|open_temp|_active$|memtable_(?:total|unflushed)"
    r"|_capacity|lock_threads_waiting|_slots?$"
)


class Origin(Struct, frozen=True, gc=False):
    kind: str
    path: str | None = None
    time: float | None = None
    account: str | None = None


class Origins(Section, frozen=True, kw_only=True):
    by_name: Mapping[str, Origin] = {}
    """A variable that is absent has its default."""


class Counter(Struct, frozen=True, gc=False):
    name: str
    value: Value
    per_second: float | None
    """None for a level, such as Threads_running, and for text."""


@topic(
    "variable_sources",
    sources=SOURCES,
    export={"variable_sources": "by_name"},
    panel=Panel(
        "variables",
        "Variables",
        "v",
        "Settings, status counters and InnoDB metrics",
        ("settings", "changed", "status", "metrics"),
    ),
    doctor=False,
)
def read_origins(snapshot: Snapshot) -> Origins:
    frame = snapshot.frame
    if "origins" not in frame.latest:
        if snapshot.server.flavor == "mysql":
            if not is_mysql_8_or_later(frame):
                return Origins(missing=Unavailable("MySQL 5.7 does not say where a setting came from"))
            if not frame.enabled("performance_schema"):
                return Origins(missing=PERFORMANCE_SCHEMA_OFF)
        return Origins(missing=source_unavailable(frame, "origins"))
    return Origins(
        by_name={
            row["name"]: Origin(
                _ORIGINS.get(row["origin"], "option file"),
                row["path"] or None,
                row.get("time") or None,
                row.get("account"),
            )
            for row in frame.records("origins")
        }
    )


@lru_cache(maxsize=2048)
def is_level(name: str) -> bool:
    return re.search(_LEVEL, name, re.IGNORECASE) is not None


def counters(frame: Frame, source: CounterSource) -> list[Counter]:
    reading = frame.latest.get(source)
    return [
        Counter(name, value, None if (rate := frame.rate(name, source)) is None or is_level(name) else rate)
        for name, value in (reading.pairs.items() if reading else ())
    ]
