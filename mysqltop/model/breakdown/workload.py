"""The workload of one server over one stretch of time, and the questions that can be asked of it."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, Protocol

from mysqltop.model.breakdown.chart import Buckets, Chart, rates, stacked
from mysqltop.model.breakdown.percentiles import Percentiles, from_histogram
from mysqltop.model.breakdown.slices import Filters, Row, Slice, Slicer
from mysqltop.model.breakdown.summary import Statement, Summary, add_up
from mysqltop.model.database_time.period import Work
from mysqltop.readings import Frame

_MINUTE = 60.0
_FEWEST_PARTS = 12
_BLOCKY = 5
"""So many buckets may be drawn from one summary: a fair price for reading a tenth as much."""
_COVERED = 0.8
"""A histogram stands for a period if its number of calls is this near to the period's."""


class Summaries(Protocol):
    """One server's past, as summaries."""

    def between(self, start: float, end: float, longest: float) -> Iterator[Summary]:
        """Yield those of the periods that ended after `start`, up to `end`, oldest first.

        They are as few as can be, but none is longer than `longest` if shorter ones are at hand.
        """

    def frame_at(self, clock: float) -> Frame | None: ...


class ListedSummaries:
    """Summaries that are all in memory."""

    def __init__(self, parts: Sequence[Summary], frame: Frame | None = None) -> None:
        self._parts, self._frame = parts, frame

    def between(self, start: float, end: float, longest: float) -> Iterator[Summary]:
        return (part for part in self._parts if start < part.end <= end)

    def frame_at(self, clock: float) -> Frame | None:
        return self._frame


class Workload:
    """Adding it up is the costly part, so keep it while only the slice or the filters change."""

    def __init__(self, summaries: Summaries, start: float = -inf, end: float = inf) -> None:
        self._summaries, self._range = summaries, (start, end)
        whole = self._whole = _sum_of(summaries.between(start, end, inf))
        self.start, self.end = whole.start, whole.end
        """The clocks at which its first period began and its last ended."""
        self.wall_offset = whole.wall - whole.end
        """Add this to a clock for Unix time."""
        self.seconds = whole.seconds
        """How long the server was watched. It is 0 if nothing is known of this stretch."""
        self.total = whole.total
        self.estimated = whole.sampled_seconds > 0
        """Whether the total comes from sampling, wholly or in part. Its errors are then not known."""
        self.logged = whole.logged_seconds > 0
        """Whether it comes from a slow log, wholly or in part, and so lacks the quicker calls."""
        self.counts_errors = whole.counts_errors and not self.estimated
        self.cpus = whole.cpus
        self._digests: dict[str, dict[str, Any]] = {}
        self._last_slice: tuple[object, Slicer, list[Row]] | None = None

    @property
    def load(self) -> float:
        """Average active sessions."""
        return self.total.seconds / self.seconds if self.seconds else 0.0

    def rows(self, by: Slice = "statement", where: Filters | None = None) -> list[Row]:
        """Return where the time went, costliest first."""
        return self._sliced(by, where)[1]

    def chart(
        self,
        by: Slice,
        buckets: int,
        where: Filters | None = None,
        shown: int | Sequence[str] = 6,
        span: tuple[float, float] | None = None,
    ) -> Chart:
        """Return the load over time of that many of the first rows, or of the rows with these keys.

        The buckets cover `span`, or else the workload's own start to end.
        """
        slicer, rows = self._sliced(by, where)
        keys = [row.key for row in rows[:shown]] if isinstance(shown, int) else shown
        grid = self._buckets(buckets, span)
        # A summary's steps give it its outline, so few are needed.
        longest = max(grid.width * _BLOCKY, _MINUTE, (self.end - self.start) / _FEWEST_PARTS)
        return stacked(self._summaries.between(*self._range, longest), slicer, keys, grid)

    def series(
        self, key: str | None, buckets: int, span: tuple[float, float] | None = None
    ) -> list[Work | None]:
        """Return one statement's work a second in each bucket, or that of all; None where it is unknown."""
        grid = self._buckets(buckets, span)
        return rates(self._summaries.between(*self._range, grid.width * _BLOCKY), key, grid)

    def statement(self, key: str) -> Statement | None:
        return self._whole.statements().get(key)

    def sample(self, key: str) -> str | None:
        """Return one call of the statement with its literals, where the server keeps one."""
        sample: str | None = self._digest(key).get("sample")
        return sample

    def percentiles(self, key: str | None = None) -> Percentiles | None:
        """Return those of one statement, or of all."""
        calls = self.total.calls if key is None else self._whole.work(key).calls
        histogram = self._whole.histograms.get(key or "", {})
        if max(calls * _COVERED, 1) <= sum(histogram.values()) <= calls / _COVERED:
            return from_histogram(histogram)
        digest = self._digest(key) if key else {}
        p95, p99 = digest.get("p95_microseconds"), digest.get("p99_microseconds")
        return None if p95 is None or p99 is None else Percentiles(p95 / 1e6, p99 / 1e6, lifetime=True)

    def _sliced(self, by: Slice, where: Filters | None) -> tuple[Slicer, list[Row]]:
        asked = (by, dict(where or {}))
        if self._last_slice is None or self._last_slice[0] != asked:
            slicer = Slicer(self._whole, *asked)
            self._last_slice = (asked, slicer, slicer.rows())
        return self._last_slice[1:]

    def _buckets(self, number: int, span: tuple[float, float] | None) -> Buckets:
        start, end = span or (self.start, self.end)
        return Buckets(start, max(end - start, 1e-3) / max(number, 1), max(number, 1))

    def _digest(self, key: str) -> dict[str, Any]:
        """Return the statement's row in the server's digests, as it was when the statement last ran."""
        statement = self.statement(key)
        if statement is None or statement.digest is None:
            return {}
        if key not in self._digests:
            self._digests[key] = self._find_digest(key, statement)
        return self._digests[key]

    def _find_digest(self, key: str, statement: Statement) -> dict[str, Any]:
        start, end = self._range
        for longest in (inf, 10 * _MINUTE, _MINUTE):
            for part in self._summaries.between(start, end, longest):
                if part.work(key).calls:
                    start, end = part.start, part.end
            frame = self._summaries.frame_at(end)
            for row in frame.records("digests") if frame else ():
                if (row["db"], row["digest"]) == (statement.db, statement.digest):
                    return row
        return {}


def _sum_of(parts: Iterator[Summary]) -> Summary:
    """Add up any number of summaries in bounded memory."""
    held: list[Summary] = []
    for part in parts:
        held.append(part)
        if len(held) >= 100:
            held = [add_up(held)]
    return add_up(held)
