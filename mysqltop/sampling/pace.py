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
GIVE_WAY = 0.08
"""Sampling pauses after a key, until it is answered or for this many seconds."""
SENDING = 0.002
"""For the thread that writes the answer to the terminal."""
LONGEST_PAUSE = 0.25
"""A key that is held down must not stop sampling, which after such a pause goes first for as long."""
LOOK_AGAIN = 0.01
SLICE = 0.008
"""After this much sampling in one round of the event loop, the rest waits for answers and keys."""


class Pace:
    """Schedules sampling on the thread that it shares with the keyboard."""

    def __init__(self, interval: float) -> None:
        self._wanted = interval
        self._stretch = 1.0
        self._mark: tuple[float, float] | None = None
        self._lateness: list[float] = []
        self._was_strained = False
        self._giving_way_until = self._insisting_until = self._last_turn = 0.0
        self._slice_ends = math.inf
        self._queue, self._queued = asyncio.Lock(), 0

    @property
    def interval(self) -> float:
        return round(self._wanted * self._stretch, 3)

    def give_way(self) -> None:
        """Pause sampling, because a key is on its way to the event loop. Any thread may call it."""
        self._giving_way_until = time.monotonic() + GIVE_WAY

    def carry_on(self) -> None:
        """Resume sampling, because the key is answered."""
        self._giving_way_until = time.monotonic() + SENDING

    async def after_keys(self) -> None:
        """Wait until no key is unanswered.

        It looks again after every wait: a whole wave that went on unasked would hold up the next key.
        """
        now = began = time.monotonic()
        while self._insisting_until <= now < self._giving_way_until:
            # Time spent queueing behind other servers' turns is no pause.
            if now - max(began, self._last_turn) > LONGEST_PAUSE:
                self._insisting_until = now + LONGEST_PAUSE
            await asyncio.sleep(LOOK_AGAIN)
            now = time.monotonic()
        self._last_turn = now

    async def turn(self) -> None:
        """Wait for a share of the event loop's time."""
        now = time.monotonic()
        if not self._queued and self._giving_way_until <= now:
            self._last_turn = now
            if self._joins_slice(now):
                return
        self._queued += 1
        try:
            # In a queue, or one that has waited could lose every slice to newcomers.
            async with self._queue:
                await self.after_keys()
                while not self._joins_slice(time.monotonic()):
                    await asyncio.sleep(0)
                    await self.after_keys()
        finally:
            self._queued -= 1

    def _joins_slice(self, now: float) -> bool:
        if self._slice_ends == math.inf:
            self._slice_ends = now + SLICE
            asyncio.get_running_loop().call_soon(self._end_slice)
        return now <= self._slice_ends

    def _end_slice(self) -> None:
        self._slice_ends = math.inf

    def set_aside(self, cpu_seconds: float) -> None:
        """Leave this CPU time out of the measure: work that only fills idle time is no strain."""
        if self._mark:
            self._mark = (self._mark[0], self._mark[1] + cpu_seconds)

    def measure(self, late: float) -> None:
        """Note that a tick began `late` seconds after its time, and adjust the interval now and then.

        On a starved machine, CPU time alone tells nothing.
        """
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
        strained = busy > TOO_BUSY or late > TOO_LATE
        # Once is not enough: each minute begins with a key frame of every server.
        lasts, self._was_strained = strained and self._was_strained, strained
        if lasts:
            self._stretch = min(self._stretch * STEP, LONGEST_STRETCH)
        elif busy < RELAXED and late < TOO_LATE / 4:
            self._stretch = max(self._stretch / STEP, 1.0)
