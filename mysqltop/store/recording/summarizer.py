"""Add up a server's periods into the minutes, ten minutes and hours of the clock, as its ticks come."""

from math import ceil
from typing import NamedTuple

from mysqltop.model.breakdown.summary import Summary, add_up, as_one_step

LENGTHS = (60, 600, 3600)
MINUTE = LENGTHS[0]
_MAX_WAITING = 4
"""Summaries that wait to be added up. Adding them one by one takes longer, and all at once more memory."""


class Finished(NamedTuple):
    """The summary of every period that ended after `start`, up to `end`."""

    length: int
    start: float
    end: float
    summary: Summary


def end_of(clock: float, length: int = MINUTE) -> float:
    """Return the end of the minute, or other length, in which a tick is."""
    return ceil(clock / length) * length


class Summarizer:
    def __init__(self, start: float) -> None:
        """It will be given every period that ends after `start`."""
        self._first = self._clock = start
        self._waiting: dict[int, list[Summary]] = {length: [] for length in LENGTHS}

    def add(self, clock: float, period: Summary | None) -> list[Finished]:
        """Take a tick, with the period that it ends, and return the summaries finished before it."""
        finished = []
        for length, longer in zip(LENGTHS, (*LENGTHS[1:], None), strict=True):
            if clock <= (end := end_of(self._clock, length)):
                break
            summary, self._waiting[length] = add_up(self._waiting[length], bounded=True), []
            if end > self._first:
                finished.append(Finished(length, max(end - length, self._first), end, summary))
            if longer and summary.seconds:
                self._keep(longer, as_one_step(summary))
        self._clock = max(clock, self._clock)
        if period and clock > self._first:
            self._keep(MINUTE, period)
        return finished

    def _keep(self, length: int, summary: Summary) -> None:
        waiting = self._waiting[length]
        waiting.append(summary)
        if len(waiting) >= (_MAX_WAITING if length == MINUTE else 2):
            waiting[:] = [add_up(waiting, bounded=True)]
