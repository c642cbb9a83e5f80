"""The last seconds of a window against the baseline, and whether what they show has lasted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from mysqltop.model.database_time.baseline import read_baseline
from mysqltop.model.database_time.comparison import Comparison
from mysqltop.model.database_time.period import Period, merge
from mysqltop.model.database_time.read import read_period
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import Window, derive
from mysqltop.readings import Reading
from mysqltop.sources.memo import remember

SPAN = 4.0
"""Periods are added up until they cover this many seconds."""
OLDEST = 45.0
"""Seconds. A period that ended longer ago says nothing about now."""
_BURST_SESSIONS = 4
_BURST_SECONDS = 6
_BURST_SPANS = 3
"""The most that a burst can touch."""


def _ending(snapshot: Snapshot) -> Reading | None:
    return snapshot.frame.latest.get("period") or snapshot.frame.latest.get("digests")


def _spans(window: Window) -> Iterator[list[Snapshot]]:
    """Yield, newest first, runs of snapshots whose periods add up to a span."""
    span: list[Snapshot] = []
    seconds, last = 0.0, None
    for snapshot in reversed(window.last(max(OLDEST, 4 * window.now.frame.tick.interval))):
        if (ending := _ending(snapshot)) is None or ending.clock == last:
            continue
        last = ending.clock
        if (period := read_period(snapshot)).missing:
            break
        span.insert(0, snapshot)
        seconds += period.seconds
        if seconds >= SPAN:
            yield span
            span, seconds = [], 0.0
    if span:
        yield span


def _comparisons(window: Window) -> Iterator[Comparison]:
    """Yield each span against the baseline, newest first."""
    for span, before in pairwise(chain(_spans(window), [[]])):
        yield _compare(window, span, before)


def _compare(window: Window, span: Sequence[Snapshot], before: Sequence[Snapshot]) -> Comparison:
    baseline = read_baseline(window.now)
    periods, earlier = ([read_period(snapshot) for snapshot in each] for each in (span, before))
    # Each Period is built once, and so stands for its inputs.
    key = (
        baseline.kind,
        baseline.until // 1,
        baseline.seconds // 1,
        len(periods),
        *(id(each.statements) for each in (*periods, *earlier)),
    )
    # The periods are kept too, so that no other object takes one's id.
    return remember(
        _ending(span[-1]),
        "comparison",
        lambda: (Comparison(merge(periods), baseline, merge(earlier) if earlier else None), periods, earlier),
        key,
    )[0]


@dataclass(frozen=True)
class Recent:
    """The last few seconds of a server against its baseline."""

    window: Window
    now: Comparison
    """The last span, of about five seconds."""

    def lasts(
        self, test: Callable[[Comparison], object], weaker: Callable[[Comparison], object] | None = None
    ) -> bool:
        """Whether `test` holds and is no blip: it, or the `weaker` test, holds for the span before as well.

        Once it has held, the weaker test keeps it up for a span. With only one span seen, that one decides.
        """
        weaker = weaker or test
        if not (test(self.now) or weaker(self.now)):
            return False
        earlier = islice(_comparisons(self.window), 1, None)
        if (before := next(earlier, None)) is None:
            return bool(test(self.now))
        if test(self.now):
            holds = test(before) or weaker(before)
        else:
            holds = test(before) and any(test(each) or weaker(each) for each in islice(earlier, 1))
        if not (holds and self._is_burst()):
            return bool(holds)
        # Lasting trouble has bursts too, as when its victims queue and are let go.
        spans = islice(_comparisons(self.window), _BURST_SPANS + 1)
        return sum(bool(test(each) or weaker(each)) for each in spans) > _BURST_SPANS

    def _is_burst(self) -> bool:
        """Whether the load was only a brief burst.

        A few seconds of many sessions can fall across two spans.
        """
        window = self.window
        recent = window.last(2 * _BURST_SECONDS - 1)
        seconds = window.now.clock - recent[0].clock
        if seconds < _BURST_SECONDS:
            return False
        running = [snapshot.frame.status("Threads_running") or 0 for snapshot in recent]
        floor = min(*running, self.now.baseline.total.load + 2)
        peak = max(running) - floor
        least = min(peak / 5, (self.now.period.load - self.now.baseline.total.load) / 3)
        raised = sum(count - floor >= least for count in running) * seconds / (len(running) - 1)
        return peak >= _BURST_SESSIONS and raised < _BURST_SECONDS - 0.5


def compare_recent(window: Window) -> Recent | None:
    """Compare the last seconds with the baseline. None while no period is known, or none has ended lately.

    It is also None for a slow log, whose calls are no fair sample.
    """
    latest = derive(window, _latest_comparison)
    return None if latest is None else Recent(window, latest)


def _latest_comparison(window: Window) -> Comparison | None:
    period: Period = read_period(window.now)
    if period.missing or period.logged:
        return None
    if period.age > max(OLDEST, 2 * window.now.frame.tick.interval):
        return None
    return next(_comparisons(window))
