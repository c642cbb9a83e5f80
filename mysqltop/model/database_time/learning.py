"""Learn the baseline from the periods in which nothing was wrong."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from math import exp
from operator import attrgetter

from mysqltop.model.database_time.baseline import Baseline, Usual, usual_from
from mysqltop.model.database_time.excess import FEWEST_CALLS
from mysqltop.model.database_time.period import Period, Work

RATE_MEMORY = 60.0
"""Seconds. Traffic rises and falls through the day, so the usual rate is a recent one."""
COST_MEMORY = 600.0
"""Seconds, for what a call costs, which changes only with a reason."""
STOPPED_MEMORY = 600.0
"""Seconds for which an account that has stopped sending is still expected."""
OUTLIER = 3
"""One period counts as at most this many times slower than usual."""
MAX_ENTRIES = 600
"""Of each kind."""
_CONVINCING_CALLS = 30
"""Where a few calls take most of the time, the mean of fewer than these is often far too low."""


def _observations(period: Period) -> Iterator[tuple[str, dict[str, Work]]]:
    yield "total", {"": period.total}
    yield "statement", {key: each.work for key, each in period.statements.items()}
    for kind, name in (("sampled", "key"), ("client", "client"), ("wait", "wait")):
        yield kind, {name: Work(seconds) for name, seconds in period.sampled(attrgetter(name)).items()}
    yield "in_transaction", {account: Work(seconds) for account, seconds in period.in_transaction.items()}
    if period.accounts:
        yield "account", dict(period.accounts)


def _blend(old: Usual, work: Work, seconds: float, weight: float, is_exact: bool) -> Usual:
    now = usual_from(work, seconds)
    calls = old.calls * exp(-seconds / COST_MEMORY)
    if is_exact and min(calls, now.calls) >= FEWEST_CALLS:
        if now.latency > old.latency * OUTLIER:
            now = now._replace(latency=old.latency * OUTLIER)
        elif now.latency < old.latency / OUTLIER and now.calls >= _CONVINCING_CALLS:
            # It has been fixed, or we arrived during trouble.
            calls = min(calls, now.calls)
    share = now.calls / (calls + now.calls) if now.calls else 0.0
    is_present = now.calls > 0 and now.calls_per_second >= old.calls_per_second / 2
    weights = (weight, weight, *[share] * 5)
    blended = (was + (new - was) * by for was, new, by in zip(old, now, weights, strict=False))
    return Usual._make((*blended, calls + now.calls, old.presence + (is_present - old.presence) * weight))


class Learner:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._until = 0.0
        self._entries: defaultdict[str, dict[str, Usual]] = defaultdict(dict)
        self._seconds_of: defaultdict[str, float] = defaultdict(float)
        self._stopped_for: dict[str, float] = {}

    @classmethod
    def resume(cls, baseline: Baseline) -> "Learner":
        """Return a learner that goes on from a watched baseline."""
        learner = cls()
        learner.seconds, learner._until = baseline.seconds, baseline.until
        learner._entries.update({kind: dict(each) for kind, each in baseline.entries.items()})
        learner._seconds_of.update(
            dict.fromkeys((*baseline.entries, *baseline.entries.get("level", ())), baseline.seconds)
        )
        return learner

    def learn(self, period: Period, wall: float) -> None:
        seconds = period.seconds
        self.seconds, self._until = self.seconds + seconds, wall
        for kind, works in _observations(period):
            weight, entries = self._weight(kind, seconds), self._entries[kind]
            for name in entries.keys() | works.keys():
                old, work = entries.get(name, Usual()), works.get(name, Work())
                if kind == "account" and self._has_stopped(name, old, work, seconds):
                    continue
                usual = entries[name] = _blend(old, work, seconds, weight, not period.estimated)
                if usual.calls < 0.3 and usual.load < 0.001:
                    del entries[name]
            if len(entries) > MAX_ENTRIES:
                costliest = nlargest(MAX_ENTRIES, entries.items(), lambda pair: pair[1].load)
                self._entries[kind] = dict(costliest)
        levels = self._entries["level"]
        for name, value in period.levels.items():
            usual_level = levels.get(name, Usual()).load
            levels[name] = Usual(load=usual_level + (value - usual_level) * self._weight(name, seconds))

    def baseline(self) -> Baseline:
        entries = {kind: dict(each) for kind, each in self._entries.items()}
        return Baseline(kind="watched", seconds=self.seconds, until=self._until, entries=entries)

    def _weight(self, what: str, seconds: float) -> float:
        """A plain mean at first, and one that forgets once there is enough."""
        self._seconds_of[what] += seconds
        return min(seconds / min(self._seconds_of[what], RATE_MEMORY), 1.0)

    def _has_stopped(self, account: str, usual: Usual, work: Work, seconds: float) -> bool:
        if not usual.is_steady or work.calls > usual.calls_per_second * seconds / 5:
            self._stopped_for.pop(account, None)
            return False
        self._stopped_for[account] = self._stopped_for.get(account, 0) + seconds
        return self._stopped_for[account] < STOPPED_MEMORY
