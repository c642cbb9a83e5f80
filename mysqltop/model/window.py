"""A server's recent past, which is all the memory that advisors have.

Which ticks a window holds depends on their clocks alone, so seeking to a moment of a recording
builds the same window as playing up to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mysqltop.model.packed_rows import pack_frames
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame, Tick, counter_rate

T = TypeVar("T")

RECENT_TICKS = 12
BUILT_TICKS = 4
"""Older snapshots let go of their bulky sections, which on a healthy server nobody asks for again."""
OLDER_TICKS = ((1, 11), (10, 7), (60, 6))
"""(seconds, count): the first tick of each of the last `count` periods of that length is kept too.
The first pair matters only at an interval under a second, when the recent ticks span too little."""
REACH = max(period * count for period, count in OLDER_TICKS)
"""Seconds that the older ticks reach back."""

GAP_INTERVALS = 5
SHORTEST_GAP = 10.0
_WIDEST_SPACING = 2 * OLDER_TICKS[-1][0]
"""Between two kept snapshots, even in a window from which an unanswered one was left out."""


def longest_pause(before: Tick, after: Tick) -> float:
    """Return the seconds that may pass between two ticks. Any more is a gap in the sampling."""
    return max(GAP_INTERVALS * max(before.interval, after.interval), SHORTEST_GAP)


def _is_gap_between(older: Snapshot, newer: Snapshot) -> bool:
    """Tell whether sampling stopped between two kept snapshots, as when a laptop sleeps."""
    frame, spacing = newer.frame, newer.clock - older.clock
    # Saved text has no interval: its samples are as far apart as its author took them.
    if frame.tick.imported:
        return False
    limit = longest_pause(older.frame.tick, frame.tick)
    # The ticks between the two may only have been thinned out. The last status before this one tells.
    status = (frame.previous if frame.age("status") == 0 else frame.latest).get("status")
    unread = min(spacing, newer.clock - status.clock) if status else 0
    return spacing > limit + _WIDEST_SPACING or (unread > limit and older.state == "up")


def window_positions(clocks: Sequence[float]) -> list[int]:
    """The positions, among a server's ticks so far, of those that the window at the last one holds."""
    now = clocks[-1]
    oldest_recent = max(len(clocks) - RECENT_TICKS, 0)
    older = {
        position
        for period, count in OLDER_TICKS
        for position, clock in enumerate(clocks[:oldest_recent])
        if now // period - clock // period < count
        and (position == 0 or clocks[position - 1] // period != clock // period)
    }
    return [*sorted(older), *range(oldest_recent, len(clocks))]


def pack_older(snapshots: Sequence[Snapshot]) -> None:
    """Compress the rows of all but the recent snapshots.

    They are over half of a window, and on a healthy server only a few counters are looked up in them.
    """
    if older := snapshots[:-RECENT_TICKS]:
        pack_frames((each.frame for each in older), in_use=snapshots[-RECENT_TICKS].frame)


@dataclass(frozen=True, slots=True)
class Window:
    """A server's snapshots of the last five or six minutes."""

    snapshots: tuple[Snapshot, ...]
    """Oldest first: every recent tick, and ever fewer over the last five or six minutes."""
    _known: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def first(cls, tick: Tick) -> "Window":
        return cls((Snapshot(Frame.first(tick)),))

    def advance(self, tick: Tick, *, pack: bool = True) -> "Window":
        """Return the window after the tick. Without `pack`, older rows take more memory and less time."""
        if len(self.snapshots) >= BUILT_TICKS:
            self.snapshots[-BUILT_TICKS].drop_cached_sections()
        snapshots = (*self.snapshots, Snapshot(self.now.frame.advance(tick)))
        kept = [snapshots[index] for index in window_positions([s.clock for s in snapshots])]
        newest_older = -RECENT_TICKS - 1
        if len(kept) > RECENT_TICKS and kept[newest_older] is snapshots[newest_older]:
            # Without all that the slow advisors have built on it and remembered of it.
            kept[newest_older] = Snapshot(kept[newest_older].frame)
            if pack:
                pack_older(kept)
        return Window(tuple(kept))

    @property
    def now(self) -> Snapshot:
        """The latest snapshot."""
        return self.snapshots[-1]

    def last(self, seconds: float) -> list[Snapshot]:
        """The snapshots since about `seconds` ago, back to a restart or a gap at most. It ends with now."""
        if seconds not in self._known:
            self._known[seconds] = self._reach_back(seconds)
        return list(self._known[seconds])

    def _reach_back(self, seconds: float) -> list[Snapshot]:
        now = self.now
        started = now.frame.tick.started
        enough, found, newer = self._less_jitter(seconds), [], now
        for snapshot in reversed(self.snapshots):
            if snapshot.frame.tick.started != started or (
                newer.clock - snapshot.clock > SHORTEST_GAP and _is_gap_between(snapshot, newer)
            ):
                break
            found.append(newer := snapshot)
            if now.clock - snapshot.clock >= enough:
                break
        found.reverse()
        return found

    def _less_jitter(self, seconds: float) -> float:
        """Take off a tenth of the interval, so that jitter does not add or drop a whole tick."""
        return seconds - max(min(self.now.frame.tick.interval, seconds) / 10, 0.1)

    def ago(self, seconds: float) -> Snapshot:
        """The newest snapshot that is at least this old, or else the oldest since a restart or a gap."""
        return self.last(seconds)[0]

    def covers(self, seconds: float) -> bool:
        """Whether the server has been watched for at least `seconds`."""
        return self.now.clock - self.ago(seconds).clock >= self._less_jitter(seconds)

    def held(self, condition: Callable[[Snapshot], object], seconds: float) -> bool:
        """Whether the condition has been true at every snapshot for this long."""
        return bool(condition(self.now)) and self.covers(seconds) and all(map(condition, self.last(seconds)))

    def rate(self, name: str, seconds: float, source: str = "status") -> float | None:
        """A counter's growth a second over the last `seconds`, or as much of them as has been seen."""
        now = self.now.frame.latest.get(source)
        for snapshot in self.last(seconds):
            before = snapshot.frame.latest.get(source)
            if now and before and name in before.pairs:
                elapsed = now.clock - before.clock
                return counter_rate(now.pairs.number(name), before.pairs.number(name), elapsed)
        return None

    def slope(self, figure: Callable[[Snapshot], float | None], seconds: float) -> float | None:
        """Growth a second of any value over the last `seconds`; negative if it falls."""
        now = figure(self.now)
        for snapshot in self.last(seconds)[:-1]:
            before = figure(snapshot)
            if now is not None and before is not None and snapshot.clock < self.now.clock:
                return (now - before) / (self.now.clock - snapshot.clock)
        return None


def derive(window: Window, build: Callable[[Window], T]) -> T:
    """Return `build(window)`, which is worked out only once. The result must not hold the window."""
    if build not in window._known:
        window._known[build] = build(window)
    result: T = window._known[build]
    return result
