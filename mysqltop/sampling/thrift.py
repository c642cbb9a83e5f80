"""In a large fleet, a calm server's bulkier sources are read only every few seconds.

Its status counters are still read at every tick, and any sign of trouble there brings the rest back.
"""

from dataclasses import replace

from mysqltop.readings import Frame
from mysqltop.sources.session_signals import long_running, waited_kinds
from mysqltop.sources.source import Source

LARGE_FLEET = 20
CALM_EVERY = 3.0
MANY_RUNNING = 12
_WITH_THE_SESSIONS = ("transactions", "executions", "metrics")
_SLOW_MOVING = ("digests", "file_io", "innodb_status", "memory_sessions", "memory_session_events")
SLOWER = 3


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


def host_is_due(frame: Frame, unread_for: float) -> bool:
    return unread_for >= CALM_EVERY or _sessions_were_read(frame)


def _slower(source: Source) -> Source:
    def trigger(frame: Frame) -> bool:
        if source.trigger and source.trigger(frame):
            return True
        return (frame.age(source.name) or 0) >= source.every and is_troubled(frame)

    return replace(source, every=source.every * SLOWER, trigger=trigger)


def thrifty(source: Source) -> Source:
    if source.name == "sessions":
        return replace(source, every=CALM_EVERY, trigger=is_troubled)
    if source.name in _WITH_THE_SESSIONS:
        return replace(source, every=CALM_EVERY, trigger=_sessions_were_read, min_interval=source.every)
    return _slower(source) if source.name in _SLOW_MOVING else source
