"""The thinned window that slow advisors see. It seldom changes, so their findings can be remembered."""

from collections.abc import Iterable

from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import LANDMARKS, Window

PERIOD = LANDMARKS[0][0]


def slow_window(window: Window, sources: Iterable[str]) -> Window:
    """The first answered tick of each period, then the tick that brought the newest answer of `sources`.

    A window younger than one period is kept whole: its first tick has no rates, and lacks some sources.
    """
    now = window.now
    started = now.frame.tick.started
    answered = [s for s in window.snapshots if s.state == "up" and s.frame.tick.started == started]
    if not answered or now.clock - answered[0].clock < PERIOD:
        return Window(tuple(answered)) if answered else window
    kept: list[Snapshot] = []
    period, newest = None, 0
    for position, snapshot in enumerate(answered):
        if snapshot.clock // PERIOD != period:
            period, newest = snapshot.clock // PERIOD, position
            kept.append(snapshot)
    landmark, latest = newest, now.frame.latest
    for source in sources:
        while newest < len(answered) - 1 and answered[newest].frame.latest.get(source) is not latest.get(
            source
        ):
            newest += 1
    if newest != landmark:
        kept.append(answered[newest])
    return Window(tuple(kept))
