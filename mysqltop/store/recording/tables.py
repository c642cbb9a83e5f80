"""A table as its differences from an earlier one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, compress, islice
from operator import add, is_not, itemgetter, sub
from typing import Any

from msgspec import Struct

from mysqltop.readings import Row, Value
from mysqltop.store.recording.numbers import LIMIT

MAX_CELLS = 20_000_000
_MILLION = 1_000_000
_LARGEST_SCALED = 4e9

Change = Value | tuple[int]
"""0 for no change, another integer for a difference, [n] for the integer n, or else the new value."""


class Delta(Struct, array_like=True, omit_defaults=True):
    runs: list[int] | None = None
    """Pairs of (old position, or -1 for blank rows; count). None keeps the old rows where they are."""
    steps: list[int] = []
    """From each changed row to the next."""
    columns: list[list[Change] | bool] = []
    """The changed rows' cells. False: none has changed. True: all are integers, and are kept apart."""


def _changed(old: Sequence[Row], new: Sequence[Row]) -> list[int]:
    """Return the positions of the rows that differ.

    An unchanged row is nearly always the same object, which spares looking into it.
    """
    return [at for at in compress(range(len(new)), map(is_not, old, new)) if old[at] != new[at]]


def diff(old: Sequence[Row], new: Sequence[Row], width: int, numbers: list[int]) -> Delta:
    """Return the delta from the old rows to the new.

    Columns of integers are added to `numbers`: without them a delta is much like the one before.
    """
    runs = None
    positions = _changed(old, new)
    names = [new[position][0] for position in positions]
    if len(old) != len(new) or len(set(names)) < len(names) or names != [old[at][0] for at in positions]:
        runs = _match_rows(old, new)
        old = _arrange(old, runs, width)
        positions = _changed(old, new)
    before = zip(*[old[position] for position in positions], strict=True)
    after = zip(*[new[position] for position in positions], strict=True)
    steps = list(map(sub, positions, [0, *positions]))
    return Delta(runs, steps, [_diff_column(*pair, numbers) for pair in zip(before, after, strict=True)])


def patch(old: Sequence[Row], delta: Delta, width: int, numbers: Iterator[int]) -> Sequence[Row]:
    """The new table, which shares its unchanged rows with the old. A malformed delta raises."""
    if delta.runs is None and not delta.steps:
        return old
    rows = list(old) if delta.runs is None else _arrange(old, delta.runs, width)
    positions = list(accumulate(delta.steps))
    if len(positions) > len(rows):
        raise ValueError("more changes than rows")
    if positions:
        before = zip(*[rows[position] for position in positions], strict=True)
        after = [_patch_column(*pair, numbers) for pair in zip(before, delta.columns, strict=True)]
        for position, row in zip(positions, zip(*after, strict=True), strict=True):
            rows[position] = row
    return rows


def _match_rows(old: Sequence[Row], new: Sequence[Row]) -> list[int]:
    """Pair each new row with an old one by its first columns. A poor match costs only bytes."""
    if not old:
        return [-1, len(new)]
    for length in (1, 2, 3):
        key: Callable[[Row], object] = itemgetter(slice(length) if length > 1 else 0)
        known = dict(zip(map(key, old), range(len(old)), strict=True))
        if len(known) == len(old):
            break
    runs: list[int] = []
    expected = None
    for name in map(key, new):
        position = known.get(name, -1)
        if position == expected:
            runs[-1] += 1
        else:
            runs += (position, 1)
        expected = position + 1 if position >= 0 else -1
    return runs


def _arrange(old: Sequence[Row], runs: list[int], width: int) -> list[Row]:
    counts = runs[1::2]
    if sum(counts) * max(width, 1) > MAX_CELLS or min(counts, default=0) < 0:
        raise ValueError("too many cells")
    blank: Row = (None,) * width
    rows: list[Row] = []
    for start, count in zip(runs[::2], counts, strict=True):
        rows += old[start : start + count] if start >= 0 else [blank] * count
    return rows


def _all_integers(column: Sequence[object]) -> bool:
    return type(column[0]) is int and set(map(type, column)) == {int}


def _diff_column(old: tuple[Any, ...], new: tuple[Any, ...], numbers: list[int]) -> list[Change] | bool:
    if old == new:
        return False
    changes: list[Any]
    if _all_integers(old) and _all_integers(new):
        changes = list(map(sub, new, old))
    else:
        changes = [0 if a == b else _change(a, b) for a, b in zip(old, new, strict=True)]
    if not _all_integers(changes) or max(map(abs, changes)) >= LIMIT:
        return changes
    numbers += changes
    return True


def _change(old: Any, new: Any) -> Any:
    kind = type(new)
    if kind is int:
        return new - old if type(old) is int else new if old is None and new else (new,)
    if kind is type(old):
        # SHOW GLOBAL STATUS gives its counters as text.
        if kind is str and _is_counter(new) and _is_counter(old):
            return int(new) - int(old)
        if kind is float and abs(new) < _LARGEST_SCALED > abs(old):
            scaled = round(new * _MILLION)
            if scaled / _MILLION == new:
                return scaled - round(old * _MILLION) or new
    return new


def _is_counter(text: str) -> bool:
    return len(text) < 19 and text.isdigit() and text.isascii() and (text[0] != "0" or text == "0")


def _patch_column(old: tuple[Any, ...], column: list[Any] | bool, numbers: Iterator[int]) -> Sequence[Value]:
    if column is False:
        return old
    changes = list(islice(numbers, len(old))) if column is True else column
    if column is True and _all_integers(old):
        return list(map(add, old, changes))
    return [
        (_shifted(before, change) if change else before)
        if type(change) is int
        else change[0]
        if type(change) is tuple
        else change
        for before, change in zip(old, changes, strict=True)
    ]


def _shifted(old: Value, difference: int) -> Value:
    if isinstance(old, str):
        return str(int(old) + difference)
    if isinstance(old, float):
        return (round(old * _MILLION) + difference) / _MILLION
    return (old or 0) + difference
