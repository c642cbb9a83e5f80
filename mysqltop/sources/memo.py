"""Keep what is worked out from a reading on that reading, which the frames of several ticks share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from mysqltop.readings import Reading

T = TypeVar("T")


def memo(reading: Reading) -> dict[Any, Any]:
    """Return the reading's cache. It is emptied when the reading is packed."""
    known: dict[Any, Any] = vars(reading).setdefault("memo", {})
    return known


def once_per_reading(work: Callable[[Reading], T]) -> Callable[[Reading], T]:
    @wraps(work)
    def remembered(reading: Reading) -> T:
        known: dict[object, T] = memo(reading)
        if work not in known:
            known[work] = work(reading)
        return known[work]

    return remembered
