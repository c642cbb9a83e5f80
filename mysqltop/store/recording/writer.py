"""Writing a recording. docs/recording-format.md gives the format in full.

A file is a header and then checksummed records, and is only ever appended to.

    base    one server's tables in full. It is written twice, because so much depends on it.
    key     a server's whole frame, as differences from a base. It begins a block: one zstd stream.
    tick    the next tick of a block, as differences from the one before, flushed so that it stands whole.
    marks   points on the timeline.
    summary one server's workload in a minute, ten minutes or an hour. The ticks can give it again.
    observed  one server's findings in a minute, for a report. The ticks can give them again too.
    index   ends a segment, which is about a minute in which every server has begun a new block. It lists
            that segment and points to the index before; every sixtieth lists all sixty.

A reader finds the last index from the end of the file and follows the chain back, so opening costs
little and nothing has to be written at the end. After damage it resumes at the next marked record.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from zlib import crc32

import msgspec

from mysqltop.errors import UsageError
from mysqltop.store.recording.blocks import compress
from mysqltop.store.recording.packer import Base, Packed
from mysqltop.store.recording.payload import offset
from mysqltop.store.recording.records import (
    HEADER,
    BaseRecord,
    Index,
    Key,
    Kind,
    ObservedMinute,
    SegmentEntry,
    frame,
    frame_object,
    frame_tick,
)
from mysqltop.text import printable
from mysqltop.timeline import Mark

SEGMENTS_PER_CHAPTER = 60
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | os.O_CLOEXEC


class Layout:
    """Turns packed ticks into the bytes that come next in one file."""

    def __init__(self) -> None:
        self.size = 0
        self._pending: list[bytes] = []
        self._spans: dict[str, tuple[float, float]] = {}
        self._last_index: int | None = None
        self._chapter = Index(None, [], [], [], {})
        self._written_bases: dict[str, int] = {}
        self._single_bases: list[Base] = []
        self._checksum = 0
        self._put(HEADER)
        self._begin_segment()

    def add(self, tick: Packed, marks: Sequence[Mark] = (), observed: ObservedMinute | None = None) -> bytes:
        if tick.begins_segment:
            self._end_segment()
        # Before the key frame, since damage within a block would cost the rest of it.
        for each in tick.summaries:
            self._segment.summaries.append((each.server, each.length, each.start, each.end, self.size))
            self._put(frame_object(Kind.SUMMARY, each))
        if observed:
            self._put(frame_object(Kind.OBSERVED, observed))
        if tick.base:
            self._begin_block(tick, tick.base)
        else:
            step = offset(tick.clock, self._spans[tick.server][1])
            self._put(frame_tick(self._blocks[tick.server], step, tick.data))
        self._spans[tick.server] = (self._spans.get(tick.server, (tick.clock,))[0], tick.clock)
        if marks:
            marks = [_encodable(mark) for mark in marks]
            self._segment.marks += marks
            self._put(frame_object(Kind.MARKS, marks))
        return self._take()

    def finish(self) -> bytes:
        self._end_segment(last=True)
        return self._take()

    def _begin_segment(self) -> None:
        self._segment = Index(self._last_index, [], [], [], self._spans)
        self._blocks: dict[str, int] = {}
        self._first_clocks: list[float] = []
        self._start, self._checksum = self.size, 0

    def _begin_block(self, tick: Packed, base: Base) -> None:
        if self._written_bases.get(tick.server) != base.number:
            self._written_bases[tick.server] = base.number
            self._single_bases.append(base)
            self._put_base(base)
        number = self._blocks[tick.server] = len(self._first_clocks)
        self._first_clocks.append(tick.clock)
        self._put(frame_object(Kind.KEY, Key(number, tick.server, base.number, tick.clock, tick.data)))

    def _put_base(self, base: Base) -> None:
        self._segment.bases.append((base.number, self.size))
        self._put(frame_object(Kind.BASE, BaseRecord(*base)))

    def _end_segment(self, last: bool = False) -> None:
        if not self._first_clocks:
            return
        while self._single_bases:
            self._put_base(self._single_bases.pop())
        index, chapter = self._segment, self._chapter
        index.segments.append(
            SegmentEntry(self._start, self.size - self._start, self._checksum, min(self._first_clocks))
        )
        chapter.segments += index.segments
        chapter.bases += index.bases
        chapter.marks += index.marks
        chapter.summaries += index.summaries
        self._last_index = self.size
        if last or len(chapter.segments) == SEGMENTS_PER_CHAPTER:
            index, chapter.spans = chapter, self._spans
            self._chapter = Index(self._last_index, [], [], [], {})
        self._put(frame(Kind.INDEX, compress(msgspec.msgpack.encode(index))))
        self._begin_segment()

    def _put(self, data: bytes) -> None:
        self._pending.append(data)
        self._checksum = crc32(data, self._checksum)
        self.size += len(data)

    def _take(self) -> bytes:
        data, self._pending = b"".join(self._pending), []
        return data


def _encodable(mark: Mark) -> Mark:
    return msgspec.structs.replace(
        mark, text=printable(mark.text), key=mark.key.encode(errors="replace").decode()
    )


def create(path: Path) -> int:
    """A new file that only its owner can read. It never replaces a file or follows a link."""
    try:
        return os.open(path, NEW_FILE, 0o600)
    except FileExistsError:
        raise UsageError(f"{path} already exists, and a recording never overwrites a file") from None
    except OSError as error:
        raise UsageError(f"cannot create {path}: {error.strerror}") from None


def write_recording(path: Path, ticks: Iterable[tuple[Packed, Sequence[Mark]]]) -> int:
    """Write a whole recording, and give the number of its ticks."""
    layout, written = Layout(), 0
    try:
        with open(create(path), "wb") as file:
            for tick, marks in ticks:
                file.write(layout.add(tick, marks))
                written += 1
            file.write(layout.finish())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise UsageError(f"cannot write all of {path}: {error.strerror}") from None
    return written
