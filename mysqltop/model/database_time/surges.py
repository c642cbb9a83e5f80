"""Find when a statement began to take far more of a slow log's time than it had.

The tracker's baseline does not fit a slow log. There a statement has no usual latency, since its quick calls
are absent; it may be seen once an hour; and a period may be a second or a day. What can be compared is the
time that its logged calls take, with what they took in all the log before.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import accumulate
from math import inf
from typing import NamedTuple

from mysqltop.model.database_time.comparison import FACTOR, SESSIONS
from mysqltop.model.database_time.excess import FEWEST_CALLS
from mysqltop.model.database_time.logged import UNLISTED
from mysqltop.model.database_time.period import Work, total_of
from mysqltop.model.rows import select
from mysqltop.model.topic import BaseSnapshot
from mysqltop.sources.slow_log import SURGES

MAX_JUDGED = 300
"""The costliest statements."""
MAX_GROUPS = 200
TOGETHER = 10
"""Seconds, or two periods, within which surges begin together."""
LEAST_LOAD = SESSIONS / 10
SHORTEST_PAST = 15
"""Seconds of log before a surge, without which it cannot be told from the usual."""
SHORTEST_SURGE = 6
COSTLY = 60
"""Seconds of database time that make a surge even of a single call."""
PAUSE = 60
"""Quiet seconds that end a surge, or three periods if that is longer."""
_NEARLY_EVERYTHING = 0.01
"""A log with calls this quick has nearly all, so while it is silent it is off or the server is idle."""


class LoggedStatement(NamedTuple):
    """One statement in one period."""

    db: str | None
    text: str
    account: str
    """The one that took most time."""
    work: Work
    first: float
    """When its first call began, in Unix time."""


class LoggedPeriod(NamedTuple):
    end: float
    statements: Mapping[str, LoggedStatement]
    quickest: float
    """The seconds of its quickest call; infinite if it has none."""


class Surge(NamedTuple):
    """A statement in the whole of a stretch in which it takes far more of a slow log's time than before."""

    key: str
    db: str | None
    text: str
    account: str
    start: float
    started_by: float
    """Where earlier calls are logged too, only the period in which it began is known."""
    end: float
    seconds: float
    calls: float
    latency: float
    lock_time: float
    """A call, as are the latencies and rows."""
    rows_examined: float
    earlier_seconds: float
    """The length of the log before it, without the statement's other surges."""
    earlier_calls: float
    earlier_latency: float
    earlier_rows_examined: float
    earlier_surges: int
    earlier_quickest: float
    """The seconds of the quickest call of any statement before it. long_query_time was at most that."""

    @property
    def load(self) -> float:
        """Average active sessions."""
        return self.seconds / max(self.end - self.start, 1)

    @property
    def when(self) -> str:
        """Its start in words, no more precise than is known: "at 14:02 UTC"."""
        vagueness = self.started_by - self.start
        form = "%b %d %H:%M" if vagueness > 6 * 3600 else "%H:%M"
        first, last = (time.strftime(form, time.gmtime(wall)) for wall in (self.start, self.started_by))
        return f"between {first} and {last} UTC" if vagueness > 60 else f"at {first} UTC"


COLUMNS = ("group", *Surge._fields)


def read_surges(snapshot: BaseSnapshot) -> list[list[Surge]]:
    """Return a slow log's surges at this moment, in groups that began together, each costliest first."""
    groups: defaultdict[int, list[Surge]] = defaultdict(list)
    for group, *figures in select(snapshot.frame, SURGES.name, *COLUMNS):
        groups[group].append(Surge._make(figures))
    # Another file may go on after the log has ended.
    return [group for group in groups.values() if snapshot.wall < group[0].end + 0.5]


def find_surges(periods: Sequence[LoggedPeriod], width: float) -> list[list[Surge]]:
    """Return every group of surges in periods of this many seconds. It lasts as long as its first."""
    totals: defaultdict[str, float] = defaultdict(float)
    for period in periods:
        for key, each in period.statements.items():
            totals[key] += each.work.seconds
    totals.pop(UNLISTED, None)
    floors = list(accumulate((period.quickest for period in periods), min))
    # Before the first entry there is only the time of long calls that ended later.
    is_on = [
        floor < inf and (bool(period.statements) or floor >= _NEARLY_EVERYTHING)
        for period, floor in zip(periods, floors, strict=True)
    ]
    judged = nlargest(MAX_JUDGED, totals, key=totals.__getitem__)
    found = (each for key in judged for each in _surges_of(key, periods, width, is_on, floors))
    groups: list[list[Surge]] = []
    for surge in sorted(found, key=lambda each: (-each.seconds, each.key)):
        if group := next((each for each in groups if _goes_with(surge, each[0], width)), None):
            group.append(surge)
        elif len(groups) < MAX_GROUPS:
            groups.append([surge])
    return groups


def _goes_with(surge: Surge, costlier: Surge, width: float) -> bool:
    """A statement that is seldom called shows later, and one that goes on far longer has its own cause."""
    spacing = (surge.end - surge.start) / surge.calls
    late = costlier.end + max(PAUSE, 3 * width, costlier.end - costlier.start)
    near = max(TOGETHER, 2 * width)
    return -near <= surge.start - costlier.start <= max(near, 3 * spacing) and surge.end <= late


def _surges_of(
    key: str, periods: Sequence[LoggedPeriod], width: float, is_on: Sequence[bool], floors: Sequence[float]
) -> Iterator[Surge]:
    seen = [period.statements.get(key) for period in periods]
    seconds = [each.work.seconds if each else 0.0 for each in seen]
    earlier, watched, count, position = Work(), 0.0, 0, 0
    pause = max(round(PAUSE / width), 3)
    while position < len(periods):
        first, usual = seen[position], earlier.seconds / (watched or 1)
        allowed = max(FACTOR * usual, usual + LEAST_LOAD) * width
        is_excess = seconds[position] > allowed and watched >= max(SHORTEST_PAST, 3 * width)
        if first and is_excess and not _is_stray(first.work, earlier, seconds[position : position + pause]):
            stop = _end_of_excess(seconds, position, allowed, pause)
            # A call is counted where it ends, which may be a moment into the next period.
            if stop < len(seen) and (last := seen[stop]) and last.work.call_seconds > seconds[stop] + 0.01:
                stop += 1
            inside = [each for each in seen[position:stop] if each]
            work, end = total_of(each.work for each in inside), periods[stop - 1].end
            start = max(first.first, periods[position].end - width)
            if _is_no_chance(work, end - start, earlier, watched):
                account = max(inside, key=lambda each: each.work.seconds).account
                started_by = periods[position].end if earlier.calls else start
                yield Surge(
                    *(key, first.db, first.text, account, start, started_by, end, work.seconds, work.calls),
                    *(work.latency, work.per_call(work.lock_seconds), work.per_call(work.rows_examined)),
                    *(watched, earlier.calls, earlier.latency, earlier.per_call(earlier.rows_examined)),
                    *(count, floors[position - 1]),
                )
                position, count = stop, count + 1
                continue
        if is_on[position]:
            earlier, watched = earlier.plus(first.work) if first else earlier, watched + width
        position += 1


def _is_stray(work: Work, earlier: Work, later: Sequence[float]) -> bool:
    """Whether these are a few of the usual calls, which would date the surge that follows too early."""
    is_usual = 0 < work.calls < FEWEST_CALLS and work.latency < 1.5 * earlier.latency
    return is_usual and max(later) > 3 * work.seconds


def _end_of_excess(seconds: Sequence[float], start: int, allowed: float, pause: float) -> int:
    """Return where the sum of the seconds beyond those allowed is greatest, before it is spent or pauses."""
    excess, most, stop, last = 0.0, 0.0, start + 1, start
    for position in range(start, len(seconds)):
        excess += seconds[position] - allowed
        last = position if seconds[position] > allowed else last
        if excess <= 0 or position - last > pause:
            break
        if excess > most:
            most, stop = excess, position + 1
    return stop


def _is_no_chance(work: Work, length: float, earlier: Work, watched: float) -> bool:
    """Whether it is more than a burst, and the log before it is long enough to show a difference."""
    if length < SHORTEST_SURGE or not work.calls:
        return False
    if work.calls < FEWEST_CALLS:
        return work.seconds >= max(COSTLY, FACTOR * earlier.latency * work.calls) and watched >= length / 2
    expected = earlier.calls * length / watched
    is_slower = earlier.calls >= FEWEST_CALLS and work.latency >= 2 * earlier.latency
    is_commoner = work.calls >= expected + 5 * (expected * (1 + length / watched)) ** 0.5 + FEWEST_CALLS
    return (is_slower or is_commoner) and work.calls * watched / length >= FEWEST_CALLS
