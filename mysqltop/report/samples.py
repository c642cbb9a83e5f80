"""Go through a stretch of a past, with the recorder's observations where they hold, and else diagnosing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, groupby, islice, takewhile
from math import inf, nextafter
from operator import itemgetter
from typing import NamedTuple

from mysqltop.advice.engine import Advisors, Failures
from mysqltop.advice.fingerprint import fingerprint
from mysqltop.model.database_time.tracker import COMPUTED
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import REACH, RECENT_TICKS, Window
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Frame
from mysqltop.report.statements import PeriodTotals
from mysqltop.store import observed_minutes
from mysqltop.store.observation import Observation, Observer
from mysqltop.store.observed_minutes import minute_of, signature, unpack_minute, within_reach
from mysqltop.store.open import known_sources
from mysqltop.store.recording.packer import FLEET
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.redact import redact_frames, redact_tick
from mysqltop.timeline import Vitals

STRETCH_MINUTES = 10
"""A stretch begins with rebuilding each server's window, which takes as long as some thirty ticks."""
_FIRST_TICKS = 30
"""A recorder has worked out its first period within this many answers."""

Sample = tuple[float, str, Observation, Vitals]
"""A tick's clock and server, and what is known of it."""


class Stretch(NamedTuple):
    samples: list[Sample]
    damage: list[str]
    failures: Failures
    """With `damage`, all that this process has met so far."""


class _Reach:
    """Lists the ticks that windows can hold, a minute of all servers at a time.

    Going back through one server after another would read a fleet's segments anew for each.
    """

    def __init__(self, past: StoredPast, servers: Collection[str]) -> None:
        self._past, self._servers = past, servers
        self._newest_first: dict[str, list[float]] = {}
        self._minute = -inf

    def clocks(self, server: str, minute: int) -> list[float]:
        past, known, length = self._past, self._newest_first, observed_minutes.MINUTE
        if not minute - REACH <= self._minute <= minute:
            first = minute_of(minute - REACH)
            known |= {
                name: list(islice(past.clocks_before(name, first), RECENT_TICKS)) for name in self._servers
            }
            self._minute = first - length
        while self._minute < minute:
            self._minute += length
            for name in self._servers:
                new = takewhile(
                    lambda at: at >= self._minute, past.clocks_before(name, self._minute + length)
                )
                known[name] = within_reach(chain(new, known[name]), self._minute)
        return known[server]


class SampleReader:
    def __init__(
        self,
        past: StoredPast,
        advisors: Advisors,
        servers: Collection[str],
        span: tuple[float, float],
        *,
        redact: bool,
        rediagnose: bool,
    ) -> None:
        """Prepare to read these servers between two clocks. The others count only as peers."""
        self._past, self._advisors, self._servers = past, advisors, servers
        self._first, self._last = span
        self._sources = known_sources(advisors) if redact else None
        self.can_jump = all(_has_baseline(past, name, *span) for name in past.servers)
        """Whether stretches can be read in any order. If not, a baseline is learnt on the way."""
        self.totals: dict[str, PeriodTotals] = {}
        """By server, the workload. It is added up here only where the ticks must all be read in order."""
        # Redacted ticks can be diagnosed otherwise, and the stored findings quote literals.
        self._fingerprint = fingerprint(advisors) if self.can_jump and not (redact or rediagnose) else None
        self._new_pipeline = partial(Pipeline, advisors, pack=len(past.servers) > FLEET)
        self._pipeline = self._new_pipeline()
        self._observers: defaultdict[str, Observer] = defaultdict(Observer)
        self._frames: dict[str, Frame] = {}
        self._reach = _Reach(past, servers)
        self._diagnosed_until = None if self.can_jump else self._first

    def stretches(self) -> list[tuple[float, float]]:
        """Return the parts to read, each as a clock in it and the first after it. None is without ticks."""
        length = STRETCH_MINUTES * observed_minutes.MINUTE
        found, start, after = [], self._first, nextafter(self._last, inf)
        while start < after:
            end = min((self._next_tick(start) // length + 1) * length, after)
            found.append((start, end))
            start = end
        return found

    def read(self, stretch: tuple[float, float], progress: Callable[[float], None]) -> Stretch:
        samples: list[Sample] = []
        for is_stored, group in groupby(self._minutes(*stretch), key=lambda each: each[2] is not None):
            minutes = list(group)
            if is_stored:
                samples += (sample for _, _, stored in minutes for sample in stored or ())
            else:
                samples += self._diagnose(minutes[0][0], minutes[-1][1], progress)
        return Stretch(samples, list(self._past.damage), self._advisors.failures)

    def _next_tick(self, clock: float) -> float:
        """Return the first clock of any server that is not before this one, or the end of the range."""
        spans = self._past.spans
        before = nextafter(clock, -inf)
        later = (self._past.step(name, before, 1) for name in spans if spans[name][1] >= clock)
        return min((each for each in later if each >= clock), default=self._last)

    def _minutes(self, start: float, end: float) -> Iterator[tuple[float, float, list[Sample] | None]]:
        if self._fingerprint is None:
            yield start, end, None
            return
        while start < end:
            minute = minute_of(self._next_tick(start))
            stop = min(minute + observed_minutes.MINUTE, end)
            # The first is diagnosed, since a stored one tells only what has changed.
            is_whole = minute > self._first and stop == minute + observed_minutes.MINUTE
            yield start, stop, self._stored(minute, self._fingerprint) if is_whole else None
            start = stop

    def _stored(self, start: int, advisors: bytes) -> list[Sample] | None:
        """Return a minute as its recorder saw it, if diagnosing it again would give the same."""
        past, end = self._past, start + observed_minutes.MINUTE
        present = [name for name, (first, last) in past.spans.items() if first < end and last >= start]
        samples: list[Sample] = []
        for name in (name for name in present if name in self._servers):
            if (minute := past.observed_minute(name, start, end)) is None:
                return None
            if minute.signature != signature(advisors, present, self._reach.clocks(name, start)):
                return None
            observations, vitals = unpack_minute(minute), past.vitals_between(name, start, end)
            if observations is None or len(observations) != len(vitals):
                return None
            samples += ((clock, name, seen, v) for seen, (clock, v) in zip(observations, vitals, strict=True))
        return sorted(samples, key=itemgetter(0))

    def _diagnose(self, start: float, end: float, progress: Callable[[float], None]) -> Iterator[Sample]:
        if start != self._diagnosed_until:
            self._jump_to(start)
        pipeline, self._diagnosed_until = self._pipeline, end
        for tick, vitals in self._past.ticks_with_vitals(start, nextafter(end, -inf), after=self._frames):
            progress(tick.clock)
            name = tick.server
            window, events = pipeline.advance(redact_tick(tick, self._sources) if self._sources else tick)
            if name not in self._servers:
                continue
            if name in self.totals:
                self.totals[name].add(window.now.frame)
            seen = self._observers[name].observe(
                window.now, pipeline.diagnose(name), events, pipeline.lost[name]
            )
            yield tick.clock, name, seen, vitals

    def _jump_to(self, clock: float) -> None:
        """Bring the pipeline to where the ticks before this clock would have left it."""
        self._pipeline, self._frames = self._new_pipeline(), {}
        self._observers.clear()
        for name, (_, last) in self._past.spans.items():
            if last >= self._first and (window := self._past.window_at(name, nextafter(clock, -inf))):
                self._frames[name] = window.now.frame
                if self._sources:
                    frames = redact_frames([each.frame for each in window.snapshots], self._sources)
                    window = Window(tuple(map(Snapshot, frames)))
                self._pipeline.resume(window)
        self._past.rest()


def _has_baseline(past: StoredPast, server: str, start: float, end: float) -> bool:
    """Tell whether the server's ticks hold the tracker's readings, as those of format 1 do not."""
    answered = list(
        islice((each for each in past.frames_of(server, start, end) if each.latest), _FIRST_TICKS)
    )
    return not answered or any(not COMPUTED.isdisjoint(frame.latest) for frame in answered)
