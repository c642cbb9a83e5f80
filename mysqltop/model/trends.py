"""Rates and growth over a stretch of the window, where the last two readings would be too few."""

from msgspec import Struct

from mysqltop.model.host import Disk, disks_since
from mysqltop.model.innodb_status import SOURCE
from mysqltop.model.memory import Memory, memory_since
from mysqltop.model.section import NEEDS_TWO_READINGS, RenamableStruct, Unavailable
from mysqltop.model.topic import report_error
from mysqltop.model.window import Window
from mysqltop.readings import counter_rate

_IDS_PER_TRANSACTION = 2
"""One when it first writes, and one when it commits."""


class PurgeTrend(Struct, metaclass=RenamableStruct, frozen=True, kw_only=True):
    growth_per_second: float | None = None
    """Negative while purge is catching up."""
    purged_per_second: float | None = None
    """Transactions."""
    seconds_to_clear: float | None = None
    unavailable: dict[str, Unavailable] = {}


def _purge_rate(window: Window, seconds: float) -> float | None:
    """Estimate transactions purged a second, from how fast purge moves through the transaction ids."""
    now = window.now
    known = (
        past
        for past in window.last(seconds)
        if past.innodb_status.parsed.purge_position.purged_to is not None
    )
    first = next(known, None)
    if first is None or now.innodb_status.missing:
        return None
    before, after = (end.innodb_status.parsed.purge_position.purged_to for end in (first, now))
    ids = counter_rate(after, before, now.frame.latest[SOURCE].clock - first.frame.latest[SOURCE].clock)
    return None if ids is None else ids / _IDS_PER_TRANSACTION


def purge_trend(window: Window, seconds: float = 60) -> PurgeTrend:
    """Return how fast the history list grew and was purged over the last `seconds`."""
    growth = window.slope(lambda snapshot: snapshot.purge.history_list_length, seconds)
    purged = _purge_rate(window, seconds)
    shrinking = -growth if growth is not None and growth < 0 else 0
    if shrinking:
        purged = max(purged or 0, shrinking)
    unknown = {"growth_per_second": growth, "purged_per_second": purged}
    missing = window.now.purge.missing or NEEDS_TWO_READINGS
    return PurgeTrend(
        growth_per_second=growth,
        purged_per_second=purged,
        seconds_to_clear=(window.now.purge.history_list_length or 0) / shrinking if shrinking else None,
        unavailable={name: missing for name, value in unknown.items() if value is None},
    )


class RedoTrend(Struct, frozen=True, kw_only=True):
    written_per_hour: float | None = None
    seconds_held: float | None = None
    """How long the log lasts at that rate; None while nothing is written."""


def redo_trend(window: Window, seconds: float = 300) -> RedoTrend:
    """Return the rate of redo over the last `seconds`, or as much of them as has been seen."""
    now = window.now
    first = next((past for past in window.last(seconds) if past.redo.lsn is not None), now)
    elapsed = (now.clock - now.redo.age) - (first.clock - first.redo.age)
    rate = (
        counter_rate(now.redo.lsn, first.redo.lsn, elapsed) if elapsed > 0.05 else now.redo.written_per_second
    )
    room = now.redo.checkpoint_stall_age
    return RedoTrend(
        written_per_hour=None if rate is None else rate * 3600,
        seconds_held=room / rate if rate and room else None,
    )


def disks_over(window: Window, seconds: float) -> list[Disk]:
    """Return the disks, with their metrics averaged over the last `seconds`."""
    return disks_since(window.now.frame, window.ago(seconds).frame)


def memory_over(window: Window, seconds: float = 300) -> Memory:
    """Return the memory section, with growth averaged over the last `seconds`, or what was seen of them."""
    seen = (each.frame for each in window.last(seconds) if "memory_events" in each.frame.latest)
    try:
        return memory_since(window.now.frame, next(seen, None))
    except Exception as error:
        return Memory(missing=report_error(window.now, "memory", error))
