"""Moving through stored segments: the part of a Past that files and the rewind buffer share."""

import heapq
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf, nextafter
from operator import attrgetter
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import REACH, RECENT_TICKS, Window, pack_older, window_positions
from mysqltop.readings import Frame, Tick
from mysqltop.store.recording.blocks import MALFORMED, Block, BlockReader, read_vitals
from mysqltop.store.recording.packer import FLEET
from mysqltop.store.recording.payload import Known, carried_readings
from mysqltop.store.recording.records import ObservedMinute
from mysqltop.store.recording.summaries import ServerSummaries, Stored
from mysqltop.timeline import Mark, Moment, Vitals


class Segment(Protocol):
    """About a minute of every server."""

    @property
    def first(self) -> float:
        """The earliest clock in it."""

    def __hash__(self) -> int: ...

    def blocks(self) -> Mapping[str, Sequence[Block]]: ...

    def base(self, number: int) -> bytes:
        """The base, still compressed."""

    def report(self, block: Block, position: int, error: Exception) -> None:
        """Take note that the block cannot be read from this position on."""


class Entry(NamedTuple):
    frame: Frame
    vitals: Vitals


Place = tuple[Segment, Block, int]


@dataclass(slots=True)
class _Cursor:
    """Where a server was last looked at, so that the next tick costs one tick."""

    snapshots: dict[float, Snapshot] = field(default_factory=dict)
    reader: BlockReader | None = None
    known: Known | None = None

    def keep(self, snapshots: dict[float, Snapshot]) -> None:
        self.snapshots = snapshots
        if self.known is not None:
            self.known.clear()
            for frame in (snapshot.frame for snapshot in snapshots.values()):
                for readings in (frame.previous, frame.latest):
                    self.known.update({(name, each.clock): each for name, each in readings.items()})


class StoredPast(ABC):
    """`entries` and `ticks` may run in another thread; the rest belongs to one."""

    def __init__(self) -> None:
        self.notes: Sequence[str] = ()
        """What was assumed in order to read it, such as a time zone."""
        self._spans: dict[str, tuple[float, float]] = {}
        self._marks: list[Mark] = []
        self._cursors: dict[str, _Cursor] = {}
        self._summaries: dict[str, ServerSummaries] = {}
        """Of the last two servers whose workload was asked for."""
        self._charts = lru_cache(maxsize=128)(_chart)

    @property
    def spans(self) -> Mapping[str, tuple[float, float]]:
        """The clocks of each server's first and last tick."""
        return self._spans

    @property
    def marks(self) -> Sequence[Mark]:
        return self._marks

    @property
    @abstractmethod
    def damage(self) -> Sequence[str]: ...

    @abstractmethod
    def segments(self, server: str) -> Sequence[Segment]:
        """Return the segments that may hold the server, oldest first. The sequence is never changed."""

    @abstractmethod
    def stored_summaries(self, server: str) -> Sequence[Stored]: ...

    @property
    def servers(self) -> Sequence[str]:
        return list(self.spans)

    @property
    def span(self) -> tuple[float, float] | None:
        spans = list(self.spans.values())
        return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None

    def window_at(self, server: str, clock: float) -> Window | None:
        cursor = self._cursors.setdefault(server, _Cursor(known={}))
        while places := self._within_reach(server, clock):
            snapshots = {}
            for position in window_positions([block.clocks[index] for _, block, index in places]):
                _, block, index = place = places[position]
                snapshot = cursor.snapshots.get(block.clocks[index]) or _read_snapshot(cursor, place)
                if snapshot is None:
                    break  # The block has lost its unreadable end, so another window is due.
                snapshots[snapshot.clock] = snapshot
            else:
                cursor.keep(snapshots)
                window = Window(tuple(snapshots.values()))
                if len(self._spans) > FLEET:
                    pack_older(window.snapshots)
                return window
        return None

    def kept_moment(self, clock: float, servers: Sequence[str]) -> Moment | None:
        return None

    def rest(self) -> None:
        self._cursors.clear()

    def step(self, server: str, clock: float, ticks: int) -> float:
        places = self._after(server, clock) if ticks > 0 else self._back_from(server, clock)
        for _, (_, block, index) in zip(range(ticks if ticks > 0 else 1 - ticks), places, strict=False):
            clock = block.clocks[index]
        first, last = self.spans.get(server, (clock, clock))
        return min(max(clock, first), last)

    def vitals(self, server: str, clock: float, count: int) -> Sequence[tuple[float, Vitals]]:
        found = []
        for _, (segment, block, index) in zip(range(count), self._back_from(server, clock), strict=False):
            chart = self._charts(segment, block, len(block.clocks))
            if index < len(chart):
                found.append((block.clocks[index], chart[index]))
        return found[::-1]

    def clocks_before(self, server: str, clock: float) -> Iterator[float]:
        """Yield the clocks of the server's earlier ticks, newest first."""
        return (block.clocks[index] for _, block, index in self._back_from(server, nextafter(clock, -inf)))

    def vitals_between(self, server: str, start: float, end: float) -> list[tuple[float, Vitals]]:
        """Return (clock, vitals) of the ticks from `start` to just before `end`."""
        found, charted, chart = [], None, list[Vitals]()
        for segment, block, index in self._after(server, nextafter(start, -inf)):
            if block.clocks[index] >= end:
                break
            if block is not charted:
                charted, chart = block, _chart(segment, block, len(block.clocks))
            if index < len(chart):
                found.append((block.clocks[index], chart[index]))
        return found

    def observed_minute(self, server: str, start: int, end: float) -> ObservedMinute | None:
        """Return what a recorder has kept of its findings in the minute between these clocks."""
        return None

    def workload(
        self, server: str, start: float | None = None, end: float | None = None, *, exact: bool = False
    ) -> Workload:
        summaries = self._summaries.get(server) or ServerSummaries(self, server)
        others = [pair for pair in self._summaries.items() if pair[0] != server]
        self._summaries = dict([*others[-1:], (server, summaries)])
        return summaries.workload(start, end, exact)

    def span_of(self, server: str) -> tuple[float, float] | None:
        return self.spans.get(server)

    def frames_of(self, server: str, start: float, end: float) -> Iterator[Frame]:
        return (entry.frame for entry in self.entries_of(server, start, end))

    def entries(self, start: float | None = None, end: float | None = None) -> Iterator[Entry]:
        """All servers' frames in order, each with its vitals."""
        streams = [self.entries_of(server, start, end) for server in self.servers]
        return heapq.merge(*streams, key=attrgetter("frame.tick.clock"))

    def entries_of(
        self, server: str, start: float | None = None, end: float | None = None
    ) -> Iterator[Entry]:
        cursor = _Cursor()
        for place in self._after(server, -inf if start is None else nextafter(start, -inf)):
            _, block, index = place
            if end is not None and block.clocks[index] > end:
                return
            if entry := _read(cursor, place, with_vitals=True):
                yield entry

    def ticks(self, start: float | None = None, end: float | None = None) -> Iterator[Tick]:
        return (tick for tick, _ in self.ticks_with_vitals(start, end))

    def ticks_with_vitals(
        self, start: float | None, end: float | None, after: dict[str, Frame] | None = None
    ) -> Iterator[tuple[Tick, Vitals]]:
        """`after` has the frames that the reader holds already, by server, and is kept up to date."""
        last = {} if after is None else after
        for frame, vitals in self.entries(start, end):
            tick, before = frame.tick, last.get(frame.tick.server)
            last[tick.server] = frame
            if before is None or _outline(before.advance(tick)) != _outline(frame):
                forgotten = tuple({**before.latest, **before.failures}) if before else ()
                tick = replace(tick, readings=(*carried_readings(frame), *tick.readings), dropped=forgotten)
            yield tick, vitals

    def _within_reach(self, server: str, clock: float) -> list[Place]:
        """The ticks up to `clock`, from one that is too old for its window."""
        places: list[Place] = []
        horizon = None
        for place in self._back_from(server, clock):
            places.append(place)
            time = place[1].clocks[place[2]]
            horizon = time - REACH if horizon is None else horizon
            if time < horizon and len(places) > RECENT_TICKS:
                break
        return places[::-1]

    def _back_from(self, server: str, clock: float) -> Iterator[Place]:
        """The ticks that are not after `clock`, newest first."""
        first, last = self.spans.get(server, (inf, -inf))
        segments = self.segments(server)
        clock, newer = min(clock, last), inf
        for number in reversed(range(bisect_right(segments, clock, key=attrgetter("first")))):
            if newer <= first or clock < first:
                return
            segment = segments[number]
            for block in reversed(segment.blocks().get(server, ())):
                for index in reversed(range(bisect_right(block.clocks, clock))):
                    if index < len(block.clocks) and block.clocks[index] < newer:
                        newer = block.clocks[index]
                        yield segment, block, index

    def _after(self, server: str, clock: float) -> Iterator[Place]:
        first, last = self.spans.get(server, (inf, -inf))
        segments = self.segments(server)
        # A slow server's tick can land in the segment after the one that its clock belongs to, or before.
        begin = max(bisect_right(segments, max(clock, first), key=attrgetter("first")) - 2, 0)
        for number in range(begin, len(segments)):
            if clock >= last:
                return
            segment = segments[number]
            for block in segment.blocks().get(server, ()):
                index = bisect_right(block.clocks, clock)
                while index < len(block.clocks):
                    clock = block.clocks[index]
                    yield segment, block, index
                    index += 1


def _outline(frame: Frame) -> object:
    """Which readings a frame holds. Their rows would not do: an empty table is [] or () by its block."""
    clocks = [{name: each.clock for name, each in held.items()} for held in (frame.latest, frame.previous)]
    return clocks, frame.failures


def _read(cursor: _Cursor, place: Place, with_vitals: bool = False) -> Entry | None:
    segment, block, index = place
    reader = cursor.reader
    if reader and (reader.block is not block or reader.position > index):
        reader = None
    try:
        reader = cursor.reader = reader or BlockReader(block, segment.base(block.base), cursor.known)
        while reader.position < index:
            reader.read(with_vitals)
        return Entry(*reader.read(with_vitals))
    except MALFORMED as error:
        cursor.reader = None
        segment.report(block, reader.position if reader else 0, error)
        return None


def _read_snapshot(cursor: _Cursor, place: Place) -> Snapshot | None:
    entry = _read(cursor, place)
    return Snapshot(entry.frame) if entry else None


def _chart(segment: Segment, block: Block, length: int) -> list[Vitals]:
    """`length` tells a block that has grown from the one in the cache."""
    chart: list[Vitals] = []
    try:
        for vitals in read_vitals(block, segment.base(block.base)):
            chart.append(vitals)
    except MALFORMED as error:
        segment.report(block, len(chart), error)
    return chart
