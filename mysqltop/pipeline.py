"""Ticks in, diagnoses out: the one path that live sampling, reports and imported text share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mysqltop.advice.episodes import Episodes
from mysqltop.advice.finding import Finding
from mysqltop.advice.loader import Advisors
from mysqltop.model.changes import Change
from mysqltop.model.database_time.baseline import Baseline
from mysqltop.model.database_time.tracker import Tracker
from mysqltop.model.glance import read_glance
from mysqltop.model.locks.wait_starts import with_wait_starts
from mysqltop.model.topic import report_error
from mysqltop.model.window import Window, longest_pause
from mysqltop.readings import Frame, Tick
from mysqltop.timeline import Diagnosis, Mark
from mysqltop.units import duration


@dataclass(frozen=True, slots=True)
class Update:
    tick: Tick
    diagnosis: Diagnosis
    marks: tuple[Mark, ...]
    """New at this tick."""
    found: tuple[Finding, ...] = ()
    """The root causes as the advisors gave them, before episodes dated them."""
    lost: Mapping[str, float] = field(default_factory=dict)
    """The sources that could be read and now fail for good, each with the clock at which it began."""


def _events(before: Frame, after: Frame) -> Iterator[Mark]:
    old, tick = before.tick, after.tick
    silence = tick.clock - old.clock
    if silence > longest_pause(old, tick):
        yield Mark("gap", tick.server, tick.wall, tick.clock, f"Not sampled for {duration(silence)}")
    if tick.is_failover_from(old):
        text = f"{tick.identity} now answers in place of {old.identity}"
        text = "The proxy chose another server, or the server restarted" if tick.proxied else text
        yield Mark("failover", tick.server, tick.wall, tick.clock, text)
    elif old.started is not None and tick.started != old.started:
        yield Mark("restart", tick.server, tick.wall, tick.clock, "The server restarted")


def _lost_sources(known: Mapping[str, float], before: Frame, after: Frame) -> dict[str, float]:
    """Return the sources that could be read and now fail for good, each with the clock at which it began."""
    return {
        source: known.get(source, after.tick.clock)
        for source in after.failures
        if source not in after.latest and (source in known or source in before.latest)
    }


def _mark_of(change: Change, tick: Tick) -> Mark:
    if change.kind == "variable":
        return Mark("variable", tick.server, tick.wall, tick.clock, str(change), change.subject)
    return Mark("change", tick.server, tick.wall, tick.clock, str(change), change.kind)


def _advance(before: Window | None, tick: Tick, tracker: Tracker, pack: bool) -> Window:
    """Add the tick and what the tracker works out from it; or, if the tracker raises, the raw tick alone."""
    window = None
    try:
        earlier = before.now.frame if before else None
        tick = tracker.extend(with_wait_starts(tick, earlier), earlier)
        window = before.advance(tick, pack=pack) if before else Window.first(tick)
        tracker.learn(window)
    except Exception as error:
        window = window or (before.advance(tick, pack=pack) if before else Window.first(tick))
        tracker.changes = []
        report_error(window.now, "the workload", error)
    return window


class Pipeline:
    def __init__(self, advisors: Advisors, *, pack: bool = True) -> None:
        self.advisors, self._pack = advisors, pack
        self.episodes = Episodes()
        self.moment: dict[str, Diagnosis] = {}
        self._windows: dict[str, Window] = {}
        self.lost: dict[str, dict[str, float]] = {}
        """By server, as in `Update`. Minus infinity stands for a time before `resume`."""
        self._trackers: defaultdict[str, Tracker] = defaultdict(Tracker)

    def add(self, tick: Tick) -> Update:
        name = tick.server
        window, events = self.advance(tick)
        left = self.episodes.end_at_failover(tick, events)
        found, lost = self.diagnose(name), self.lost[name]
        findings, marks = self.episodes.observe(
            window.now, found, blinded_at=max(lost.values(), default=-math.inf)
        )
        glance = read_glance(name, self._windows) if len(self._windows) > 1 else None
        diagnosis = self.moment[name] = Diagnosis(
            window, findings, self.advisors.not_judged(name, window, findings), glance
        )
        return Update(window.now.frame.tick, diagnosis, (*left, *events, *marks), found, lost)

    def advance(self, tick: Tick) -> tuple[Window, list[Mark]]:
        """Do the first half of `add`: return the server's new window, and the marks that need no advisor."""
        name = tick.server
        before = self._windows.get(name)
        if before and tick.is_failover_from(before.now.frame.tick):
            self._trackers.pop(name, None)
        tracker = self._trackers[name]
        window = self._windows[name] = _advance(before, tick, tracker, self._pack)
        frame = window.now.frame
        self.lost[name] = _lost_sources(self.lost.get(name, {}), before.now.frame, frame) if before else {}
        events = _events(before.now.frame, frame) if before else ()
        return window, [*events, *(_mark_of(change, tick) for change in tracker.changes)]

    def diagnose(self, server: str) -> tuple[Finding, ...]:
        """Return the root causes at the server's last tick, before episodes have dated them."""
        return self.advisors.diagnose(server, self._windows)

    def resume(self, window: Window) -> None:
        """Go on from a moment of a recording that holds the tracker's readings."""
        name, frame = window.now.name, window.now.frame
        self._windows[name] = window
        self._trackers[name].resume([each.frame for each in window.snapshots])
        self.lost[name] = dict.fromkeys(frame.failures.keys() - frame.latest.keys(), -math.inf)

    def forget(self, server: str) -> None:
        if server in self._windows:
            self.episodes.forget(self._windows[server].now)
        for known in (self.moment, self._windows, self.lost, self._trackers):
            known.pop(server, None)

    def inherit_baseline(self, server: str, baseline: Baseline) -> None:
        self._trackers[server].inherit(baseline)

    def accept_as_normal(self, server: str) -> bool:
        """Make the server's last seconds its baseline. Return False if they are not known."""
        return server in self._windows and self._trackers[server].accept(self._windows[server])
