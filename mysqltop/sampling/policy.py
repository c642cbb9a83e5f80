"""How much sampling may cost. All that exists only to make a large fleet cheap is here.

In a large fleet, a healthy server's bulkier sources are read only every few seconds. Its status counters
are still read at every tick, and any sign of trouble there brings the rest back.
"""

import math
from dataclasses import replace

from mysqltop.readings import Frame
from mysqltop.sources.session_signals import long_running, waited_kinds
from mysqltop.sources.source import Source

LARGE_FLEET = 20
HEALTHY_EVERY = 3.0
MANY_RUNNING = 12
_WITH_THE_SESSIONS = ("transactions", "executions", "metrics")
_SLOW_MOVING = ("digests", "file_io", "innodb_status", "memory_sessions", "memory_session_events")
SLOWER = 3
USUAL_OVER = 60
"""The number of readings from which the usual number of running threads is taken."""
LEAST_SPREAD, RISEN = 0.4, 3
"""Threads, and how many times the spread their excess must add up to."""
STAGGER = 0.02
WAVES = 10


def is_troubled(frame: Frame) -> bool:
    return bool(
        frame.status("Innodb_row_lock_current_waits")
        or (frame.status("Threads_running") or 0) >= MANY_RUNNING
        or frame.rate("Innodb_buffer_pool_wait_free")
        or waited_kinds(frame)
        or long_running(frame)
    )


class RisingLoad:
    """Tells whether a server has lately run more threads than it usually does: a cumulative sum test.

    A slowdown can add as little as half a running thread, which no single reading shows.
    """

    def __init__(self) -> None:
        self._clock = self._mean = self._variance = self._excess = 0.0
        self._readings = 0

    def __call__(self, frame: Frame) -> bool:
        spread = max(math.sqrt(self._variance), LEAST_SPREAD)
        status = frame.latest.get("status")
        if status and status.clock != self._clock and (running := frame.status("Threads_running")):
            self._clock, self._readings = status.clock, min(self._readings + 1, USUAL_OVER)
            above = running - self._mean if self._readings > 1 else 0
            self._excess = min(max(self._excess + above - spread / 2, 0), 2 * RISEN * spread)
            self._mean += (running - self._mean) / self._readings
            # A rise must not pass for scatter, and so hide itself.
            self._variance += (min(abs(above), 2 * spread) ** 2 - self._variance) / self._readings
        return self._excess > RISEN * spread


def _sessions_were_read(frame: Frame) -> bool:
    return frame.age("sessions") == 0


def _slower(source: Source) -> Source:
    is_rising = RisingLoad() if source.name == "digests" else None

    def trigger(frame: Frame) -> bool:
        has_risen = is_rising is not None and is_rising(frame)
        if source.trigger and source.trigger(frame):
            return True
        return (frame.age(source.name) or 0) >= source.every - 0.5 and (has_risen or is_troubled(frame))

    return replace(source, every=source.every * SLOWER, trigger=trigger)


def stagger(servers: int, interval: float) -> list[float]:
    """Return when in the interval each server's tick begins.

    Many go in a few waves: running the same code for several in a row takes a fifth less CPU.
    """
    together = max(math.ceil(servers / WAVES), 1)
    apart = min(STAGGER * together, interval / WAVES)
    return [index // together * apart for index in range(servers)]


class Policy:
    """The usual policy: everything is read as often as its source declares."""

    parses_after_keys = False
    """Whether an answer waits for the keyboard. That dates it a little late."""

    def adapt(self, source: Source) -> Source:
        """Return the source with the cadence that it is to have."""
        return source

    def phase(self, delay: float, interval: float) -> float:
        """Return the share by which one period of each source is cut, for a server that starts late."""
        return 0.0

    def host_is_due(self, frame: Frame, unread_for: float, status_answered: bool) -> bool:
        """Tell whether to read the host in this tick."""
        return True


class LargeFleetPolicy(Policy):
    """Reads less of a healthy server, and spreads the slower sources over their periods."""

    parses_after_keys = True

    def adapt(self, source: Source) -> Source:
        if source.name == "sessions":
            return replace(source, every=HEALTHY_EVERY, trigger=is_troubled)
        if source.name in _WITH_THE_SESSIONS:
            return replace(
                source, every=HEALTHY_EVERY, trigger=_sessions_were_read, min_interval=source.every
            )
        return _slower(source) if source.name in _SLOW_MOVING else source

    def phase(self, delay: float, interval: float) -> float:
        return delay / interval

    def host_is_due(self, frame: Frame, unread_for: float, status_answered: bool) -> bool:
        return not status_answered or unread_for >= HEALTHY_EVERY or _sessions_were_read(frame)


USUAL, FOR_A_LARGE_FLEET = Policy(), LargeFleetPolicy()


def policy_for(servers: int) -> Policy:
    return FOR_A_LARGE_FLEET if servers > LARGE_FLEET else USUAL
