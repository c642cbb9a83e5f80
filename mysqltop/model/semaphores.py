from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.innodb_status import SemaphoreWait
from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Latch(Struct, frozen=True, kw_only=True):
    """The waits for one kind of latch at one place in InnoDB's source."""

    name: str
    place: str
    subsystem: str
    """In words: "a buffer pool page"."""
    area: str
    """What mends it: "disk", "redo", "adaptive hash", "change buffer", "dictionary", "index" or "other"."""
    waiters: int
    longest: float
    sessions: tuple[int, ...] = ()
    holder: int | None = None
    held_by: str = ""
    """In words: "session 12", "a background thread that is writing the page to disk"."""


class Semaphores(Section, frozen=True, kw_only=True):
    waits: tuple[SemaphoreWait, ...] = ()
    """Longest first."""
    latches: tuple[Latch, ...] = ()
    """Longest first."""
    longest: float | None = None
    abort_after: float | None = None
    """The server kills itself some time after one wait has lasted this long."""
    seconds_left: float | None = None


def read_semaphores(snapshot: Snapshot) -> Semaphores:
    return Semaphores(missing=Gap("not built yet"))
