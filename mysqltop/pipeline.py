"""Ticks in, diagnoses out: the one path that live sampling, reports and imported text share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from mysqltop.advice.episodes import Episodes
from mysqltop.advice.loader import Advisors
from mysqltop.model.changes import Change
from mysqltop.model.database_time.tracker import Tracker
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


def _events(before: Frame, after: Frame) -> Iterator[Mark]:
    old, tick = before.tick, after.tick
    silence = tick.clock - old.clock
    if silence > longest_pause(old, tick):
        yield Mark("gap", tick.server, tick.wall, tick.clock, f"Not sampled for {duration(silence)}")
    if old.started is not None and tick.started != old.started:
        yield Mark("restart", tick.server, tick.wall, tick.clock, "The server restarted")


def _mark_of(change: Change, tick: Tick) -> Mark:
    if change.kind == "variable":
        return Mark("variable", tick.server, tick.wall, tick.clock, str(change), change.subject)
    return Mark("change", tick.server, tick.wall, tick.clock, str(change), change.kind)


def _advance(before: Window | None, tick: Tick, tracker: Tracker) -> Window:
    """Add the tick and what the tracker works out from it; or, if the tracker raises, the raw tick alone."""
    window = None
    try:
        tick = tracker.extend(tick, before.now.frame if before else None)
        window = before.advance(tick) if before else Window.first(tick)
        tracker.learn(window)
    except Exception as error:
        window = window or (before.advance(tick) if before else Window.first(tick))
        tracker.changes = []
        report_error(window.now, "the workload", error)
    return window


class Pipeline:
    def __init__(self, advisors: Advisors) -> None:
        self.advisors = advisors
        self.episodes = Episodes()
        self.moment: dict[str, Diagnosis] = {}
        self._windows: dict[str, Window] = {}
        self._trackers: defaultdict[str, Tracker] = defaultdict(Tracker)

    def add(self, tick: Tick) -> Update:
        name = tick.server
        before, tracker = self._windows.get(name), self._trackers[name]
        window = self._windows[name] = _advance(before, tick, tracker)
        frame, tick = window.now.frame, window.now.frame.tick
        findings, marks = self.episodes.observe(window.now, self.advisors.diagnose(name, self._windows))
        diagnosis = self.moment[name] = Diagnosis(
            window, findings, self.advisors.not_judged(name, window, findings)
        )
        events = _events(before.now.frame, frame) if before else ()
        return Update(
            tick, diagnosis, (*events, *(_mark_of(change, tick) for change in tracker.changes), *marks)
        )

    def forget(self, server: str) -> None:
        if server in self._windows:
            self.episodes.forget(self._windows[server].now)
        for known in (self.moment, self._windows, self._trackers):
            known.pop(server, None)

    def accept_as_normal(self, server: str) -> bool:
        """Make the server's last seconds its baseline. Return False if they are not known."""
        return server in self._windows and self._trackers[server].accept(self._windows[server])
