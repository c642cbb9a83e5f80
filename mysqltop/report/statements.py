"""The statements that a server spent its time on."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from mysqltop.model.breakdown.periods import PeriodReader
from mysqltop.model.breakdown.slices import Row
from mysqltop.model.breakdown.summary import Summary, add_up
from mysqltop.model.breakdown.workload import ListedSummaries, Workload
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.sql_text import normalize
from mysqltop.readings import Frame
from mysqltop.report.types import Statement

LISTED = 10
_MAX_WAITING = 50


class PeriodTotals:
    """Adds up periods as they are diagnosed. Without stored summaries that saves reading each tick twice."""

    def __init__(self, start: float) -> None:
        self._start, self._reader = start, PeriodReader()
        self._parts: list[Summary] = []

    def add(self, frame: Frame) -> None:
        if frame.tick.clock >= self._start and (period := self._reader.add(frame)):
            self._parts.append(period)
        if len(self._parts) > _MAX_WAITING:
            self._parts = [replace(add_up(self._parts, bounded=True), steps=())]

    def workload(self) -> Workload:
        return Workload(ListedSummaries(self._parts))


def _text(row: Row, redact: bool) -> str:
    if row.statement and row.statement.kind == "digest":
        return normalize(row.statement.text) if redact else row.statement.text
    return row.name


def busiest(workload: Workload, redact: bool) -> list[Statement]:
    return [
        Statement(
            _text(row, redact),
            row.statement.db,
            round(row.seconds, 6),
            round(row.share, 4),
            row.calls,
            row.rows_examined,
        )
        for row in workload.rows()[:LISTED]
        if row.statement and row.seconds
    ]


def most_seen(frames: Iterable[Frame]) -> list[Statement]:
    """Count the sightings of running statements, for a file too short to hold one period."""
    seen: Counter[tuple[str, str | None]] = Counter()
    for frame in frames:
        if frame.tick.state == "up" and frame.age("sessions") == 0:
            running = (each for each in Snapshot(frame).sessions.active if each.role == "client")
            seen.update((normalize(each.statement), each.db) for each in running if each.statement)
    # A sighting stands for a second, the usual interval.
    total = seen.total()
    return [Statement(text, db, n, round(n / total, 4)) for (text, db), n in seen.most_common(LISTED)]


def new_between(
    workload: Workload, first_ran: Mapping[str, float], start: float, end: float
) -> Iterator[tuple[float, str]]:
    """Yield the costliest statements that the server first saw between these wall times."""
    keys = {key for key, wall in first_ran.items() if start <= wall <= end}
    new = [row for row in workload.rows() if row.key in keys and row.seconds >= 1] if keys else []
    for row in heapq.nlargest(3, new, key=lambda row: row.seconds):
        yield first_ran[row.key], row.name
