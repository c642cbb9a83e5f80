"""Keep what is worked out from a reading on that reading, which the frames of several ticks share."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar

from mysqltop.readings import Frame, Reading

T = TypeVar("T")


def _memo(reading: Reading) -> dict[Any, Any]:
    """Return the reading's cache. It is emptied when the reading is packed."""
    known: dict[Any, Any] = reading.__dict__.setdefault("memo", {})
    return known


def remember(reading: Reading | None, name: Hashable, build: Callable[[], T], inputs: object = None) -> T:
    """Keep what `build` gives on the reading, under `name`, for as long as `inputs` stay the same."""
    known: dict[Hashable, tuple[object, T]] = _memo(reading) if reading else {}
    if (kept := known.get(name)) is None or kept[0] != inputs:
        kept = known[name] = inputs, build()
    return kept[1]


def once_per_reading(work: Callable[[Reading], T]) -> Callable[[Reading], T]:
    @wraps(work)
    def remembered(reading: Reading) -> T:
        known: dict[object, T] = _memo(reading)
        if work not in known:
            known[work] = work(reading)
        return known[work]

    return remembered


def once_per_answer(source: str, *others: str) -> Callable[[Callable[[Frame], T]], Callable[[Frame], T]]:
    """Cache a function of a frame until one of these sources answers anew. It must look at no others."""

    def cache(work: Callable[[Frame], T]) -> Callable[[Frame], T]:
        @wraps(work)
        def remembered(frame: Frame) -> T:
            latest = frame.latest
            if (reading := latest.get(source)) is None:
                return work(frame)
            # Clocks, since readings that held one another would be a reference cycle.
            inputs = [latest[name].clock if name in latest else None for name in others] if others else None
            known: dict[object, tuple[object, T]] = _memo(reading)
            if (kept := known.get(work)) is None or kept[0] != inputs:
                kept = known[work] = inputs, work(frame)
            return kept[1]

        return remembered

    return cache
