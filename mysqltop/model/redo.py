from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot
    from mysqltop.model.window import Window


class Redo(Section, frozen=True, kw_only=True):
    lsn: int | None = None
    checkpoint_age: int | None = None
    redo_capacity: int | None = None
    adaptive_age: int | None = None
    """From this age the page cleaner flushes to make room in the log."""
    async_age: int | None = None
    """From this age it flushes as hard as innodb_io_capacity_max allows."""
    sync_age: int | None = None
    """From this age it ignores that limit."""
    checkpoint_stall_age: int | None = None
    """At this age writers pause."""
    used: float | None = None
    """The age as a fraction of the capacity."""
    pressure: float | None = None
    """The age as a fraction of the stall age."""
    zone: Literal["calm", "adaptive", "async", "sync", "stall"] | None = None
    written_per_second: float | None = None
    size_variable: str | None = None
    """The variable that sizes the log on this server."""
    resizes_online: bool = False


class RedoTrend(Struct, frozen=True, kw_only=True):
    written_per_hour: float | None = None
    seconds_held: float | None = None
    """How long the log lasts at that rate; None while nothing is written."""


def read_redo(snapshot: Snapshot) -> Redo:
    return Redo(missing=Gap("not built yet"))


def redo_trend(window: Window, seconds: float = 300) -> RedoTrend:
    return RedoTrend()
