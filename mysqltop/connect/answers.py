"""Turning the bytes of a text-protocol answer into a Result.

This is the hottest code of a tick, so it does without a driver's object for each packet and column. It
does no I/O. A packet is a 3-byte length, a sequence number and a payload. An answer is an OK packet, an
error packet, or: a column count, the column definitions, EOF, the rows, EOF.
"""

import sys
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, compress, count, repeat
from operator import ne
from typing import Any, NamedTuple

from msgspec import Struct

from mysqltop.errors import ServerError
from mysqltop.readings import Result, Row, Value
from mysqltop.text import one_line

MAX_PAYLOAD = 0xFFFFFF
"""A payload of this length goes on in the next packet."""

_OK, _NULL, _LOCAL_INFILE, _EOF, _ERROR = 0x00, 0xFB, 0xFB, 0xFE, 0xFF
_LENGTH_BYTES = {0xFC: 2, 0xFD: 3, 0xFE: 8}
_MORE_RESULTS = 0x08

_LONGEST_WORD, _LONGEST_TEXT = 64, 1024
_words: dict[str, str] = {}
"""One copy of each name, user and state. From Python 3.12, sys.intern would keep every one for ever."""
_texts: dict[str, str] = {}
"""The same for statements, which come again in every answer whose counters have moved."""
_pairs: dict[Row, Row] = {}
"""One copy of each name with its value: a fleet's servers have most variables and idle counters in common."""
_SHARED: Sequence[tuple[dict[Any, Any], int]] = ((_words, 20_000), (_texts, 3000), (_pairs, 20_000))
"""Each with the size above which it is emptied."""


def _wide_hash(payload: bytes) -> int:
    """For a 32-bit Python, whose own hashes would now and then take a changed row for the old one."""
    return (hash(payload) & 0x7FFFFFFF) << 32 | hash(payload + b".") & 0xFFFFFFFF


_hash: Callable[[bytes], int] = hash if sys.hash_info.width >= 64 else _wide_hash

Converter = Callable[[str], Value] | None
_CONVERTERS: dict[int, Converter] = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13), int),  # TINY, SHORT, LONG, LONGLONG, INT24, YEAR
    **dict.fromkeys((0, 4, 5, 246), float),  # DECIMAL, FLOAT, DOUBLE, NEWDECIMAL
}


class ProtocolError(ServerError):
    """The bytes make no sense, so nothing more can be read from this link."""


class Heading(NamedTuple):
    columns: tuple[str, ...]
    converters: tuple[Converter, ...]


class Memo(Struct):
    """A statement's last answer by its bytes: what comes again is neither parsed nor stored twice."""

    heading: Heading | None = None
    rows: Sequence[Row] = ()
    hashes: Sequence[int] = ()
    """Of the rows' payloads, in a fraction of their memory. They have 64 bits, and a secret seed."""
    size: int = 0
    """Bytes of the payloads."""


def read_length(data: bytes, at: int) -> tuple[int, int]:
    """A length-encoded integer, and where it ends."""
    width = _LENGTH_BYTES.get(data[at])
    if width is None:
        return data[at], at + 1
    return int.from_bytes(data[at + 1 : at + 1 + width], "little"), at + 1 + width


def read_error(payload: bytes) -> ServerError:
    message = payload[9:] if payload[3:4] == b"#" else payload[3:]
    return ServerError(
        one_line(message.decode(errors="replace"), 600), int.from_bytes(payload[1:3], "little")
    )


def read_row(payload: bytes, converters: tuple[Converter, ...]) -> Row:
    # Latin-1 keeps the offsets, so one decoding serves every ASCII cell.
    text = payload.decode("latin-1")
    row: list[Value] = []
    end = 0
    for convert in converters:
        length = payload[end]
        start = end + 1
        if length >= _NULL:
            if length == _NULL:
                row.append(None)
                end = start
                continue
            length, start = read_length(payload, end)
        end = start + length
        cell = text[start:end]
        if convert:
            try:
                row.append(convert(cell))
            except ValueError:  # Proxies declare numbers and send text.
                row.append(cell)
        elif not cell.isascii():
            row.append(payload[start:end].decode(errors="replace"))
        elif length <= _LONGEST_WORD:
            row.append(cell if cell.isdigit() else _words.setdefault(cell, cell))
        else:
            row.append(_texts.setdefault(cell, cell) if length <= _LONGEST_TEXT else cell)
    if end != len(payload):
        raise IndexError
    return tuple(row)


def _read_definition(payload: bytes) -> tuple[str, Converter]:
    """Return a column's name and converter from its definition.

    Six strings (catalog, schema, table, its original, name, its original), then fixed fields.
    """
    strings, at = [], 0
    for _ in range(6):
        length, at = read_length(payload, at)
        strings.append(payload[at : at + length])
        at += length
    return strings[4].decode(errors="replace").lower(), _CONVERTERS.get(payload[at + 7])


@lru_cache(maxsize=256)
def _read_heading(definitions: tuple[bytes, ...]) -> Heading:
    described = [_read_definition(definition) for definition in definitions]
    return Heading(tuple(name for name, _ in described), tuple(converter for _, converter in described))


def _read_rows(payloads: list[bytes], heading: Heading, memo: Memo) -> Sequence[Row] | None:
    """The rows up to the first EOF, or None if that is still to come."""
    old_rows = memo.rows if heading == memo.heading else ()
    old, new = memo.hashes if old_rows else (), list(map(_hash, payloads))
    # Most rows keep their place, which is quicker to see than to look each one up.
    differing = list(compress(count(), map(ne, old, new)))
    moved = {old[at]: old_rows[at] for at in chain(differing, range(len(payloads), len(old)))}
    rows: list[Any] = [*old_rows, *repeat(None, len(payloads) - len(old))]
    for copies, most in _SHARED:
        if len(copies) > most:
            copies.clear()
    for at in chain(differing, range(len(old), len(payloads))):
        payload = payloads[at]
        if payload[0] == _EOF and len(payload) < 9:
            break
        rows[at] = moved.get(new[at]) or read_row(payload, heading.converters)
    else:
        return None
    if differing or at != len(old_rows) or heading != memo.heading:
        if not old_rows and heading.converters == (None, None):
            rows = [_pairs.setdefault(row, row) for row in rows[:at]]
        memo.heading, memo.rows, memo.hashes = heading, rows[:at], array("q", new[:at])
        memo.size = sum(map(len, payloads))
    return memo.rows


class Packets:
    """Cuts a stream into payloads."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._missing = 0
        self._long: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        if self._chunks:
            self._chunks.append(data)
            self._missing -= len(data)
            if self._missing > 0:
                return []
            data = b"".join(self._chunks)
        payloads = []
        at, end, size, long = 0, 0, len(data), self._long
        while (start := at + 4) <= size:
            end = start + data[at]
            if data[at + 1] or data[at + 2] or long or end > size:  # Few packets are any of these.
                end += data[at + 1] * 256 + data[at + 2] * 65536
                if end > size:
                    break
                long.append(data[start:end])
                if end - start < MAX_PAYLOAD:
                    payloads.append(b"".join(long))
                    long.clear()
            else:
                payloads.append(data[start:end])
            at = end
        self._chunks = [data[at:]] if at < size else []
        self._missing = end - size
        return payloads


class Answer:
    """One statement's answer, fed as it arrives. Of several result sets, the first is kept."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._packets = Packets()
        self._payloads: list[bytes] = []
        self._first: Result | None = None

    def feed(self, data: bytes) -> Result | None:
        """The result once it is whole. Raises the server's error."""
        payloads = self._packets.feed(data)
        if not payloads:
            return None
        self._payloads += payloads
        try:
            return self._finish() if self._may_be_whole() else None
        except IndexError:
            raise ProtocolError("the server sent a malformed answer", 2027) from None

    def _may_be_whole(self) -> bool:
        last = self._payloads[-1]
        return last[0] in (_OK, _ERROR) or _is_eof(last) or self._payloads[0][0] == _LOCAL_INFILE

    def _finish(self) -> Result | None:
        while payloads := self._payloads:
            head = payloads[0]
            if head[0] == _LOCAL_INFILE:
                raise ProtocolError("the server asked for a local file, which mysqltop never sends", 2068)
            if payloads[-1][0] == _ERROR:
                raise read_error(payloads[-1])
            if head[0] == _OK:
                status_at = read_length(head, read_length(head, 1)[1])[1]
                end, status = 0, head[status_at]
            else:
                if not (end := self._read_set(read_length(head, 0)[0])):
                    return None
                status = payloads[end][3]
            if not status & _MORE_RESULTS:
                return self._first or Result((), ())
            del payloads[: end + 1]
        return None

    def _read_set(self, width: int) -> int:
        """Where the result set at the front ends, or 0 if more of it is to come."""
        payloads = self._payloads
        first_row = width + 2
        if len(payloads) <= first_row or not (_is_eof(payloads[-1]) or self._first or self._ends_in_ok()):
            return 0
        if not _is_eof(payloads[width + 1]):
            raise IndexError
        heading = _read_heading(tuple(payloads[1 : width + 1]))
        rows = _read_rows(payloads[first_row:], heading, Memo() if self._first else self._memo)
        if rows is None:
            return 0
        self._first = self._first or Result(heading.columns, rows)
        return first_row + len(rows)

    def _ends_in_ok(self) -> bool:
        """Tell whether the last packet is an OK.

        An OK packet begins like a row whose first cell is empty, but it follows a set's last EOF.
        """
        before = self._payloads[-2]
        return _is_eof(before) and bool(before[3] & _MORE_RESULTS)


def _is_eof(payload: bytes) -> bool:
    return payload[0] == _EOF and len(payload) < 9
