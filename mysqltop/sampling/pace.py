"""Lengthening the interval while this machine cannot keep up."""

import time

MEASURE_OVER = 3.0
TOO_BUSY = 0.8
RELAXED = 0.45
STEP = 1.5
LONGEST_STRETCH = 10.0


class Pace:
    """Sampling shares one thread with the keyboard, so it must leave that thread some rest."""

    def __init__(self, interval: float) -> None:
        self._wanted = interval
        self._stretch = 1.0
        self._mark: tuple[float, float] | None = None

    @property
    def interval(self) -> float:
        return round(self._wanted * self._stretch, 3)

    def measure(self) -> None:
        now, cpu = time.monotonic(), time.thread_time()
        if self._mark and now - self._mark[0] < MEASURE_OVER:
            return
        if self._mark:
            self.adjust((cpu - self._mark[1]) / (now - self._mark[0]))
        self._mark = now, cpu

    def adjust(self, busy: float) -> None:
        if busy > TOO_BUSY:
            self._stretch = min(self._stretch * STEP, LONGEST_STRETCH)
        elif busy < RELAXED:
            self._stretch = max(self._stretch / STEP, 1.0)
