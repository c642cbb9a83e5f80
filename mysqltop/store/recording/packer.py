"""Deciding where segments, key frames and bases go, for a file and for the rewind buffer alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from mysqltop.model.breakdown.periods import PeriodReader
from mysqltop.model.breakdown.summary import Summary
from mysqltop.readings import Frame
from mysqltop.store.recording.blocks import BlockWriter, compress
from mysqltop.store.recording.payload import Table, base_tables, pack_base
from mysqltop.store.recording.records import SummaryRecord
from mysqltop.store.recording.summarizer import Summarizer
from mysqltop.store.recording.summary_format import pack_summary
from mysqltop.timeline import Vitals

# A window keeps the first tick of each of these periods, so a seek finds most of its ticks in key frames.
LONG_PERIOD = 60
SHORT_PERIOD = 10
LARGE_BLOCK = 45_000
"""Bytes of ticks. With more, and twice its key frame, a block is slow to seek in and ends early."""
FLEET = 16
"""With more servers than this, each must take little memory."""
KEYS_PER_BASE = 20
"""A new base is due when the key frames since the last add up to this many times its size."""


class Base(NamedTuple):
    number: int
    packed: bytes


class Packed(NamedTuple):
    """One tick, ready to be stored."""

    server: str
    clock: float
    data: bytes
    base: Base | None
    """Given when the tick is a key frame, which begins a block."""
    begins_segment: bool
    summaries: Sequence[SummaryRecord] = ()
    """Those that were finished just before it."""

    @property
    def size(self) -> int:
        return len(self.data) + sum(len(each.data) for each in self.summaries)


@dataclass(slots=True)
class _Stream:
    frame: Frame
    base: Base
    tables: dict[str, Table]
    """The base's. Most of their rows are still in use, and are seen to be unchanged by their identity."""
    base_clock: float
    writer: BlockWriter | None = None
    key_bytes: int = 0
    room: int = 0
    """Bytes until the block is large."""


class Packer:
    def __init__(self, *, short_start: bool = False) -> None:
        """With `short_start` the first segments are short, so that damage costs a brief recording little.

        The first base is then soon replaced as well.
        """
        self._short_start = short_start
        self._streams: dict[str, _Stream] = {}
        self.period: Summary | None = None
        """The period that ended with the last tick, if one did."""
        self._summarizers: dict[str, tuple[PeriodReader, Summarizer]] = {}
        self._base_numbers = count()
        self._first_clock: float | None = None
        self._segment_clock: float | None = None
        self._large = False
        self._renewals = 0

    def interrupt(self) -> None:
        """Begin a new segment with the next tick: the last one was not stored."""
        self._segment_clock = None

    def segment_is_due(self, clock: float) -> bool:
        if self._segment_clock is None or self._first_clock is None:
            return True
        young = self._short_start and clock - self._first_clock < LONG_PERIOD / 2
        period = SHORT_PERIOD if self._large or young else LONG_PERIOD
        return clock // period > self._segment_clock // period

    def pack(self, frame: Frame, vitals: Vitals) -> Packed:
        tick = frame.tick
        if begins_segment := self.segment_is_due(tick.clock):
            self._begin_segment(tick.clock)
        stream = self._streams.get(tick.server)
        if stream and stream.writer and stream.frame.advance(tick) == frame:
            data, base = stream.writer.pack(frame, vitals), None
            stream.room -= len(data)
            self._large |= stream.room < 0
        else:
            if stream is None or _has_outgrown_its_base(stream, frame) or self._renews(stream):
                tables = base_tables(frame)
                base = Base(next(self._base_numbers), compress(pack_base(tables)))
                stream = self._streams[tick.server] = _Stream(frame, base, tables, tick.clock)
            stream.writer = BlockWriter(stream.base.packed, stream.tables, lean=len(self._streams) > FLEET)
            data, base = stream.writer.pack(frame, vitals), stream.base
            stream.key_bytes += len(data)
            stream.room = max(LARGE_BLOCK, 2 * len(data))
        stream.frame = frame
        return Packed(
            tick.server, tick.clock, data, base, begins_segment, self._summarize(frame, stream.base)
        )

    def _summarize(self, frame: Frame, base: Base) -> Sequence[SummaryRecord]:
        server, clock = frame.tick.server, frame.tick.clock
        if server not in self._summarizers:
            self._summarizers[server] = (PeriodReader(), Summarizer(clock))
        periods, summarizer = self._summarizers[server]
        self.period = periods.add(frame)
        return tuple(
            SummaryRecord(server, length, start, end, base.number, pack_summary(summary, base.packed))
            for length, start, end, summary in summarizer.add(clock, self.period)
        )

    def _renews(self, stream: _Stream) -> bool:
        """A fleet's bases come due together, and all at once they would take seconds."""
        is_due = stream.key_bytes > KEYS_PER_BASE * len(stream.base.packed) or self._has_settled(stream)
        self._renewals += is_due
        return is_due and self._renewals <= max(FLEET, len(self._streams) // 10)

    def _has_settled(self, stream: _Stream) -> bool:
        """The first base lacks what watching itself brings: our own digests, histograms and the baseline."""
        settled = (self._first_clock or 0) + SHORT_PERIOD
        return self._short_start and stream.base_clock < settled <= stream.frame.tick.clock

    def _begin_segment(self, clock: float) -> None:
        if self._first_clock is None:
            self._first_clock = clock
        self._segment_clock, self._large, self._renewals = clock, False, 0
        for server, stream in list(self._streams.items()):
            stream.writer = None
            if clock - stream.frame.tick.clock > 10 * max(stream.frame.tick.interval, LONG_PERIOD):
                del self._streams[server], self._summarizers[server]


def _has_outgrown_its_base(stream: _Stream, frame: Frame) -> bool:
    unknown = sum(len(each.rows) for source, each in frame.latest.items() if source not in stream.tables)
    return unknown > sum(len(table.rows) for table in stream.tables.values()) / 2
