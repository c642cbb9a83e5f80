"""Ticks in, diagnoses out: the one path that live sampling, reports and imported text share."""

from collections.abc import Iterator
from dataclasses import dataclass

from mysqltop.advice.episodes import Episodes
from mysqltop.advice.loader import Advisors
from mysqltop.model.changes import changed_variables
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


class Pipeline:
    def __init__(self, advisors: Advisors) -> None:
        self.advisors = advisors
        self.episodes = Episodes()
        self.moment: dict[str, Diagnosis] = {}
        self._windows: dict[str, Window] = {}
        # Kept apart from the frames, which forget everything at a restart: when most settings change.
        self._last_with_variables: dict[str, Frame] = {}

    def add(self, tick: Tick) -> Update:
        name = tick.server
        before = self._windows.get(name)
        window = self._windows[name] = before.advance(tick) if before else Window.first(tick)
        frame = window.now.frame
        findings, marks = self.episodes.observe(window.now, self.advisors.diagnose(name, self._windows))
        diagnosis = self.moment[name] = Diagnosis(window, tuple(findings))
        events = _events(before.now.frame, frame) if before else ()
        return Update(tick, diagnosis, (*events, *self._variable_marks(frame), *marks))

    def forget(self, server: str) -> None:
        if server in self._windows:
            self.episodes.forget(self._windows[server].now)
        for known in (self.moment, self._windows, self._last_with_variables):
            known.pop(server, None)

    def _variable_marks(self, frame: Frame) -> list[Mark]:
        tick = frame.tick
        if frame.age("variables") != 0:
            return []
        before = self._last_with_variables.get(tick.server)
        self._last_with_variables[tick.server] = frame
        return [
            Mark("variable", tick.server, tick.wall, tick.clock, f"{name} changed from {old} to {new}", name)
            for name, old, new in (changed_variables(before, frame) if before else ())
        ]
