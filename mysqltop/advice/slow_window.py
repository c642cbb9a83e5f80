"""Thin the window for slow advisors. It then seldom changes, so their findings can be cached."""

from collections.abc import Collection

from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import OLDER_TICKS, Window
from mysqltop.sources.settings import settings_differ

PERIOD = OLDER_TICKS[1][0]


def slow_window(window: Window, sources: Collection[str]) -> Window:
    """Thin a window to the first answered tick of each period, and the last at which `sources` changed.

    A window younger than one period is kept whole: its first tick has no rates, and lacks some sources.
    """
    now = window.now
    started = now.frame.tick.started
    answered = [s for s in window.snapshots if s.state == "up" and s.frame.tick.started == started]
    if not answered or now.clock - answered[0].clock < PERIOD:
        return Window(tuple(answered)) if answered else window
    kept: list[Snapshot] = []
    period, period_start = None, 0
    for position, snapshot in enumerate(answered):
        if snapshot.clock // PERIOD != period:
            period, period_start = snapshot.clock // PERIOD, position
            kept.append(snapshot)
    for position in range(len(answered) - 1, period_start, -1):
        after, before = answered[position].frame.latest, answered[position - 1].frame.latest
        for source in sources:
            new, old = after.get(source), before.get(source)
            if new is not old and settings_differ(new, old):
                return Window((*kept, answered[position]))
    return Window(tuple(kept))
