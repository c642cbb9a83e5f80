"""The framing of a recording's records, and what its index holds."""

import re
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated, NamedTuple
from zlib import crc32

import msgspec
from msgspec import Meta, Struct

from mysqltop.store.recording.payload import Offset
from mysqltop.timeline import Mark

MAGIC = b"\x89mysqltop\r\n\x1a\n"
VERSION = 2
HEADER = MAGIC + VERSION.to_bytes(2) + (VERSION ^ 0xFFFF).to_bytes(2)
MARKER = b"\xf7\x1dMTOP\x9c\x03"
"""Stands before each record that can be read without the ones before it."""

Time = Annotated[float, Meta(gt=-2e10, lt=2e11)]
Count = Annotated[int, Meta(ge=0)]


class Kind(IntEnum):
    BASE = 0
    KEY = 1
    MARKS = 2
    INDEX = 3
    SUMMARY = 4
    OBSERVED = 5
    TICK = 8
    """Plus the number of the block that it continues."""


class Key(Struct, array_like=True):
    block: Count
    """Counts from 0 in each segment."""
    server: str
    base: int
    clock: Time
    data: bytes


class BaseRecord(Struct, array_like=True):
    number: int
    data: bytes


class SummaryRecord(Struct, array_like=True, frozen=True):
    """Of the periods that ended after `start`, up to `end`."""

    server: str
    length: int
    """The seconds of the clock that it is for. The first of a run covers fewer."""
    start: Time
    end: Time
    base: int
    data: bytes


class ObservedMinute(Struct, array_like=True, frozen=True):
    """What the recorder's advisors made of each of a server's ticks in one minute of the clock."""

    server: str
    start: int
    signature: bytes
    """Of what diagnosed them."""
    data: bytes


SummaryEntry = tuple[str, Count, Time, Time, Count]
"""A summary's server, length, start and end, and its position."""


class SegmentEntry(Struct, array_like=True):
    start: Count
    length: Count
    checksum: int
    first: Time


class Index(Struct, array_like=True):
    previous: Count | None
    """Where the index is that lists the segments before these."""
    segments: list[SegmentEntry]
    bases: list[tuple[int, Count]]
    """(number, position)"""
    marks: list[Mark]
    spans: dict[str, tuple[Time, Time]]
    """Of the whole file so far."""
    summaries: list[SummaryEntry] = []


class Record(NamedTuple):
    kind: int
    body: bytes
    start: int
    end: int


_DOUBLE = struct.Struct(">d")
_MARKER = re.compile(re.escape(MARKER))


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 42, 7):
        digit = data[position]
        position += 1
        number |= (digit & 127) << shift
        if digit < 128:
            return number, position
    raise IndexError("the number is too long")


def frame(kind: int, body: bytes) -> bytes:
    record = _varint(kind) + _varint(len(body)) + body
    return (MARKER if kind < Kind.TICK else b"") + record + crc32(record).to_bytes(4)


def frame_object(kind: Kind, content: object) -> bytes:
    return frame(kind, msgspec.msgpack.encode(content))


def frame_tick(block: int, step: Offset, data: bytes) -> bytes:
    """Make a tick's record. `step` is the tick's clock, from the one before it in the block."""
    clock = b"\0" + _DOUBLE.pack(step[0]) if isinstance(step, tuple) else _varint(step + 1)
    return frame(Kind.TICK + block, clock + data)


def read_tick(body: bytes) -> tuple[Offset, bytes]:
    step, position = _read_varint(body, 0)
    if step:
        return step - 1, body[position:]
    if len(body) < 9:
        raise ValueError("no clock")
    return _DOUBLE.unpack_from(body, 1), body[9:]


def record_size(head: bytes) -> int:
    """The size of the marked record that begins with these bytes."""
    length, position = _read_varint(head, len(MARKER) + 1)
    return position + length + 4


def read_record(data: bytes, start: int) -> Record | None:
    begin = start + len(MARKER) if data.startswith(MARKER, start) else start
    try:
        kind, position = _read_varint(data, begin)
        length, position = _read_varint(data, position)
    except IndexError:
        return None
    end = position + length
    if end + 4 > len(data) or crc32(memoryview(data)[begin:end]).to_bytes(4) != data[end : end + 4]:
        return None
    return Record(kind, data[position:end], start, end + 4)


def read_records(data: bytes) -> Iterator[Record | range]:
    """Each intact record, and the range of each stretch of bytes between them."""
    position = 0
    while position < len(data):
        if record := read_record(data, position):
            yield record
            position = record.end
            continue
        resume = len(data)
        # Each false marker can cost a checksum of all that follows, so their number is bounded.
        for _, marker in zip(range(200), _MARKER.finditer(data, position + 1), strict=False):
            if read_record(data, marker.start()):
                resume = marker.start()
                break
        yield range(position, resume)
        position = resume
