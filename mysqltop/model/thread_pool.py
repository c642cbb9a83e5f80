from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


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


def read_thread_pool(snapshot: Snapshot) -> ThreadPool:
    return ThreadPool(missing=Gap("not built yet"))
