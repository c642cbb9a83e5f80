"""Add up any number of calls, which come in any order, into a bounded number of equal stretches of time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from math import inf
from operator import add

from mysqltop.model.database_time.logged import UNLISTED
from mysqltop.model.database_time.period import Work
from mysqltop.parsing.slow_log import Call, Origin

MAX_BUCKETS = 750
MAX_CELLS = 80_000
"""A cell is one origin's work in one bucket. Each takes some time to diagnose, and some to store."""
MAX_STATEMENTS = 5_000
MAX_ORIGINS = 10_000
LONGEST_SILENCE = 86_400
"""Seconds. Through a longer one, the log is taken to have been off."""

OTHER_CALLERS = "(others)"
_UNLISTED_TEXT = "(statements that there was no room for)"

# Each divides the next, so that buckets can be joined, and they end with the clock's minutes and hours.
_WIDTHS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
_LONG_CALL = 1.0
"""Seconds from which a call's time is spread over the buckets in which it ran."""
_FIRST, _QUICKEST = len(Work._fields), len(Work._fields) + 1
_Cell = list[float]
"""Work's amounts; the Unix time of its first call; and the seconds of its quickest."""


def _widths() -> Iterator[int]:
    yield from _WIDTHS
    yield from (86_400 << doubled for doubled in count())


class CallBuckets:
    """The buckets widen whenever there are too many of them, or of their cells."""

    def __init__(self) -> None:
        self._widths = _widths()
        self.width = next(self._widths)
        self.has_too_many_statements = self.has_too_many_origins = False
        self._buckets: defaultdict[int, dict[Origin, _Cell]] = defaultdict(dict)
        self._origins: dict[Origin, Origin] = {}
        self._texts: dict[str, str] = {}
        self._cells = 0
        self._spare_steps = 100_000
        """What spreading long calls may still cost before the buckets are widened to make it cheaper."""

    def add(self, calls: Iterable[Call]) -> None:
        start, end, cells = 0, 0, dict[Origin, _Cell]()
        for origin, time, seconds, lock, examined, sent, affected, scans, disk_tables, failed in calls:
            if not start <= time < end or self._cells > MAX_CELLS:
                self._bound()
                number = time // self.width
                start, end, cells = number * self.width, (number + 1) * self.width, self._buckets[number]
            cell = cells.get(origin) or self._cell(cells, origin, time - seconds + 0.5)
            cell[0] += seconds
            cell[1] += 1
            cell[2] += seconds
            cell[3] += lock
            cell[4] += examined
            cell[5] += sent
            if affected or scans or disk_tables or failed:
                cell[6] += affected
                cell[7] += scans
                cell[8] += disk_tables
                cell[9] += failed
            if seconds < cell[_QUICKEST]:
                cell[_QUICKEST] = seconds
            if seconds >= _LONG_CALL:
                self._spread(origin, cell, time, seconds)
                end = 0  # The buckets may have been widened.

    def covered(self) -> list[int]:
        """Return the numbers of the buckets that the log covers, with the empty ones, in order."""
        while sum(map(len, runs := self._runs())) > MAX_BUCKETS:
            self._widen()
        return [number for run in runs for number in run]

    def take(self, number: int) -> Iterator[tuple[Origin, Work, float, float]]:
        """Remove a bucket. Yield each origin's work, its first call's time and its quickest's seconds."""
        for origin, cell in self._buckets.pop(number, {}).items():
            yield origin, Work._make(cell[:_FIRST]), cell[_FIRST], cell[_QUICKEST]

    def _runs(self) -> list[range]:
        numbers = sorted(self._buckets)
        silences = [
            pair for pair in pairwise(numbers) if (pair[1] - pair[0] - 1) * self.width > LONGEST_SILENCE
        ]
        edges = [*numbers[:1], *(number for pair in silences for number in pair), *numbers[-1:]]
        return [range(first, last + 1) for first, last in zip(edges[::2], edges[1::2], strict=True)]

    def _cell(self, cells: dict[Origin, _Cell], origin: Origin, start: float) -> _Cell:
        origin = self._origins.get(origin) or self._admit(origin)
        if origin not in cells:
            cells[origin] = [*Work(), start, inf]
            self._cells += 1
        return cells[origin]

    def _admit(self, origin: Origin) -> Origin:
        if origin.key not in self._texts and len(self._texts) >= MAX_STATEMENTS:
            self.has_too_many_statements = True
            origin = origin._replace(key=UNLISTED, db=None, text=_UNLISTED_TEXT)
        origin = origin._replace(text=self._texts.setdefault(origin.key, origin.text))
        if origin not in self._origins and len(self._origins) >= MAX_ORIGINS:
            self.has_too_many_origins = True
            origin = Origin(origin.key, *(OTHER_CALLERS,) * 3, origin.db, origin.text)
        return self._origins.setdefault(origin, origin)

    def _spread(self, origin: Origin, ending: _Cell, time: int, seconds: float) -> None:
        """Move a call's time from the bucket in which it ended to the earlier ones in which it ran."""
        width, start = self.width, max(time + 0.5 - seconds, 0)
        numbers = range(int(start // width), time // width)
        self._spare_steps += 2 - len(numbers)
        if len(numbers) > MAX_BUCKETS or self._spare_steps < 0:
            self._spare_steps = 100_000
            self._widen()
            cells = self._buckets[time // self.width]
            self._spread(origin, self._cell(cells, origin, start), time, seconds)
            return
        for number in numbers:
            cells, inside = self._buckets[number], (number + 1) * width - max(start, number * width)
            (cells.get(origin) or self._cell(cells, origin, start))[0] += inside
            ending[0] -= inside

    def _bound(self) -> None:
        while len(self._buckets) > MAX_BUCKETS or (self._cells > MAX_CELLS and len(self._buckets) > 1):
            self._widen()

    def _widen(self) -> None:
        narrow, self._buckets = self._buckets, defaultdict(dict)
        old_width, self.width = self.width, next(self._widths)
        while narrow:
            number, cells = narrow.popitem()
            wide = self._buckets[number * old_width // self.width]
            for origin, cell in cells.items():
                if (other := wide.setdefault(origin, cell)) is not cell:
                    other[:_FIRST] = map(add, other[:_FIRST], cell)
                    other[_FIRST:] = map(min, other[_FIRST:], cell[_FIRST:])
        self._cells = sum(map(len, self._buckets.values()))
