"""Rows that are seldom read again, in a tenth of the memory."""

import marshal
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

import zstandard
from msgspec.structs import force_setattr

from mysqltop.readings import Frame, Reading, Row, Value

_FEWEST_ROWS = 8
_LONG_TEXT = 1000


@lru_cache(maxsize=32)
def _shared(names: tuple[Value, ...]) -> tuple[Value, ...]:
    return names


@lru_cache(maxsize=16)
def _unpacked(packed: bytes) -> Any:
    return marshal.loads(zstandard.decompress(packed))


class PackedRows(Sequence[Row]):
    """Compressed rows that read, and compare, like the list that they were made from."""

    __slots__ = ("_length", "_names", "_packed")

    def __init__(self, rows: Sequence[Row]) -> None:
        self._length = len(rows)
        self._names: tuple[Value, ...] | None = None
        kept: Any = list(rows)
        # The names of counters are the bulk of their table, and the same in every reading.
        if set(map(len, rows)) == {2} and set(map(type, map(itemgetter(0), rows))) == {str}:
            names, kept = zip(*rows, strict=True)
            self._names = _shared(names)
        # A copy, since zstandard's result sits in a buffer far larger than itself.
        self._packed = memoryview(zstandard.compress(marshal.dumps(kept), 1)).tobytes()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        kept = _unpacked(self._packed)
        return iter(kept) if self._names is None else zip(self._names, kept, strict=True)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        kept = _unpacked(self._packed)[index]
        return kept if self._names is None else (self._names[index], kept)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(other) == self._length and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


def _is_worth_packing(rows: Sequence[Row]) -> bool:
    if isinstance(rows, PackedRows):
        return False
    return len(rows) >= _FEWEST_ROWS or any(
        isinstance(cell, str) and len(cell) >= _LONG_TEXT for row in rows for cell in row
    )


def _readings(frame: Frame) -> list[Reading]:
    return [*frame.latest.values(), *frame.previous.values()]


def pack_frames(frames: Iterable[Frame], *, in_use: Frame) -> None:
    """Pack their readings' rows, but for those that a newer frame has too.

    It is done in place, since a reading must stay one object in all the frames that hold it.
    """
    spared = {id(reading.rows) for reading in _readings(in_use)}
    for frame in frames:
        for reading in _readings(frame):
            if id(reading.rows) not in spared and _is_worth_packing(reading.rows):
                force_setattr(reading, "rows", PackedRows(reading.rows))
                vars(reading).clear()  # What was worked out from the rows would keep them alive.
