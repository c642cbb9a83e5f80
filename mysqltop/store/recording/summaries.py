"""One server's summaries in a past."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from mysqltop.model.breakdown.periods import PeriodReader
from mysqltop.model.breakdown.summary import Summary
from mysqltop.readings import Frame

if TYPE_CHECKING:
    from mysqltop.store.recording.past import Entry


class ServerSummaries:
    def __init__(self, entries: Callable[[float, float], Iterator["Entry"]]) -> None:
        self._entries = entries

    def between(self, start: float, end: float, longest: float) -> Iterator[Summary]:
        reader = PeriodReader()
        for frame, _ in self._entries(start - 15, end):
            if (summary := reader.add(frame)) and summary.end > start:
                yield summary

    def frame_at(self, clock: float) -> Frame | None:
        return next((entry.frame for entry in self._entries(clock, clock + 60)), None)
