"""Cover a range of a server's past with the longest stored summaries that fit, and the rest from ticks."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import floor, inf
from operator import attrgetter
from typing import NamedTuple, Protocol

from mysqltop.model.breakdown.periods import PeriodReader
from mysqltop.model.breakdown.summary import Summary
from mysqltop.model.breakdown.workload import Workload
from mysqltop.readings import Frame
from mysqltop.store.recording.summarizer import LENGTHS, MINUTE, Summarizer, end_of
from mysqltop.store.recording.summary_format import pack_summary, unpack_summary

SHORT_RANGE = 125.0
"""Seconds. A range up to this long is read period by period."""
MAX_REMEMBERED_MINUTES = 16
MAX_REMEMBERED_ROWS = 30_000
_WARM_UP = 12.0
"""Seconds of ticks that the tracker needs first, in a recording of format 1."""


class Stored(NamedTuple):
    """Where to get the summary of the periods that ended after `start`, up to `end`."""

    length: int
    start: float
    end: float
    read: Callable[[], Summary | None]
    """Gives None if it is damaged."""


class ServerPast(Protocol):
    def span_of(self, server: str) -> tuple[float, float] | None: ...

    def frames_of(self, server: str, start: float, end: float) -> Iterator[Frame]: ...

    def stored_summaries(self, server: str) -> Sequence[Stored]: ...


@dataclass(slots=True)
class _Minute:
    periods: list[Summary]
    since: float
    until: float
    """It has all that ended after the first of these clocks, up to the second."""

    def covers(self, start: float, end: float) -> bool:
        return self.since <= start and end <= self.until


_ByLength = dict[int, list[Stored]]


class ServerSummaries:
    def __init__(self, past: ServerPast, server: str) -> None:
        self._past, self._server = past, server
        self._minutes: dict[float, _Minute] = {}
        self._made: list[Stored] = []

    def workload(self, start: float | None, end: float | None, exact: bool) -> Workload:
        first, last = self._past.span_of(self._server) or (0.0, 0.0)
        # A longer summary that begins before the first tick tells of ticks that have been deleted.
        start = floor(first / MINUTE) * MINUTE if start is None or start <= first else start
        end = last if end is None else min(end, last)
        if not exact and end - max(start, first) > SHORT_RANGE:
            # The end stays: it is the moment on the screen, and must show neither more nor less.
            start = _nearest_edge(self._by_length()[MINUTE], start)
        return Workload(self, start, end)

    def between(self, start: float, end: float, longest: float) -> Iterator[Summary]:
        lengths = [length for length in LENGTHS if length <= max(longest, MINUTE)]
        if longest < MINUTE and (end - start <= SHORT_RANGE or self._remembers(start, end)):
            lengths = []
        return (each for each in self._cover(self._by_length(), lengths, start, end) if each.seconds)

    def frame_at(self, clock: float) -> Frame | None:
        return next(self._past.frames_of(self._server, clock - 0.001, inf), None)

    def add_tick(self, before: float, clock: float, period: Summary | None) -> None:
        """Keep up with a growing past, so that its latest ticks need not be read again."""
        if (minute := self._minutes.get(end_of(before))) and minute.until >= before:
            minute.until = min(clock, end_of(before))
        if end_of(clock) != end_of(before):
            minute = self._remember(end_of(clock), _Minute([], end_of(clock) - MINUTE, clock))
        if minute and period and minute.until == clock:
            minute.periods.append(period)

    def _by_length(self) -> _ByLength:
        found: _ByLength = {length: [] for length in LENGTHS}
        for each in sorted(
            (*self._past.stored_summaries(self._server), *self._made), key=attrgetter("start")
        ):
            found.get(each.length, []).append(each)
        return found

    def _cover(
        self, stored: _ByLength, lengths: Sequence[int], start: float, end: float
    ) -> Iterator[Summary]:
        if end <= start:
            return
        if not lengths:
            yield from self._from_ticks(start, end)
            return
        *shorter, length = lengths
        candidates = stored[length]
        for position in range(bisect_left(candidates, start, key=attrgetter("start")), len(candidates)):
            each = candidates[position]
            if each.start >= end:
                break
            if start <= each.start and each.end <= end and (summary := each.read()):
                yield from self._cover(stored, shorter, start, each.start)
                yield summary
                start = each.end
        yield from self._cover(stored, shorter, start, end)

    def _from_ticks(self, start: float, end: float) -> Iterator[Summary]:
        if end - start > SHORT_RANGE and not self._remembers(start, end):
            first, last = end_of(start), floor(end / MINUTE) * MINUTE
            yield from self._from_ticks(start, first)
            yield from self._make_missing(first, last)
            start = last
        for minute_end in _minutes(start, end):
            since, until = max(minute_end - MINUTE, start), min(minute_end, end)
            minute = self._minutes.get(minute_end)
            if minute is None or minute.since > since:
                minute = _Minute([], since, since)
            if minute.until < until:
                later = (period for _, period in self._read(minute.until, until) if period)
                minute = self._remember(minute_end, _Minute([*minute.periods, *later], minute.since, until))
            yield from (period for period in minute.periods if start < period.end <= end)

    def _make_missing(self, start: float, end: float) -> Iterator[Summary]:
        """Summarize whole minutes that have no summary, as in format 1, and keep them for the next time."""
        if next(self._past.frames_of(self._server, start, end), None) is None:
            return
        summarizer, made = Summarizer(start), []

        def ticks() -> Iterator[tuple[float, Summary | None]]:
            yield from self._read(start, end)
            yield end + 0.001, None

        for clock, period in ticks():
            for length, first, last, summary in summarizer.add(clock, period):
                read = partial(unpack_summary, pack_summary(summary, None), lambda: None)
                made.append(Stored(length, first, last, read))
                if length == MINUTE:
                    yield summary
        self._made = [*self._made, *made]

    def _read(self, start: float, end: float) -> Iterator[tuple[float, Summary | None]]:
        frames, reader = self._past.frames_of(self._server, start, end), PeriodReader()
        if (first := next(frames, None)) is None:
            return
        if "period" in first.latest:
            frames = chain([first], frames)
        else:
            frames = self._past.frames_of(self._server, start - _WARM_UP, end)
        for frame in frames:
            period = reader.add(frame)
            if frame.tick.clock > start:
                yield frame.tick.clock, period

    def _remembers(self, start: float, end: float) -> bool:
        return end - start < MAX_REMEMBERED_MINUTES * MINUTE and all(
            each in self._minutes and self._minutes[each].covers(max(each - MINUTE, start), min(each, end))
            for each in _minutes(start, end)
        )

    def _remember(self, end: float, minute: _Minute) -> _Minute:
        kept = [pair for pair in self._minutes.items() if pair[0] != end][1 - MAX_REMEMBERED_MINUTES :]
        while sum(len(period.keys) for _, each in kept for period in each.periods) > MAX_REMEMBERED_ROWS:
            del kept[0]
        self._minutes = dict([*kept, (end, minute)])
        return minute


def _minutes(start: float, end: float) -> range:
    """Return the ends of the minutes that the range touches."""
    return (
        range((floor(start / MINUTE) + 1) * MINUTE, int(end_of(end)) + 1, MINUTE) if end > start else range(0)
    )


def _nearest_edge(minutes: Sequence[Stored], clock: float) -> float:
    position = bisect_left(minutes, clock, key=attrgetter("start")) - 1
    if position < 0 or minutes[position].end < clock:
        return clock
    return min(minutes[position].start, minutes[position].end, key=lambda edge: abs(edge - clock))
