"""A source's rows as plain tuples, for sections with thousands of them."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from mysqltop.readings import Frame, Reading
from mysqltop.sources.memo import once_per_reading


def select_from(reading: Reading | None, *names: str) -> Sequence[tuple[Any, ...]]:
    """Return two or more columns in this order. One that is absent, as after redaction, is None."""
    if reading is None:
        return ()
    columns = reading.columns
    if columns == names:
        return reading.rows
    pick = itemgetter(*(columns.index(name) if name in columns else len(columns) for name in names))
    if all(name in columns for name in names):
        return list(map(pick, reading.rows))
    return [pick((*row, None)) for row in reading.rows]


def select(frame: Frame, source: str, *names: str) -> Sequence[tuple[Any, ...]]:
    return select_from(frame.latest.get(source), *names)


@once_per_reading
def _as_dict(reading: Reading) -> dict[Any, Any]:
    return dict(map(itemgetter(0, 1), reading.rows))


def by_first_column(frame: Frame, source: str) -> Mapping[Any, Any]:
    """Return the second column by the first. Unlike `Reading.pairs`, it is for thousands of look-ups."""
    reading = frame.latest.get(source)
    return _as_dict(reading) if reading else {}
