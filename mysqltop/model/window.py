"""A server's recent past, which is all the memory that advisors have.

Which ticks a window holds depends on their clocks alone, so seeking to a moment of a recording
builds the same window as playing up to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mysqltop.model.packed_rows import pack_frames
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame, Tick, counter_rate, number

RECENT_TICKS = 12
BUILT_TICKS = 4
"""Older snapshots let go of their bulky sections, which on a healthy server nobody asks for again."""
LANDMARKS = ((10, 7), (60, 6))
"""(seconds, count): the first tick of each of the last `count` periods of that length is kept too."""
REACH = max(period * count for period, count in LANDMARKS)


def window_positions(clocks: Sequence[float]) -> list[int]:
    """The positions, among a server's ticks so far, of those that the window at the last one holds."""
    now = clocks[-1]
    oldest_recent = len(clocks) - RECENT_TICKS
    kept = []
    for position, clock in enumerate(clocks):
        if position >= oldest_recent or any(
            now // period - clock // period < count
            and (position == 0 or clocks[position - 1] // period != clock // period)
            for period, count in LANDMARKS
        ):
            kept.append(position)
    return kept


def pack_landmarks(snapshots: Sequence[Snapshot]) -> None:
    """They are over half of a window, and on a healthy server only a few counters are looked up in them."""
    if landmarks := snapshots[:-RECENT_TICKS]:
        pack_frames((each.frame for each in landmarks), in_use=snapshots[-RECENT_TICKS].frame)


@dataclass(frozen=True, slots=True)
class Window:
    """A server's snapshots of the last five or six minutes."""

    snapshots: tuple[Snapshot, ...]
    """Oldest first: every recent tick, and ever fewer over the last five or six minutes."""

    @classmethod
    def first(cls, tick: Tick) -> "Window":
        return cls((Snapshot(Frame.first(tick)),))

    def advance(self, tick: Tick) -> "Window":
        if len(self.snapshots) >= BUILT_TICKS:
            self.snapshots[-BUILT_TICKS].drop_cached_sections()
        snapshots = (*self.snapshots, Snapshot(self.now.frame.advance(tick)))
        kept = [snapshots[index] for index in window_positions([s.clock for s in snapshots])]
        newest_landmark = -RECENT_TICKS - 1
        if len(kept) > RECENT_TICKS and kept[newest_landmark] is snapshots[newest_landmark]:
            # Without all that the slow advisors have built on it and remembered of it.
            kept[newest_landmark] = Snapshot(kept[newest_landmark].frame)
            pack_landmarks(kept)
        return Window(tuple(kept))

    @property
    def now(self) -> Snapshot:
        """The latest snapshot."""
        return self.snapshots[-1]

    def last(self, seconds: float) -> list[Snapshot]:
        """The snapshots since about `seconds` ago, but none from before a restart. It ends with now."""
        now = self.now
        started = now.frame.tick.started
        found = []
        for snapshot in reversed(self.snapshots):
            if snapshot.frame.tick.started != started:
                break
            found.append(snapshot)
            # A tenth of a second of slack, so that jitter does not add or drop a whole tick.
            if now.clock - snapshot.clock >= seconds - 0.1:
                break
        found.reverse()
        return found

    def ago(self, seconds: float) -> Snapshot:
        """The newest snapshot that is at least this old, or else the oldest since the server started."""
        return self.last(seconds)[0]

    def covers(self, seconds: float) -> bool:
        """Whether the server has been watched for at least `seconds`."""
        return self.now.clock - self.ago(seconds).clock >= seconds - 0.1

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
                return counter_rate(number(now.pairs.get(name)), number(before.pairs[name]), elapsed)
        return None

    def slope(self, figure: Callable[[Snapshot], float | None], seconds: float) -> float | None:
        """Growth a second of any value over the last `seconds`; negative if it falls."""
        now = figure(self.now)
        for snapshot in self.last(seconds)[:-1]:
            before = figure(snapshot)
            if now is not None and before is not None and snapshot.clock < self.now.clock:
                return (now - before) / (self.now.clock - snapshot.clock)
        return None
