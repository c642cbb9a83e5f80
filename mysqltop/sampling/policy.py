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
_SLOW_MOVING = ("file_io", "innodb_status", "memory_sessions", "memory_session_events")
"""Not the digests: a slowdown shows in nothing else, and takes two of their periods to find."""
SLOWER = 3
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


def _sessions_were_read(frame: Frame) -> bool:
    return frame.age("sessions") == 0


def _slower(source: Source) -> Source:
    def trigger(frame: Frame) -> bool:
        if source.trigger and source.trigger(frame):
            return True
        return (frame.age(source.name) or 0) >= source.every and is_troubled(frame)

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
