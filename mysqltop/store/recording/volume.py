"""One recording file: finding its segments quickly, and reading around damage."""

import os
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from zlib import crc32

import msgspec
from msgspec.structs import replace

from mysqltop.errors import UnreadableError
from mysqltop.model.breakdown.summary import Summary
from mysqltop.store.recording.blocks import MALFORMED, Block, TooLargeError, decompress
from mysqltop.store.recording.payload import at_offset
from mysqltop.store.recording.records import (
    HEADER,
    MAGIC,
    MARKER,
    VERSION,
    BaseRecord,
    Index,
    Key,
    Kind,
    ObservedMinute,
    Record,
    SegmentEntry,
    SummaryEntry,
    SummaryRecord,
    read_record,
    read_records,
    read_tick,
    record_size,
)
from mysqltop.store.recording.summaries import Stored
from mysqltop.store.recording.summary_format import unpack_summary
from mysqltop.timeline import Mark, show_time

MAX_SEGMENT = 512 * 2**20
CACHED_BYTES = 24 * 2**20
_SEARCH_STEP = 2**18
_INDEX_MARKER = MARKER + bytes([Kind.INDEX])


@dataclass(slots=True)
class Contents:
    blocks: dict[str, list[Block]] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    bases: list[tuple[int, int]] = field(default_factory=list)
    summaries: list[SummaryEntry] = field(default_factory=list)
    observed: dict[tuple[str, int], ObservedMinute] = field(default_factory=dict)


class SegmentCache:
    """The segments read last, shared by all the files of a directory."""

    def __init__(self) -> None:
        self._kept: dict[FileSegment, Contents] = {}

    def get(self, segment: "FileSegment") -> Contents:
        contents = self._kept.get(segment)
        if contents is None:
            contents = segment.volume.parse(segment.start, segment.length)
            # Built anew, because a search reads from another thread.
            kept = [*self._kept.items(), (segment, contents)][-64:]
            while len(kept) > 8 and sum(each.length for each, _ in kept) > CACHED_BYTES:
                del kept[0]
            self._kept = dict(kept)
        return contents

    def clear(self) -> None:
        self._kept = {}


@dataclass(slots=True, eq=False)
class FileSegment:
    volume: "Volume"
    start: int
    length: int
    first: float
    checksum: int

    def blocks(self) -> Mapping[str, Sequence[Block]]:
        return self.volume.cache.get(self).blocks

    def base(self, number: int) -> bytes:
        return self.volume.base(number)

    def report(self, block: Block, position: int, error: Exception) -> None:
        self.volume.report(block, position, error)


class Volume:
    def __init__(self, path: Path, cache: SegmentCache) -> None:
        self.path = path
        self.cache = cache
        self.segments: list[FileSegment] = []
        self.marks: list[Mark] = []
        self.spans: dict[str, tuple[float, float]] = {}
        self.damage: dict[object, str] = {}
        self.too_large = False
        self._bases: dict[int, list[int]] = {}
        self._summaries: dict[str, array[float]] = {}
        """By server, four numbers for each: a fleet's week has a million."""
        self._readable: dict[tuple[str, float], int] = {}
        self._names: Mapping[str, str] | None = None
        try:
            self.size = path.stat().st_size
            self._check_header()
            self._find_segments()
        except OSError as error:
            raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
        self._as_recorded = (self.spans, self.marks, self._summaries)

    def rename(self, names: Mapping[str, str]) -> None:
        spans, marks, summaries = self._as_recorded
        self._names = names
        self.spans = {names[server]: span for server, span in spans.items() if server in names}
        self.marks = [replace(mark, server=names[mark.server]) for mark in marks if mark.server in names]
        self._summaries = {names[server]: each for server, each in summaries.items() if server in names}
        self.cache.clear()

    def verify(self) -> None:
        """Look for damage now, rather than when a segment is first needed."""
        for segment in self.segments:
            if segment.checksum != crc32(self._read_or_note(segment.start, segment.length)):
                self.parse(segment.start, segment.length)

    def base(self, number: int) -> bytes:
        for position in self._bases.get(number, ()):
            if (record := self._marked_record(position)) and record.kind == Kind.BASE:
                return msgspec.msgpack.decode(record.body, type=BaseRecord).data
        raise LookupError("the tables that they build on are lost")

    def summaries(self, server: str) -> Iterator[Stored]:
        numbers = iter(self._summaries.get(server, ()))
        for length, start, end, position in zip(numbers, numbers, numbers, numbers, strict=True):
            yield Stored(int(length), start, end, partial(self._summary, int(position)))

    def _summary(self, position: int) -> Summary | None:
        """Read the summary at a position, or return None if it is damaged.

        Its loss is not reported, since the ticks make up for it.
        """
        try:
            if (record := self._marked_record(position)) and record.kind == Kind.SUMMARY:
                stored = msgspec.msgpack.decode(record.body, type=SummaryRecord)
                return unpack_summary(stored.data, partial(self.base, stored.base))
        except MALFORMED:
            pass
        return None

    def report(self, block: Block, position: int, error: Exception) -> None:
        if position >= len(block.clocks):
            return
        self.too_large |= isinstance(error, TooLargeError)
        why = error if type(error) in (TooLargeError, LookupError) else "they are malformed"
        first, last = show_time(block.clocks[position]), show_time(block.clocks[-1])
        lost = f"{block.server}'s samples from {first} to {last}"
        self.damage[block.server, block.clocks[0]] = f"{self.path.name}: {lost} cannot be read: {why}"
        self._readable[block.server, block.clocks[0]] = position
        del block.clocks[position:], block.packed[position:]

    def parse(self, start: int, length: int) -> Contents:
        contents = Contents()
        open_blocks: dict[int, Block] = {}
        last_clock = None
        for record in read_records(self._read_or_note(start, length)):
            try:
                if isinstance(record, Record):
                    last_clock = _take(record, start, contents, open_blocks) or last_clock
                    continue
            except MALFORMED:
                record = range(record.start, record.end) if isinstance(record, Record) else record
            # A lost record may have been any server's, and no block can go on without one of its own.
            open_blocks.clear()
            self._note_damage(start + record.start, start + record.stop, last_clock)
        if (names := self._names) is not None:
            contents.blocks = {
                names[server]: [Block(names[server], each.base, each.clocks, each.packed) for each in blocks]
                for server, blocks in contents.blocks.items()
                if server in names
            }
        for block in (block for blocks in contents.blocks.values() for block in blocks):
            if (readable := self._readable.get((block.server, block.clocks[0]))) is not None:
                del block.clocks[readable:], block.packed[readable:]
        return contents

    def _note_damage(self, start: int, stop: int, clock: float | None) -> None:
        after = f" after {show_time(clock)}" if clock else ""
        if stop >= self.size:
            problem = f"its last {stop - start:,} bytes{after} are cut short or damaged"
        else:
            problem = f"bytes {start:,} to {stop:,} are damaged, and any samples in them{after} are lost"
        if len(self.damage) < 1000:
            self.damage.setdefault(stop, f"{self.path.name}: {problem}")

    def _read(self, start: int, length: int) -> bytes:
        # Opened for each read: a directory can hold more files than a process may keep open.
        with self.path.open("rb", buffering=0) as file:
            return os.pread(
                file.fileno(), max(min(length, MAX_SEGMENT, self.size - start), 0), min(start, self.size)
            )

    def _read_or_note(self, start: int, length: int) -> bytes:
        try:
            return self._read(start, length)
        except OSError as error:
            self.damage["file"] = f"{self.path.name} can no longer be read: {error.strerror}"
            return b""

    def _marked_record(self, position: int) -> Record | None:
        data = self._read_or_note(position, 4096)
        try:
            size = record_size(data)
        except IndexError:
            return None
        if position + size > self.size:
            return None
        return read_record(data if size <= len(data) else self._read_or_note(position, size), 0)

    def _check_header(self) -> None:
        header = self._read(0, len(HEADER))
        if not header.startswith(MAGIC):
            raise UnreadableError(f"{self.path} is not a mysqltop recording")
        version, check = (int.from_bytes(header[at : at + 2]) for at in (len(MAGIC), len(MAGIC) + 2))
        if version > VERSION:
            damaged = "" if version ^ check == 0xFFFF else ", or its header is damaged"
            raise UnreadableError(
                f"{self.path} is a recording of version {version}{damaged}; "
                f"this mysqltop reads up to version {VERSION}, so upgrade it"
            )

    def _index_at(self, position: int) -> tuple[Index, int] | None:
        """The index, and where it ends."""
        record = self._marked_record(position)
        if record is None or record.kind != Kind.INDEX:
            return None
        try:
            index = msgspec.msgpack.decode(decompress(record.body), type=Index)
            last = index.segments[-1]
        except TooLargeError as error:
            raise UnreadableError(f"{self.path} is refused: {error}") from None
        except MALFORMED:
            return None
        # Bytes that were lost or inserted earlier in the file have made all its positions wrong.
        return (index, position + record.end) if last.start + last.length == position else None

    def _index_markers(self, end: int) -> Iterator[int]:
        """Positions before `end`, last first."""
        for stop in range(end, 0, -_SEARCH_STEP):
            start = max(stop - _SEARCH_STEP, 0)
            data = self._read(start, stop - start + len(_INDEX_MARKER) - 1)
            found = len(data)
            while (found := data.rfind(_INDEX_MARKER, 0, found)) >= 0:
                yield start + found

    def _find_segments(self) -> None:
        """Walk the chain of indexes back. What lies between those that can be read is parsed instead."""
        parts: list[Index] = []
        end = self.size
        expected: int | None = None
        while end > len(HEADER):
            found = self._index_at(expected) if expected is not None and expected < end else None
            position = expected or 0
            for candidate in () if found else self._index_markers(end):
                if found := self._index_at(position := candidate):
                    break
            index, after = found or (None, len(HEADER))
            if after < end:
                parts.append(self._unindexed(after, end))
            if index is None:
                break
            parts.append(index)
            end = min([position, *(entry.start for entry in index.segments)])
            expected = index.previous
        for part in reversed(parts):
            self._adopt(part)

    def _unindexed(self, start: int, end: int) -> Index:
        contents = self.parse(start, end - start)
        if end - start > MAX_SEGMENT:
            self._note_damage(start + MAX_SEGMENT, end, None)
        spans = {name: (each[0].clocks[0], each[-1].clocks[-1]) for name, each in contents.blocks.items()}
        first = min((first for first, _ in spans.values()), default=None)
        entries = [] if first is None else [SegmentEntry(start, end - start, -1, first)]
        return Index(None, entries, contents.bases, contents.marks, spans, contents.summaries)

    def _adopt(self, index: Index) -> None:
        self.segments += (
            FileSegment(self, entry.start, entry.length, entry.first, entry.checksum)
            for entry in index.segments
        )
        self.marks += (mark for mark in index.marks if _is_time(mark.wall) and _is_time(mark.clock))
        for number, position in index.bases:
            self._bases.setdefault(number, []).append(position)
        for server, *numbers in index.summaries:
            self._summaries.setdefault(server, array("d")).extend(numbers)
        for server, (first, last) in index.spans.items():
            known = self.spans.get(server, (first, last))
            self.spans[server] = (min(first, known[0]), max(last, known[1]))


def _take(record: Record, origin: int, contents: Contents, open_blocks: dict[int, Block]) -> float | None:
    """Add the record to the contents, and give its clock if it is a tick."""
    if record.kind >= Kind.TICK:
        if block := open_blocks.get(record.kind - Kind.TICK):
            step, data = read_tick(record.body)
            block.clocks.append(max(at_offset(step, block.clocks[-1]), block.clocks[-1]))
            block.packed.append(data)
            return block.clocks[-1]
    elif record.kind == Kind.KEY:
        key = msgspec.msgpack.decode(record.body, type=Key)
        open_blocks[key.block] = Block(key.server, key.base, [key.clock], [key.data])
        contents.blocks.setdefault(key.server, []).append(open_blocks[key.block])
        return key.clock
    elif record.kind == Kind.BASE:
        number = msgspec.msgpack.decode(record.body, type=BaseRecord).number
        contents.bases.append((number, origin + record.start))
    elif record.kind == Kind.SUMMARY:
        each = msgspec.msgpack.decode(record.body, type=SummaryRecord)
        contents.summaries.append((each.server, each.length, each.start, each.end, origin + record.start))
    elif record.kind == Kind.OBSERVED:
        minute = msgspec.msgpack.decode(record.body, type=ObservedMinute)
        contents.observed[minute.server, minute.start] = minute
    elif record.kind == Kind.MARKS:
        contents.marks += msgspec.msgpack.decode(record.body, type=list[Mark])
    return None


def _is_time(seconds: float) -> bool:
    return -2e10 < seconds < 2e11
