"""Divide one statement's extra time into more calls and slower calls, and say why they are slower."""

from math import sqrt
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from mysqltop.model.database_time.baseline import Baseline, Usual, usual_from
from mysqltop.model.database_time.period import LOCK_WAITS, TIMER_WRAPS_AT, Period, StatementWork, Work

Reason = Literal["new", "more calls", "more rows", "lock", "slower", "usual"]

FEWEST_CALLS = 5
"""With fewer in the baseline, nothing is known about what a call usually costs."""
SLOWER = 1.5
"""Times the usual latency. Less is not called slower."""
_SHORTEST_LATENCY = 20e-6
_FLOOD = 3
"""Times the usual rate."""
_ENOUGH_SAMPLES = 3.5
"""Sampled seconds from which the samples alone tell what a statement waits for."""
_OWN_SYNTAX_ERRORS = 10
"""In a period, at most: each of our connections tries a SET that only Galera accepts, and older
servers refuse a few queries. The server counts those among the syntax errors."""
_TRIFLING_LOAD = 0.002
"""Active sessions. A known statement that takes less is not looked into."""
_SAMPLED_LOAD = 0.05
"""Active sessions. One that takes less is hardly ever sampled."""
_MORE_ROWS_PER_SECOND = 20_000
_ERROR_DEVIATIONS = 4
_SAMPLE_DEVIATIONS = 2.5
"""Standard deviations by which a count of errors, or of samples, may exceed the usual by chance."""
_RARE = 0.01
"""What is less likely than this is not put down to chance."""


class Excess(Struct, frozen=True, gc=False):
    """One statement against its baseline. Loads are in average active sessions."""

    statement: StatementWork
    """Its work in the period."""
    usual: Usual | None
    """None if it is new."""
    reason: Reason
    """`more rows` is its plan or its data, `lock` makes it a victim, and `slower` has a cause beneath it."""
    load: float
    """The number of active sessions that it takes now."""
    more_work: float
    """The number of those added by calls that were not there before, without their lock waits."""
    slower: float = 0.0
    """The number of those added because the usual calls take longer."""
    factor: float = 1.0
    """The number of times longer that a call takes."""
    errors: float = 0.0
    """Failures a second, beyond its usual share and beyond chance."""
    lost_index: bool = False
    """Most calls used an index before, and nearly none do now."""

    @property
    def latency(self) -> float:
        """Seconds a call now; if none ends, the age of the oldest."""
        return self.usual.latency * self.factor if self.usual and self.slower else self.statement.work.latency

    def suffers(self, factor: float) -> bool:
        """Whether it is that many times slower. A lifetime mean with the trouble in it hides that."""
        return self.slower > 0 and self.factor >= (min(factor, SLOWER) if self.lost_index else factor)


def _lock_share(statement: StatementWork, period: Period, waits: dict[str, float]) -> float:
    """Return the part of its time that it waits for locks.

    Before MySQL 8.0.28, and on MariaDB, its own lock time lacks row locks, and includes parsing and logging.
    """
    work, sampled = statement.work, sum(waits.values())
    seen = sum(seconds for wait, seconds in waits.items() if wait in LOCK_WAITS)
    counted = work.lock_seconds / work.call_seconds if work.call_seconds else 0.0
    row_locks = period.levels.get("row_lock_load")
    at_most = min((row_locks or 0) * period.seconds / max(work.seconds, 1e-9), 1)
    if sampled >= _ENOUGH_SAMPLES or seen:
        # A few samples of short waits can mislead, but not so two counters that agree.
        return max(seen / sampled, min(counted, at_most))
    if row_locks is None:
        return counted
    return at_most if work.rows_affected or counted >= 0.5 else 0.0


def _new_errors(statement: StatementWork, usual: Usual | None, seconds: float) -> float:
    work = statement.work
    if not work.errors:
        return 0.0
    if usual is None:
        # A new statement may be one whose duplicate keys the application expects.
        return work.errors if work.errors >= 0.9 * work.calls else 0.0
    if statement.kind == "rest" and usual.error_share == 1:
        # Syntax errors always fail, so only their number can change.
        expected = usual.calls_per_second * seconds
        return work.errors - expected if work.errors > _FLOOD * expected + _OWN_SYNTAX_ERRORS else 0.0
    # The rest is a difference of two readings a moment apart, so it can have more errors than calls.
    share = min(usual.error_share, 1)
    expected = work.calls * share
    # Chance goes by the share in both together: a baseline of a few calls may have had no error by luck.
    pooled = min((work.errors + share * usual.calls) / max(work.calls + usual.calls, 1), 1)
    variance = work.calls * pooled * (1 - pooled) * (1 + work.calls / max(usual.calls, 1))
    chance = _ERROR_DEVIATIONS * sqrt(variance)
    return work.errors - expected if work.errors > max(expected + chance, expected * 1.3) else 0.0


def _slower_seconds(statement: StatementWork, usual: Usual, period: Period) -> tuple[float, float]:
    """Return the seconds that its calls took beyond the usual, and how many times longer they are."""
    work, latency = statement.work, max(usual.latency, _SHORTEST_LATENCY)
    # One long call among many quick ones is extra work. When few end any more, all are slow.
    if statement.oldest >= 3 * latency and work.calls < usual.calls_per_second * period.seconds / 2:
        extra = work.seconds - (work.calls + statement.running) * latency
        return extra, max(statement.oldest, work.latency) / latency
    extra = work.call_seconds - work.calls * latency
    return extra * min(work.seconds / max(work.call_seconds, 1e-9), 1), work.latency / latency


def _dormant(statement: StatementWork, period: Period, baseline: Baseline) -> Usual | None:
    """Return the lifetime means of an old statement that did not run while we watched, such as a job's."""
    known_before = (statement.known_for or 0) > period.end - baseline.until + 60
    if baseline.kind == "watched" and statement.lifetime and known_before:
        return usual_from(statement.lifetime, 1)._replace(calls_per_second=0, load=0)
    return None


def _has_lost_index(work: Work, usual: Usual) -> bool:
    """A statement with an optional filter goes without its index now and then."""
    is_chance = work.calls < FEWEST_CALLS and min(usual.no_index_share, 1) ** work.calls > _RARE
    return work.per_call(work.no_index) >= max(0.8, usual.no_index_share + 0.4) and not is_chance


def _examines_more(work: Work, usual: Usual, lost_index: bool, is_lifetime_mean: bool) -> bool:
    """A lifetime mean mixes all hours and all parameters, so it takes a large change, in several calls."""
    if is_lifetime_mean and not lost_index and work.calls < FEWEST_CALLS:
        return False
    times = SLOWER if lost_index else 10 if is_lifetime_mean else 3
    return work.per_call(work.rows_examined) >= max(usual.rows_examined * times, usual.rows_examined + 50)


def excess_of(statement: StatementWork, period: Period, baseline: Baseline) -> Excess:
    work, seconds = statement.work, period.seconds
    load = work.seconds / seconds
    learnt = baseline.usual("statement", statement.key)
    usual = learnt or _dormant(statement, period, baseline)
    errors = _new_errors(statement, usual, seconds) / seconds
    if load < _TRIFLING_LOAD and usual:
        return Excess(statement, usual, "usual", load, 0.0, errors=errors)
    locked = _lock_share(
        statement, period, period.sampled(attrgetter("wait"), statement.key) if load > _SAMPLED_LOAD else {}
    )
    if usual is None or usual.calls < FEWEST_CALLS:
        more = max(load - (usual.load if usual else 0), 0) * (1 - locked)
        return Excess(statement, usual, "more calls" if usual else "new", load, more, errors=errors)

    extra, factor = _slower_seconds(statement, usual, period)
    slower = max(extra, 0) / seconds
    rows, rate = work.per_call(work.rows_examined), work.calls / seconds
    lost_index, is_lifetime = _has_lost_index(work, usual), baseline.kind == "lifetime"
    more_rows = _examines_more(work, usual, lost_index, is_lifetime or learnt is None)
    if is_lifetime and not more_rows and work.latency * usual.calls >= TIMER_WRAPS_AT:
        # At this latency its lifetime sum has wrapped, and the mean is too low.
        slower, factor = 0.0, 1.0
    if statement.kind == "rest":
        # When few calls end, the mean of a mixture is that of whatever is left.
        more_rows = (
            more_rows and rows * rate - usual.rows_examined * usual.calls_per_second >= _MORE_ROWS_PER_SECOND
        )
    more = 0.0 if is_lifetime else max(load - slower - usual.load, 0)
    if period.estimated and not more_rows:
        # With nothing to bear them out, so many samples more than usual can be chance.
        apart = period.levels.get("sampled_every", 1.0)
        deviation = apart * sqrt(work.calls * usual.latency / apart + 0.5)
        slower = max(slower - _SAMPLE_DEVIATIONS * deviation / seconds, 0)
    reason: Reason = "more rows" if more_rows else "lock" if locked >= 0.5 else "slower"
    if not (more_rows or is_lifetime) and rate > _FLOOD * usual.calls_per_second:
        # A flood slows itself. Only the calls that were there before are its victims.
        own = slower * (1 - usual.calls_per_second / rate)
        reason, more, slower = "more calls", more + own, slower - own
    elif factor < SLOWER:
        reason = "more calls" if more > slower else "usual"
    return Excess(statement, usual, reason, load, more * (1 - locked), slower, factor, errors, lost_index)
