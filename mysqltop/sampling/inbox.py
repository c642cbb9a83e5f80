"""The readings that have arrived since the last tick, and the restarts that they reveal."""

from collections.abc import Mapping
from typing import Any

from mysqltop.readings import Frame, Reading, Tick, number
from mysqltop.sampling import clock

UPTIME_SLACK = 3.0


class Inbox:
    def __init__(self, server: str) -> None:
        self._server = server
        self._readings: dict[str, Reading] = {}
        self._dropped: set[str] = set()
        self._started: float | None = None
        self._last_status: tuple[float, float, int] | None = None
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

    def restarted(self, status: Reading, connection_id: int) -> bool:
        """Whether this is another run of mysqld than the last status came from; if so, forget that one."""
        uptime = number(status.pairs.get("Uptime")) or 0
        last, self._last_status = self._last_status, (uptime, status.clock, connection_id)
        if last is not None:
            last_uptime, last_clock, last_id = last
            drift = uptime - last_uptime - (status.clock - last_clock)
            # Uptime follows the server's wall clock, so on an unbroken connection drift proves nothing.
            if connection_id == last_id and drift > -max(last_uptime / 2, UPTIME_SLACK + status.took):
                return False
            young_with_old_id = uptime < 10 and connection_id < last_id - 1
            if abs(drift) <= UPTIME_SLACK + status.took and uptime >= last_uptime and not young_with_old_id:
                return False
        self._started = round(status.wall - uptime, 3)
        self._readings.clear()
        self._dropped.clear()
        self._frame = None
        return last is not None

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
