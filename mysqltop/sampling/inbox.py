"""The readings that have arrived since the last tick, and the restarts that they reveal."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mysqltop.readings import Frame, Reading, Tick, number
from mysqltop.sampling import clock

UPTIME_SLACK = 3.0
YOUNG, YOUNG_SLACK = 10, 1.01
"""A server that crashes as it starts loses little uptime, so a young one is allowed only its rounding."""


class _Run(NamedTuple):
    uptime: float
    clock: float
    connection_id: int | None
    times_asked: float | None


def _is_same_run(last: _Run, now: _Run, took: float, reconnected: bool) -> bool:
    is_young = now.uptime < YOUNG
    # A restart within a second or two shows in neither the uptime nor the id, but our own reads are counted.
    if is_young and reconnected and now.times_asked and now.times_asked <= (last.times_asked or 0):
        return False
    drift = now.uptime - last.uptime - (now.clock - last.clock)
    # Uptime follows the server's wall clock, so on an unbroken connection drift proves nothing.
    unbroken = now.connection_id == last.connection_id and not reconnected
    if unbroken and drift > -max(last.uptime / 2, UPTIME_SLACK + took):
        return True
    ids_fell = now.connection_id and last.connection_id and now.connection_id < last.connection_id - 1
    if is_young and (ids_fell or drift < -YOUNG_SLACK - took):
        return False
    return abs(drift) <= UPTIME_SLACK + took and now.uptime >= last.uptime


class Inbox:
    def __init__(self, server: str) -> None:
        self._server = server
        self._readings: dict[str, Reading] = {}
        self._dropped: set[str] = set()
        self._started: float | None = None
        self._last_status: _Run | None = None
        self._sent = Frame(self._tick({}))
        self._frame: Frame | None = None

    @property
    def frame(self) -> Frame:
        """All that is known at this instant, for the sources' conditions."""
        if self._frame is None:
            self._frame = self._sent.advance(self._tick({}))
        return self._frame

    def put(self, reading: Reading) -> None:
        self._readings[reading.source] = reading
        self._frame = None

    def drop(self, source: str) -> None:
        self._readings.pop(source, None)
        if source not in self._dropped and (source in self._sent.latest or source in self._sent.failures):
            self._dropped.add(source)
            self._frame = None

    def restarted(self, status: Reading, connection_id: int | None, reconnected: bool = False) -> bool:
        """Tell whether mysqld has restarted since the last status, and if so forget its earlier run."""
        uptime = number(status.pairs.get("Uptime")) or 0
        run = _Run(uptime, status.clock, connection_id, number(status.pairs.get("Com_show_status")))
        last, self._last_status = self._last_status, run
        if last is not None and _is_same_run(last, run, status.took, reconnected):
            return False
        self._forget(started=round(status.wall - uptime, 3))
        return last is not None

    def forget_server(self) -> None:
        """Forget all that was read, because another server answers from now on."""
        self._last_status = None
        self._forget(started=None)

    def _forget(self, started: float | None) -> None:
        self._started = started
        self._readings.clear()
        self._dropped.clear()
        self._frame = None

    def take(self, **state: Any) -> Tick:
        tick = self._tick(state)
        self._sent = self._sent.advance(tick)
        self._readings, self._dropped, self._frame = {}, set(), None
        return tick

    def _tick(self, state: Mapping[str, Any]) -> Tick:
        readings, dropped = tuple(self._readings.values()), tuple(sorted(self._dropped))
        return Tick(
            self._server, clock.wall(), clock.now(), readings, dropped, started=self._started, **state
        )
