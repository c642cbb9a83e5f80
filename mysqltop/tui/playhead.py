"""Which moment is on screen: the present, or a point in a past."""

from typing import TYPE_CHECKING

from mysqltop.advice.engine import Advisors
from mysqltop.store.moments import moment_at
from mysqltop.timeline import Mark, Moment, Past

if TYPE_CHECKING:
    from mysqltop.monitor import Monitor

SPEEDS = (0.5, 1, 2, 5, 10, 30, 60, 300)
LONGEST_WAIT = 5.0
"""Seconds that playing may spend in a gap of the recording before it skips to the other side."""


class Playhead:
    def __init__(self, past: Past, advisors: Advisors, monitor: "Monitor | None" = None) -> None:
        self.past, self.advisors, self.monitor = past, advisors, monitor
        self.check_ids = frozenset(advisor.id for advisor in advisors.all if advisor.kind == "config")
        self.clock: float | None = None
        """None in the present."""
        self.playing = False
        self.speed: float = 1
        self.paused = False
        """Stopped in what was the present, and not moved since."""
        self._moment: Moment = {}

    @property
    def live(self) -> bool:
        return self.monitor is not None and self.clock is None

    @property
    def moment(self) -> Moment:
        return self.monitor.moment if self.monitor and self.clock is None else self._moment

    @property
    def position(self) -> float:
        """The clock of the moment on screen."""
        if self.clock is not None:
            return self.clock
        return self.past.span[1] if self.past.span else 0.0

    @property
    def marks(self) -> list[Mark]:
        """Those worth travelling to: within reach, and not a check's, which was as true before."""
        first = self.past.span[0] if self.past.span else 0.0
        return [mark for mark in self.past.marks if mark.clock >= first and mark.id not in self.check_ids]

    def seek(self, clock: float) -> None:
        if span := self.past.span:
            self.clock, self.paused = min(max(clock, span[0]), span[1]), False
            self._moment = moment_at(self.past, self.clock, self.advisors)

    def step(self, server: str, ticks: int) -> None:
        self.playing = False
        if server in self.past.servers and not (self.live and ticks > 0):
            before = self.position
            after = self.past.step(server, before, ticks)
            if ticks > 0 and after <= before:
                self.go_live()
            else:
                self.seek(after)

    def skip(self, server: str, seconds: float) -> None:
        target, span = self.position + seconds, self.past.span
        if self.monitor and span and target >= span[1]:
            self.go_live()
        elif seconds > 0 and server in self.past.servers:
            self.seek(max(target, self.past.step(server, self.position, 1)))
        else:
            self.seek(target)

    def go_live(self) -> None:
        """Back to the present; in a recording, to its end."""
        self.playing = self.paused = False
        if self.monitor:
            self.clock, self._moment = None, {}
        elif self.past.span:
            self.seek(self.past.span[1])

    def toggle(self) -> None:
        if self.live:
            self._moment, self.clock, self.paused = self.moment, self.position, True
        elif self.paused:
            self.go_live()
        else:
            self.playing = not self.playing

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]

    def advance(self, server: str, seconds: float) -> bool:
        """Play on for this much real time. True if there is something new to show."""
        span = self.past.span
        if not self.playing or self.clock is None or span is None:
            return False
        target = self.clock + seconds * self.speed
        following = self.past.step(server, self.clock, 1) if server in self.past.servers else target
        if following - target > LONGEST_WAIT * self.speed:
            target = following
        if target >= span[1]:
            self.go_live()
        elif target >= following > self.clock or len(self.past.servers) > 1:
            self.seek(target)
        else:
            self.clock = target
            return False
        return True
