"""Tell a change from the scatter of a busy server.

Among hundreds of statements, some are always several times slower or more frequent for a few seconds, and
together they add far more than half a session. But they are different ones each time.
"""

from collections.abc import Sequence
from math import sqrt

from msgspec.structs import replace

from mysqltop.model.database_time.baseline import Baseline
from mysqltop.model.database_time.excess import FEWEST_CALLS, SLOWER, Excess
from mysqltop.model.database_time.period import Period

_QUIET = 1.0
"""Active sessions. Up to this load, scatter is too small to pass for harm."""
_SHARE = 0.5
"""Of the usual load beyond that: how far chance can raise it."""
_UNLUCKY_CALL = 30
"""Times its mean that one call of a healthy statement can take, as for the largest customer."""


def may_be_scatter(statements: Sequence[Excess], period: Period, baseline: Baseline) -> bool:
    """Tell whether the server is busy, and its whole load no higher than chance can make it."""
    usual = baseline.total.load
    if baseline.kind == "lifetime":
        # The mean of all days and nights says little about this hour.
        usual = period.load - sum(each.slower + each.more_work for each in statements)
    return max(period.load - usual, 0) < _SHARE * (usual - _QUIET) and not period.estimated


def without_scatter(statements: Sequence[Excess], before: Sequence[Excess] | None) -> list[Excess]:
    """Return the statements with only the excess that they also had in the span before, if one is known."""
    slower = {each.statement.key for each in before or () if _is_slower(each)}
    busier = {each.statement.key for each in before or () if _is_busier(each)}

    def confirmed(each: Excess) -> Excess:
        key = each.statement.key
        has_lost_index = each.lost_index and each.statement.work.calls >= FEWEST_CALLS
        is_slower = has_lost_index or (_is_slower(each) and (before is None or key in slower))
        is_busier = _is_busier(each) and (before is None or key in busier)
        return replace(each, slower=each.slower * is_slower, more_work=each.more_work * is_busier)

    return [confirmed(each) if each.slower or each.more_work else each for each in statements]


def _is_slower(excess: Excess) -> bool:
    """The fewer the calls, now or in the baseline, the more their mean depends on their parameters."""
    calls = excess.statement.work.calls + excess.statement.running
    if not (calls and excess.usual and excess.slower):
        return False
    return excess.suffers(max(SLOWER, 1 + _UNLUCKY_CALL * sqrt(1 / calls + 1 / excess.usual.calls)))


def _is_busier(excess: Excess) -> bool:
    """Its load has doubled."""
    return excess.more_work > (excess.usual.load if excess.usual else 0)
