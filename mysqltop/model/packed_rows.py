"""Rows that are seldom read again, in a tenth of the memory."""

import marshal
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

import zstandard
from msgspec.structs import force_setattr

from mysqltop.readings import Frame, Reading, Row, Value

_FEWEST_ROWS, _MANY_ROWS = 8, 1000
_LONG_TEXT = 1000
_LIKE_AN_EARLIER = range(800, 60_000)
"""Compressed bytes of a table that is worth packing the next ones against."""


@lru_cache(maxsize=32)
def _shared(names: tuple[Value, ...]) -> tuple[Value, ...]:
    return names


def _dictionary(base: bytes | None) -> zstandard.ZstdCompressionDict | None:
    if base is None:
        return None
    return zstandard.ZstdCompressionDict(zstandard.decompress(base), zstandard.DICT_TYPE_RAWCONTENT)


@lru_cache(maxsize=16)
def _unpacked(packed: bytes, base: bytes | None) -> Any:
    return marshal.loads(zstandard.ZstdDecompressor(_dictionary(base)).decompress(packed))


class PackedRows(Sequence[Row]):
    """Compressed rows that read, and compare, like the list that they were made from."""

    __slots__ = ("_base", "_length", "_names", "_packed")

    def __init__(self, rows: Sequence[Row], earlier: "PackedRows | None" = None) -> None:
        """What it has in common with the same source's `earlier` rows takes next to no room."""
        self._base = earlier._base_for_next() if earlier else None
        self._length = len(rows)
        self._names: tuple[Value, ...] | None = None
        kept: Any = list(rows)
        # The names of counters are the bulk of their table, and the same in every reading.
        if set(map(len, rows)) == {2} and set(map(type, map(itemgetter(0), rows))) == {str}:
            names, kept = zip(*rows, strict=True)
            self._names = _shared(names)
        # Version 2 has no references, whose numbers would differ from one reading to the next.
        data = marshal.dumps(kept, 2 if len(rows) < _MANY_ROWS else marshal.version)
        packed = zstandard.ZstdCompressor(1, _dictionary(self._base)).compress(data)
        # A copy, since zstandard's result sits in a buffer far larger than itself.
        self._packed = memoryview(packed).tobytes()

    def _base_for_next(self) -> bytes | None:
        if self._base is None:
            return self._packed if len(self._packed) in _LIKE_AN_EARLIER else None
        return self._base if len(self._packed) < 0.7 * len(self._base) else None

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        kept = _unpacked(self._packed, self._base)
        return iter(kept) if self._names is None else zip(self._names, kept, strict=True)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        kept = _unpacked(self._packed, self._base)[index]
        return kept if self._names is None else (self._names[index], kept)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(other) == self._length and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


def _is_worth_packing(rows: Sequence[Row]) -> bool:
    return len(rows) >= _FEWEST_ROWS or any(
        isinstance(cell, str) and len(cell) >= _LONG_TEXT for row in rows for cell in row
    )


def _readings(frame: Frame) -> list[Reading]:
    return [*frame.previous.values(), *frame.latest.values()]


def pack_frames(frames: Iterable[Frame], *, in_use: Frame) -> None:
    """Pack their readings' rows, but for those that a newer frame has too.

    It is done in place, since a reading must stay one object in all the frames that hold it.
    """
    spared = {id(reading.rows) for reading in _readings(in_use)}
    earlier: dict[str, PackedRows] = {}
    for frame in frames:
        for reading in _readings(frame):
            rows = reading.rows
            if type(rows) is PackedRows:
                earlier[reading.source] = rows
            elif id(rows) not in spared and _is_worth_packing(rows):
                earlier[reading.source] = PackedRows(rows, earlier.get(reading.source))
                force_setattr(reading, "rows", earlier[reading.source])
                vars(reading).clear()  # What was worked out from the rows would keep them alive.
