"""A table as its differences from an earlier one."""

from collections.abc import Callable, Sequence
from itertools import accumulate, compress
from operator import is_not, itemgetter, sub

from msgspec import Struct

from mysqltop.readings import Row
from mysqltop.store.recording.cells import CellReader, Cells, CellWriter, Column

MAX_CELLS = 20_000_000


class Delta(Struct, array_like=True, omit_defaults=True):
    runs: list[int] | None = None
    """Pairs of (old position, or -1 for blank rows; count). None keeps the old rows where they are."""
    steps: list[int] = []
    """From each changed row to the next."""
    columns: list[Column] = []
    """The changed rows' cells."""


def _changed(old: Sequence[Row], new: Sequence[Row]) -> tuple[list[int], list[Cells], list[Cells]]:
    """Return the positions of the rows that differ, and those rows' columns before and after.

    An unchanged row is nearly always the same object, which spares looking into it.
    """
    positions = [at for at in compress(range(len(new)), map(is_not, old, new)) if old[at] != new[at]]
    return positions, _columns(old, positions), _columns(new, positions)


def _columns(rows: Sequence[Row], positions: list[int]) -> list[Cells]:
    return list(zip(*[rows[at] for at in positions], strict=True))


def diff(source: str, old: Sequence[Row], new: Sequence[Row], width: int, cells: CellWriter) -> Delta:
    """Return the delta from the old rows to the new.

    The values go to `cells`: without them a delta is much like the one before.
    """
    runs = None if len(old) == len(new) else _match_rows(old, new)
    positions, before, after = _changed(old if runs is None else _arrange(old, runs, width), new)
    if runs is None and after and (before[0] != after[0] or len(set(after[0])) < len(positions)):
        runs = _match_rows(old, new)
        positions, before, after = _changed(_arrange(old, runs, width), new)
    steps = list(map(sub, positions, [0, *positions]))
    columns = enumerate(zip(before, after, strict=True))
    return Delta(runs, steps, [a != b and cells.column((source, at), a, b) for at, (a, b) in columns])


def patch(source: str, old: Sequence[Row], delta: Delta, width: int, cells: CellReader) -> Sequence[Row]:
    """The new table, which shares its unchanged rows with the old. A malformed delta raises."""
    positions = list(accumulate(delta.steps))
    if delta.runs is None and not positions:
        return old
    rows = list(old) if delta.runs is None else _arrange(old, delta.runs, width)
    if len(positions) > len(rows):
        raise ValueError("more changes than rows")
    if positions:
        columns = enumerate(zip(_columns(rows, positions), delta.columns, strict=True))
        after = [cells.column((source, at), *pair) for at, pair in columns]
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
