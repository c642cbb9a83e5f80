"""Collect a server's metrics into charts, and find how its load shifted before an episode."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

from mysqltop import units
from mysqltop.report.types import Chart, Unit
from mysqltop.timeline import Vitals

POINTS = 240
BASELINE = 300.0
JUST_BEFORE = 15.0

CHARTED: dict[str, tuple[str, Unit]] = {
    "queries": ("Queries a second", "count"),
    "running": ("Threads running", "count"),
    "connections": ("Connections", "count"),
    "lock_waiters": ("Waiting for a lock", "count"),
    "semaphore_wait": ("Longest semaphore wait", "seconds"),
    "history_list": ("History list length", "count"),
    "checkpoint_age": ("Checkpoint age", "bytes"),
    "redo_written": ("Redo written a second", "bytes"),
    "dirty_pages": ("Dirty pages", "count"),
    "flushed_pages": ("Pages flushed a second", "count"),
    "reads": ("Disk reads a second", "count"),
    "connects": ("Connects a second", "count"),
    "lag": ("Replication lag", "seconds"),
    "cpu": ("Host CPU", "fraction"),
    "resident": ("Memory of mysqld", "bytes"),
    "memory": ("Memory accounted for", "bytes"),
    "swap_in": ("Swapped in a second", "bytes"),
    "disk_busy": ("Data disk busy", "fraction"),
    "disk_latency": ("Data disk latency", "seconds"),
}
FROM_PERIODS: dict[str, tuple[str, Unit]] = {
    "latency": ("Latency", "seconds"),
    "calls": ("Statements a second", "count"),
    "errors": ("Errors a second", "count"),
    "active_sessions": ("Average active sessions", "count"),
}
# The least change that is worth telling.
_LOAD = {"queries": 100, "connections": 20, "connects": 20, "redo_written": 2**20, "reads": 200}
_FORMATS = {"count": units.count, "bytes": units.size, "seconds": units.latency, "fraction": units.percent}


def format_value(value: float, unit: Unit) -> str:
    return _FORMATS[unit](value)


@dataclass(slots=True)
class _Series:
    highest: dict[int, float]
    least: float
    total: float = 0.0
    count: int = 0


class ChartBuilder:
    def __init__(self, start: float, end: float) -> None:
        self._start, self._length = start, max(end - start, 1e-3)
        self._series: dict[str, _Series] = {}
        self._recent: deque[tuple[float, Vitals]] = deque()
        self._last_point = -1

    def add(self, clock: float, interval: float, vitals: Vitals) -> None:
        # A value stands for the time since the tick before, unless sampling had stopped in between.
        unbroken = bool(self._recent) and clock - self._recent[-1][0] <= max(5 * interval, 10)
        self._recent.append((clock, vitals))
        while self._recent[0][0] < clock - 2 * BASELINE:
            self._recent.popleft()
        if clock < self._start:
            return
        point = min(int((clock - self._start) / self._length * POINTS), POINTS - 1)
        points = range(min(self._last_point + 1, point) if unbroken else point, point + 1)
        self._last_point = point
        for name in CHARTED.keys() & vitals.keys():
            value = vitals[name]
            series = self._series.get(name) or self._series.setdefault(name, _Series({}, value))
            series.total += value
            series.count += 1
            # It runs a million times for a day, so it does without min() and max().
            if value < series.least:
                series.least = value
            for each in points:
                if value >= series.highest.get(each, value):
                    series.highest[each] = value

    def charts(self) -> list[Chart]:
        """Return the charts that have something to show."""
        return [
            Chart(
                name,
                title,
                unit,
                series.least,
                round(series.total / series.count, 6),
                max(series.highest.values()),
                [series.highest.get(point) for point in range(POINTS)],
            )
            for name, (title, unit) in CHARTED.items()
            if (series := self._series.get(name)) and series.count > 1 and any(series.highest.values())
        ]

    def shifts(self, clock: float) -> Iterator[str]:
        """The loads that had doubled or halved just before `clock`."""
        for name, least in _LOAD.items():
            known = [(clock - time, vitals[name]) for time, vitals in self._recent if name in vitals]
            usual = [value for ago, value in known if JUST_BEFORE < ago <= BASELINE]
            lately = [value for ago, value in known if 0 <= ago <= JUST_BEFORE]
            if len(usual) >= 5 and lately:
                old, new = median(usual), fmean(lately)
                if abs(new - old) >= least and max(old, new) >= 2 * min(old, new):
                    title, unit = CHARTED[name]
                    verb = "rose" if new > old else "fell"
                    yield f"{title} {verb} from {format_value(old, unit)} to {format_value(new, unit)}"
