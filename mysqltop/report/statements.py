"""Add up the statements that a server spent its time on."""

import heapq
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mysqltop.model.breakdown.periods import PeriodReader
from mysqltop.model.breakdown.slices import Slicer
from mysqltop.model.breakdown.summary import Summary, add_up
from mysqltop.model.database_time.read import read_period
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.sql_text import normalize
from mysqltop.report.types import Statement

LISTED = 10
_MAX_WAITING = 50


class StatementTotals:
    """Adds up the periods as they are diagnosed again, so that redaction applies to them."""

    def __init__(self) -> None:
        self._reader = PeriodReader()
        self._parts: list[Summary] = []
        self._first_ran: dict[str, float] = {}
        self._seen: Counter[tuple[str, str | None]] = Counter()
        """Sightings of running statements, for a file too short to hold one period."""

    def add(self, now: Snapshot) -> None:
        if period := self._reader.add(now.frame):
            self._parts.append(period)
            for key, each in read_period(now).statements.items():
                if each.known_for is not None:
                    self._first_ran.setdefault(key, now.wall - each.known_for)
        if not self._parts and now.frame.age("sessions") == 0:
            running = (each for each in now.sessions.active if each.role == "client")
            self._seen.update((normalize(each.statement), each.db) for each in running if each.statement)
        if len(self._parts) > _MAX_WAITING:
            kept = set(self._whole().keys)
            self._first_ran = {key: wall for key, wall in self._first_ran.items() if key in kept}

    def busiest(self) -> list[Statement]:
        if not self._whole().seconds:
            # A sighting stands for a second, the usual interval.
            top, total = self._seen.most_common(LISTED), self._seen.total()
            return [Statement(text, db, count, round(count / total, 4)) for (text, db), count in top]
        return [
            Statement(
                row.statement.text if row.statement.kind == "digest" else row.name,
                row.statement.db,
                round(row.seconds, 6),
                round(row.share, 4),
                row.calls,
                row.rows_examined,
            )
            for row in Slicer(self._whole(), "statement", {}).rows()[:LISTED]
            if row.statement and row.seconds
        ]

    def new_between(self, start: float, end: float) -> Iterator[tuple[float, str]]:
        """Yield the costliest statements that the server first saw between these wall times."""
        whole = self._whole()
        new = {key: whole.work(key).seconds for key, wall in self._first_ran.items() if start <= wall <= end}
        for key in heapq.nlargest(3, new, key=new.__getitem__):
            if new[key] >= 1:
                yield self._first_ran[key], whole.statements()[key].text

    def _whole(self) -> Summary:
        if len(self._parts) != 1:
            self._parts = [replace(add_up(self._parts, bounded=True), steps=())]
        return self._parts[0]
