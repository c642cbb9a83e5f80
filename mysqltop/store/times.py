"""Times that people type, and the clocks of a past that they stand for.

A TIME is ISO 8601, or HH:MM[:SS] on the latest day of the past that has it. One without a zone is local
time, or UTC if `utc` is set.
"""

import re
from datetime import UTC, datetime, time, timedelta

from mysqltop.errors import UsageError
from mysqltop.text import one_line
from mysqltop.timeline import Past, show_time

_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d")
_FRACTION = re.compile(r"\d[.,]\d")
_SLACK = 0.0005


def parse_time(text: str, past: Past, *, utc: bool = False) -> float:
    """The clock that a TIME stands for. One outside the past is refused."""
    times = _Times(past, utc)
    wall = times.read(text)
    times.check_overlap(wall, _end_of(text, wall))
    return times.clock(_end_of(text, wall))


def parse_range(
    since: str | None, until: str | None, past: Past, *, utc: bool = False
) -> tuple[float, float]:
    """The clocks of the part of the past between two TIMEs, either of which may be missing."""
    times = _Times(past, utc)
    start = times.first if since is None else times.read(since)
    end = times.last if until is None else _end_of(until, times.read(until))
    if since is not None and until is not None and end < start:
        raise UsageError("--until is before --since")
    times.check_overlap(start, end)
    first, last = times.span
    return first if since is None else times.clock(start - _SLACK), last if until is None else times.clock(
        end
    )


def _end_of(text: str, wall: float) -> float:
    """The last instant of a TIME: 14:02:11 takes in every tick that came during that second."""
    return wall + (_SLACK if _FRACTION.search(text) else 1 - _SLACK)


class _Times:
    def __init__(self, past: Past, utc: bool) -> None:
        if past.span is None:
            raise UsageError("nothing has been recorded yet")
        self._past, self._utc, self.span = past, utc, past.span
        self.first, self.last = map(self._wall, self.span)

    def read(self, text: str) -> float:
        spelt = text.strip().upper()
        try:
            if _TIME_OF_DAY.match(spelt):
                return self._on_its_day(time.fromisoformat(spelt if spelt[2] == ":" else "0" + spelt))
            moment = datetime.fromisoformat(spelt)
            wall = (moment.replace(tzinfo=UTC) if self._utc and not moment.tzinfo else moment).timestamp()
            datetime.fromtimestamp(wall, UTC if self._utc else None)  # Refuses a year out of range.
        except (ValueError, OverflowError, OSError):
            raise UsageError(
                f"{one_line(text, 40)!r} is not a time: write HH:MM:SS, or 2026-03-01T14:02:11Z (ISO 8601)"
            ) from None
        return wall

    def check_overlap(self, start: float, end: float) -> None:
        if end < self.first - _SLACK or start > self.last + 1:
            asked, first, last = (
                show_time(wall, self._utc)
                for wall in (end if end < self.first else start, self.first, self.last)
            )
            raise UsageError(f"{asked} is outside the recording, which runs from {first} to {last}")

    def clock(self, wall: float) -> float:
        start, end = self.span
        clock = end
        for _ in range(3):
            clock = min(max(clock + wall - self._wall(clock), start), end)
        return clock

    def _wall(self, clock: float) -> float:
        """What the wall clock showed at `clock`. The two part when the system's time is set."""
        for server in self._past.servers:
            if window := self._past.window_at(server, clock):
                return clock + window.now.wall - window.now.clock
        return clock

    def _on_its_day(self, of_day: time) -> float:
        zone = of_day.tzinfo or (UTC if self._utc else None)
        last_day = datetime.fromtimestamp(self.last, zone).date()
        walls = [datetime.combine(last_day - timedelta(days), of_day, zone).timestamp() for days in (0, 1)]
        return min(walls, key=lambda wall: max(self.first - 1 - wall, wall - self.last - 1, 0))
