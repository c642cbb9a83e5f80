"""The recent past in memory, encoded as in a recording."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from math import inf
from operator import itemgetter
from pathlib import Path

from mysqltop.model.vitals import read_vitals
from mysqltop.pipeline import Update
from mysqltop.readings import Frame
from mysqltop.store.diagnoses import MAX_INLINE_SERVERS, KeptDiagnoses, StoredWindow
from mysqltop.store.marks import unfinished
from mysqltop.store.recording.blocks import Block
from mysqltop.store.recording.packer import Base, Packed, Packer
from mysqltop.store.recording.past import Segment, StoredPast
from mysqltop.store.recording.payload import rounded_vitals
from mysqltop.store.recording.records import SummaryRecord
from mysqltop.store.recording.summaries import Stored
from mysqltop.store.recording.summary_format import unpack_summary
from mysqltop.store.recording.writer import write_recording
from mysqltop.timeline import Mark, Moment, Vitals, link_servers

HOUR = 3600.0
DEFAULT_BYTES = 32 * 2**20
CHARTED_TICKS = 240
"""Those of the server that was last charted are kept unpacked too: the screen asks at every tick."""
_TICK_OVERHEAD = 90
_MARK_OVERHEAD = 200


@dataclass(slots=True, eq=False)
class _MemorySegment:
    first: float
    size: int = 0
    held: dict[str, list[Block]] = field(default_factory=dict)
    bases: dict[int, bytes] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    summaries: list[SummaryRecord] = field(default_factory=list)

    def blocks(self) -> Mapping[str, Sequence[Block]]:
        return self.held

    def base(self, number: int) -> bytes:
        return self.bases[number]

    def report(self, block: Block, position: int, error: Exception) -> None:
        raise error


class Rewind(StoredPast):
    """A past in memory, of `seconds` at most. It forgets its oldest minute while it is over `limit` bytes."""

    def __init__(
        self, seconds: float = HOUR, limit: float = DEFAULT_BYTES, damage: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.size = 0
        self._seconds, self._limit, self._damage = seconds, limit, damage
        self._packer = Packer()
        self._segments: list[_MemorySegment] = []
        self._inherited_marks: list[Mark] = []
        self._base_holders: dict[int, _MemorySegment] = {}
        self._diagnoses: defaultdict[str, KeptDiagnoses] = defaultdict(KeptDiagnoses)
        self._charted: dict[str, deque[tuple[float, Vitals]]] = {}

    @property
    def damage(self) -> Sequence[str]:
        return self._damage

    def segments(self, server: str) -> Sequence[Segment]:
        return self._segments

    def stored_summaries(self, server: str) -> Sequence[Stored]:
        return [
            Stored(
                each.length,
                each.start,
                each.end,
                partial(unpack_summary, each.data, partial(segment.base, each.base)),
            )
            for segment in self._segments
            for each in segment.summaries
            if each.server == server
        ]

    def append(self, update: Update) -> None:
        now = update.diagnosis.now
        self.add(now.frame, read_vitals(now), update.marks)
        if len(self._spans) > MAX_INLINE_SERVERS and not update.tick.imported:
            size = self._diagnoses[now.name].add(update.diagnosis)
            self._segments[-1].size += size
            self.size += size

    def kept_moment(self, clock: float, servers: Sequence[str]) -> Moment | None:
        # A copy goes on holding the minutes that this one forgets, for as long as the moment is in use.
        past, moment = copy(self), {}
        for server in servers:
            if (sampled := self.step(server, clock, 0)) > clock:
                continue
            window = StoredWindow(partial(past.window_at, server, sampled))
            if server not in self._diagnoses or not (kept := self._diagnoses[server].at(sampled, window)):
                return None
            moment[server] = kept
        return link_servers(moment)

    def add(self, frame: Frame, vitals: Vitals, marks: Sequence[Mark] = ()) -> None:
        tick = self._packer.pack(frame, vitals)
        if tick.begins_segment:
            self._segments = [*self._segments, _MemorySegment(tick.clock)]
        segment = self._segments[-1]
        if tick.base:
            self._begin_block(segment, tick, tick.base)
        block = segment.held[tick.server][-1]
        block.packed.append(tick.data)
        block.clocks.append(tick.clock)
        segment.marks += marks
        self._marks += marks
        segment.summaries += tick.summaries
        if (summaries := self._summaries.get(tick.server)) and tick.server in self._spans:
            summaries.add_tick(self._spans[tick.server][1], tick.clock, self._packer.period)
        size = tick.size + _TICK_OVERHEAD + sum(len(mark.text) + _MARK_OVERHEAD for mark in marks)
        segment.size += size
        self.size += size
        self._spans[tick.server] = (self._spans.get(tick.server, (tick.clock,))[0], tick.clock)
        if tick.server in self._charted:
            self._charted[tick.server].append((tick.clock, rounded_vitals(vitals)))
        while len(self._segments) > 1 and (
            self.size > self._limit or self._segments[1].first < tick.clock - self._seconds
        ):
            self._forget_oldest()

    def vitals(self, server: str, clock: float, count: int) -> Sequence[tuple[float, Vitals]]:
        if server not in self._charted and server in self._spans:
            self._charted = {server: deque(super().vitals(server, inf, CHARTED_TICKS), CHARTED_TICKS)}
        charted = self._charted.get(server, deque())
        end = bisect_right(charted, clock, key=itemgetter(0))
        if not charted or (end < count and charted[0][0] > self.spans[server][0]):
            return super().vitals(server, clock, count)
        return list(islice(charted, max(end - count, 0), end))

    def save(self, path: Path) -> int:
        """Write a new recording, and give the number of its ticks. It may run in another thread."""
        return write_recording(Path(path), self._packed(self._segments, self._inherited_marks))

    @staticmethod
    def _packed(segments: list[_MemorySegment], marks: list[Mark]) -> Iterator[tuple[Packed, list[Mark]]]:
        for segment in segments:
            marks, summaries, begins = [*marks, *segment.marks], tuple(segment.summaries), True
            for block in [block for blocks in list(segment.held.values()) for block in blocks]:
                base: Base | None = Base(block.base, segment.bases[block.base])
                for clock, data in zip(block.clocks, block.packed, strict=False):
                    yield Packed(block.server, clock, data, base, begins, summaries), marks
                    marks, summaries, begins, base = [], (), False, None

    def _begin_block(self, segment: _MemorySegment, tick: Packed, base: Base) -> None:
        segment.first = min(segment.first, tick.clock)
        segment.bases[base.number] = base.packed
        segment.held.setdefault(tick.server, []).append(Block(tick.server, base.number))
        # A base counts against the last segment that needs it, and is freed with that one.
        if holder := self._base_holders.get(base.number):
            holder.size -= len(base.packed)
        else:
            self.size += len(base.packed)
        segment.size += len(base.packed)
        self._base_holders[base.number] = segment

    def _forget_oldest(self) -> None:
        oldest, *self._segments = self._segments
        self.size -= oldest.size
        self._base_holders = {
            number: each for number, each in self._base_holders.items() if each is not oldest
        }
        self._inherited_marks = unfinished([*self._inherited_marks, *oldest.marks])
        self._marks = [*self._inherited_marks, *(mark for each in self._segments for mark in each.marks)]
        self._charts.cache_clear()
        spans = {}
        for server, (_, last) in self._spans.items():
            blocks = next((each.held[server] for each in self._segments if server in each.held), None)
            if blocks:
                spans[server] = (blocks[0].clocks[0], last)
                self._diagnoses[server].forget_before(spans[server][0])
            else:
                self._charted.pop(server, None)
                self._cursors.pop(server, None)
                self._diagnoses.pop(server, None)
        self._spans = spans
