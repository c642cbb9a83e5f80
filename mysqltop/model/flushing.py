from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot
    from mysqltop.model.window import Window


class Flushing(Section, frozen=True, kw_only=True):
    dirty_pages: int | None = None
    free_pages: int | None = None
    total_pages: int | None = None
    dirty: float | None = None
    """A fraction of the pool, as is `dirty_limit`."""
    dirty_limit: float | None = None
    flushed_pages_per_second: float | None = None
    flushed_by_kind: dict[str, float] = {}
    """Pages a second, for those of "adaptive", "background", "sync", "LRU" and "single page" that are counted."""
    requested_pages_per_second: float | None = None
    pass_seconds: float | None = None
    """How long the page cleaner's passes take; it aims at one a second."""
    io_capacity: float | None = None
    io_capacity_max: float | None = None
    cleaners: float | None = None
    free_page_waits_per_second: float | None = None
    free_page_loops_per_second: float | None = None
    evicted_pages_per_second: float | None = None
    read_pages_per_second: float | None = None
    lru_scan_depth: float | None = None
    pending_writes: int | None = None


class ChecklistLine(Struct, frozen=True, kw_only=True):
    name: str
    """What should hold: "No waits for room in the redo log"."""
    passed: bool | None
    """None when it cannot be told; `gap` says why."""
    seen: str = ""
    gap: Gap | None = None


def read_flushing(snapshot: Snapshot) -> Flushing:
    return Flushing(missing=Gap("not built yet"))


def flush_checklist(window: Window) -> tuple[ChecklistLine, ...]:
    return ()
