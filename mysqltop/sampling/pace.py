"""Keeping sampling out of the keyboard's way, and within what this machine can do."""

import asyncio
import math
import time
from collections.abc import Sequence

MEASURE_OVER = 3.0
TOO_BUSY = 0.8
RELAXED = 0.45
TOO_LATE = 0.1
ENOUGH_TICKS = 40
STEP = 1.5
LONGEST_STRETCH = 10.0
GIVE_WAY = 0.06
"""Sampling pauses after a key, until it is answered or for this many seconds."""
LONGEST_TURN = 0.15
"""A key that is held down must not stop sampling."""
LOOK_AGAIN = 0.01
STAGGER = 0.02
WAVES = 10


def stagger(servers: int, interval: float) -> list[float]:
    """When in the interval each server's tick begins.

    Many go in a few waves: running the same code for several in a row takes a fifth less CPU.
    """
    together = max(math.ceil(servers / WAVES), 1)
    apart = min(STAGGER * together, interval / WAVES)
    return [index // together * apart for index in range(servers)]


class Pace:
    """Sampling shares one thread with the keyboard, so it must leave that thread some rest."""

    def __init__(self, interval: float) -> None:
        self._wanted = interval
        self._stretch = 1.0
        self._mark: tuple[float, float] | None = None
        self._lateness: list[float] = []
        self._giving_way_until = 0.0

    @property
    def interval(self) -> float:
        return round(self._wanted * self._stretch, 3)

    def give_way(self) -> None:
        """A key is on its way to the event loop. Any thread may say so."""
        self._giving_way_until = time.monotonic() + GIVE_WAY

    def carry_on(self) -> None:
        """The key is answered."""
        self._giving_way_until = 0.0

    async def turn(self) -> None:
        """It looks again after every wait: a whole wave that went on unasked would hold up the next key."""
        began = time.monotonic()
        while time.monotonic() < min(self._giving_way_until, began + LONGEST_TURN):
            await asyncio.sleep(LOOK_AGAIN)

    def set_aside(self, cpu_seconds: float) -> None:
        """Work that fills what sampling leaves of the thread is no reason to sample less."""
        if self._mark:
            self._mark = (self._mark[0], self._mark[1] + cpu_seconds)

    def measure(self, late: float) -> None:
        """`late` is how long after its time a tick began: on a starved machine, CPU time tells nothing."""
        now, cpu = time.monotonic(), time.thread_time()
        self._lateness.append(late)
        if self._mark and now - self._mark[0] < MEASURE_OVER:
            return
        if self._mark:
            self.adjust((cpu - self._mark[1]) / (now - self._mark[0]), self._lateness)
        self._mark, self._lateness = (now, cpu), []

    def adjust(self, busy: float, lateness: Sequence[float] = ()) -> None:
        # The median of many, so that a pause of the whole process does not count.
        late = sorted(lateness)[len(lateness) // 2] if len(lateness) >= ENOUGH_TICKS else 0.0
        if busy > TOO_BUSY or late > TOO_LATE:
            self._stretch = min(self._stretch * STEP, LONGEST_STRETCH)
        elif busy < RELAXED and late < TOO_LATE / 4:
            self._stretch = max(self._stretch / STEP, 1.0)
