"""The changes of a table's columns. Each kind of value is kept among its like, where it compresses best."""

import re
from binascii import hexlify, unhexlify
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from itertools import compress, islice
from operator import add, ne, sub
from typing import Any, NamedTuple

from msgspec import Struct

from mysqltop.readings import Value
from mysqltop.store.recording.numbers import unpack_numbers
from mysqltop.store.recording.statements import StatementReader, StatementWriter

_SPARSE = 50
"""A column is sparse if less than one in so many cells has changed."""
_COUNTER = re.compile("0|[1-9][0-9]{0,17}")
_COUNTERS = re.compile(f"(?:(?:{_COUNTER.pattern}) )*+(?:{_COUNTER.pattern})")
_MILLION = 1_000_000
_LARGEST_SCALED = 4e9

Change = Value | tuple[int]
"""0 for no change, another integer for a difference, [n] for the integer n, or else the new value."""
Dense = list[Change] | bool | None
"""False: no cell has changed. True: the differences are in `numbers`. None: the statements' shapes are."""
Cells = tuple[Any, ...]
Place = tuple[str, int]
"""A source, and the position of one of its columns."""


class Sparse(Struct):
    """A column in which few cells have changed, as the column of those alone."""

    at: list[int]
    cells: Dense


Column = Dense | Sparse


class Streams(NamedTuple):
    numbers: list[int] | bytes
    shapes: Sequence[bytes]
    """Those that are used for the first time."""
    digits: bytes


class CellWriter:
    def __init__(self) -> None:
        self._statements: defaultdict[Place, StatementWriter] = defaultdict(StatementWriter)
        self._numbers: list[int] = []
        self._new_shapes: list[bytes] = []
        self._digits: list[bytes] = []

    def take(self) -> Streams:
        """End the tick."""
        digits = b"".join(self._digits)
        streams = Streams(self._numbers, self._new_shapes, unhexlify(digits + b"0" * (len(digits) % 2)))
        self._numbers, self._new_shapes, self._digits = [], [], []
        return streams

    def column(self, place: Place, old: Cells, new: Cells) -> Column:
        if len(new) > _SPARSE and old[0] == new[0] and type(new[0]) is not int:
            differ = list(map(ne, old, new))
            if differ.count(True) * _SPARSE < len(new):
                at, before, after = (tuple(compress(each, differ)) for each in (range(len(new)), old, new))
                return Sparse(list(at), self._dense(place, before, after))
        return self._dense(place, old, new)

    def _dense(self, place: Place, old: Cells, new: Cells) -> Dense:
        changes: list[Any] | None = _differences(old, new)
        if changes is None:
            if written := self._statements[place].write(old, new):
                numbers, shapes, digits = written
                self._numbers += numbers
                self._new_shapes += shapes
                self._digits.append(digits)
                return None
            changes = [0 if a == b else _change(a, b) for a, b in zip(old, new, strict=True)]
            if not _are_integers(changes):
                return changes
        self._numbers += changes
        return True


class CellReader:
    def __init__(self) -> None:
        self._statements: defaultdict[Place, StatementReader] = defaultdict(StatementReader)

    def begin(self, streams: Streams, skipped: int = 0) -> None:
        """Begin a tick, after that many of its numbers."""
        numbers, shapes, digits = streams
        self._numbers = iter(unpack_numbers(numbers)[skipped:] if isinstance(numbers, bytes) else numbers)
        self._new_shapes, self._digits = iter(shapes), BytesIO(hexlify(digits))

    def column(self, place: Place, old: Cells, column: Column) -> Sequence[Value]:
        if column is False:
            return old
        if isinstance(column, Sparse):
            cells = list(old)
            changed = self.column(place, tuple(map(old.__getitem__, column.at)), column.cells)
            for at, cell in zip(column.at, changed, strict=True):
                cells[at] = cell
            return cells
        if isinstance(column, list):
            return _changed(old, column)
        numbers = list(islice(self._numbers, len(old)))
        if column:
            return _grown(old, numbers)
        return self._statements[place].read(old, numbers, self._new_shapes, self._digits)


def _are_integers(cells: Sequence[Any]) -> bool:
    try:
        return type(cells[0]) is int and type(sum(cells)) is int
    except (TypeError, OverflowError):
        return False


def _differences(old: Cells, new: Cells) -> list[int] | None:
    """Return them at once if the cells are all integers, or all counters in text."""
    if _are_integers(old) and _are_integers(new):
        return list(map(sub, new, old))
    if type(old[0]) is str and old[0].isdigit() and set(map(type, both := old + new)) == {str}:
        joined = " ".join(both)
        if joined.count(" ") < len(both) and _COUNTERS.fullmatch(joined):
            return list(map(sub, map(int, new), map(int, old)))
    return None


def _change(old: Any, new: Any) -> Any:
    kind = type(new)
    if kind is int:
        return new - old if type(old) is int else new if old is None and new else (new,)
    if kind is type(old):
        # SHOW GLOBAL STATUS gives its counters as text.
        if kind is str and _COUNTER.fullmatch(new) and _COUNTER.fullmatch(old):
            return int(new) - int(old)
        if kind is float and abs(new) < _LARGEST_SCALED > abs(old):
            scaled = round(new * _MILLION)
            if scaled / _MILLION == new:
                return scaled - round(old * _MILLION) or new
    return new


def _grown(old: Cells, differences: list[int]) -> list[Value]:
    if _are_integers(old):
        return list(map(add, old, differences))
    return [
        (str(int(before) + change) if type(before) is str else _shifted(before, change)) if change else before
        for before, change in zip(old, differences, strict=True)
    ]


def _changed(old: Cells, changes: list[Any]) -> list[Value]:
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
