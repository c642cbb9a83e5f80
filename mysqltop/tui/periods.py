"""The periods that screens show the workload of. Each ends at the moment on screen."""

from math import floor, inf

from mysqltop.model.breakdown.lifetime import lifetime_workload
from mysqltop.model.breakdown.workload import Workload
from mysqltop.tui.page import View

OLD = 15.0
"""Seconds after which the server's last counters no longer stand for now."""
MINUTE = 60.0
_LATEST = 4.5
_SHORT, _EXACT = 120.0, 900.0
_ENOUGH = 10.0
"""Seconds of an earlier period that make it worth comparing with."""
_ROUNDING = 0.01


def period_end(view: View) -> float:
    """Return the clock up to which the workload is known. It stands still between two readings."""
    age = view.now.frame.age("period")
    return round(view.now.clock - (age if age is not None and age <= OLD else 0), 2) + _ROUNDING


def between(view: View, slot: str, start: float, end: float) -> Workload:
    """Return the workload between two clocks. A long one is read from whole minutes' summaries."""
    exact = end - start <= _EXACT
    if exact and end - start > _SHORT:
        start = floor(start / MINUTE + 0.5) * MINUTE
    first = None if start == -inf else start
    return view.keep(slot, (start, end), lambda: view.past.workload(view.server, first, end, exact=exact))


def latest(view: View) -> Workload:
    """Return the last five seconds or so."""
    end = period_end(view)
    # A recording of format 1 does not say where its periods end, so `end` moves on with every tick.
    age = 0 if "period" in view.now.frame.latest else min(view.now.frame.age("digests") or 0, OLD)
    return between(view, "latest", end - max(_LATEST, age + 0.5), end)


def chosen(view: View) -> Workload:
    """Return the period that the user chose."""
    end = period_end(view)
    if view.period is None:
        return view.keep("chosen", end, lambda: lifetime_workload(view.now))
    return between(view, "chosen", end - view.period, end)


def chart_span(view: View, workload: Workload) -> tuple[float, float]:
    """Return the clocks at a chart's edges. Time in which the server gave nothing stays in it, as a hole."""
    end = max(workload.end, period_end(view) if view.now.clock - workload.end > OLD else 0)
    return min(workload.start, end - min(view.period or MINUTE, MINUTE)), end


def two_periods(view: View, one: float, other: float, length: float) -> tuple[Workload, Workload]:
    """Return the earlier and the later period that end at these clocks. They never overlap.

    Where too little was watched before the earlier clock, the earlier period is the beginning of the past.
    """
    earlier, later = sorted((one, other))
    first = view.past.span[0] if view.past.span else earlier
    if earlier - first < _ENOUGH:
        earlier = min(first + length, (first + later) / 2)
    return (
        between(view, "earlier", earlier - length, earlier),
        between(view, "later", max(later - length, earlier), later),
    )
