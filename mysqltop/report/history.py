"""Keep a server's traffic and key metrics over time, to measure and chart any period of them."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from mysqltop.report.charts import CHARTED, FROM_PERIODS, POINTS
from mysqltop.report.types import Chart, Episode, Impact, Peak, Time, Traffic
from mysqltop.store.observation import Basis, Observation
from mysqltop.timeline import Vitals

EPISODE_METRICS = {
    "replication": "lag",
    "locks": "lock_waiters",
    "semaphores": "semaphore_wait",
    "purge": "history_list",
    "checkpoint-stall": "checkpoint_age",
    "memory": "resident",
}
"""The metric that an episode is about, by its finding's id or else by its panel."""
BEFORE = 300.0
"""The seconds before an episode with which it is compared."""
DETECTION = 15.0
"""Trouble may have begun this long before it was found, so those seconds are not taken as usual."""


class _Period(NamedTuple):
    end: float
    length: float
    seconds: float
    calls: float
    errors: float
    basis: Basis


def _traffic(periods: Sequence[_Period]) -> Traffic:
    length, seconds, calls, errors = (sum(column) for column in zip(*(p[1:5] for p in periods), strict=True))
    counted = all(each.basis == "counted" for each in periods)
    latency = seconds / calls if calls else None
    return Traffic(length, latency, calls / length, errors / length if counted else None, seconds / length)


class _Series:
    """Values, each of which stands for the time from `starts` to `ends`."""

    def __init__(self) -> None:
        self.starts, self.ends, self.values = array("d"), array("d"), array("d")

    def add(self, end: float, length: float, value: float | None) -> None:
        if value is not None:
            self.starts.append(end - length)
            self.ends.append(end)
            self.values.append(value)

    def between(self, start: float, end: float) -> Iterator[tuple[float, float, float]]:
        first, last = bisect_left(self.ends, start), bisect_left(self.starts, end)
        return zip(self.starts[first:last], self.ends[first:last], self.values[first:last], strict=True)


class History:
    def __init__(self) -> None:
        self._periods: list[_Period] = []
        self._series: defaultdict[str, _Series] = defaultdict(_Series)
        self._last_wall = 0.0

    def add(self, wall: float, seen: Observation, vitals: Vitals) -> None:
        since = wall - self._last_wall
        if since <= 0:
            return  # The clock was set back.
        self._last_wall = wall
        length = since if since <= max(5 * seen.interval, 10) else seen.interval
        for name in EPISODE_METRICS.values():
            if name in vitals:
                self._series[name].add(wall, length, vitals[name])
        if (totals := seen.totals) is None or totals.milliseconds <= 0:
            return
        seconds, work = totals.milliseconds / 1000, totals.work_microseconds / 1e6
        self._periods.append(
            _Period(wall, seconds, work, totals.millicalls / 1000, totals.millierrors / 1000, totals.basis)
        )
        traffic = _traffic(self._periods[-1:])
        values = (
            traffic.latency,
            traffic.calls_per_second,
            traffic.errors_per_second,
            traffic.active_sessions,
        )
        for name, value in zip(FROM_PERIODS, values, strict=True):
            self._series[name].add(wall, seconds, value)

    def impact(self, episode: Episode, earlier: Sequence[Episode]) -> Impact | None:
        """Compare the traffic during an episode with that before it, outside `earlier` trouble."""
        start, end = episode.start, episode.start + episode.seconds
        first, last = (bisect_left(self._periods, (wall,)) for wall in (start, end))
        during = [each for each in self._periods[first : last + 1] if each.end - each.length < end]
        if not during:
            return None
        troubles = [each for each in earlier if each.server == episode.server and each.severity != "info"]
        healthy = [
            each
            for each in self._periods[bisect_left(self._periods, (start - BEFORE,)) : first]
            if not any(0 <= each.end - other.start <= other.seconds + each.length for other in troubles)
        ]
        # An episode that is dated by its evidence began when it says.
        margin = DETECTION if episode.detected - start < 1 else 0
        before = [each for each in healthy if each.end <= start - margin] or healthy[:1]
        return Impact(_traffic(before) if before else None, _traffic(during), during[0].basis)

    def peak(self, episode: Episode) -> Peak | None:
        if episode.metric is None:
            return None
        values = self._series[episode.metric].between(episode.start, episode.start + episode.seconds)
        _, time, value = max(values, key=lambda each: each[2], default=(0, 0, 0))
        return Peak(episode.metric, value, Time(time)) if value else None

    def charts(self, names: Sequence[str], start: float, end: float) -> list[Chart]:
        """Chart those of these metrics that have something to show between two wall times."""
        scale, charts = POINTS / max(end - start, 1e-3), []
        for name in names:
            spans = list(self._series[name].between(start, end))
            values = [value for _, _, value in spans]
            if len(values) < 2 or not any(values):
                continue
            highest: dict[int, float] = {}
            for left, right, value in spans:
                first, last = int((left - start) * scale), int((right - start) * scale)
                for point in range(max(first, 0), min(last + 1, POINTS)):
                    highest[point] = max(highest.get(point, value), value)
            points = [highest.get(point) for point in range(POINTS)]
            lengths = [max(right - left, 1e-3) for left, right, _ in spans]
            mean = round(fmean(values, lengths), 6)
            charts.append(
                Chart(name, *(CHARTED | FROM_PERIODS)[name], min(values), mean, max(values), points)
            )
        return charts
