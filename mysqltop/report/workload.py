"""The statements that a server spent its time on."""

import heapq
from collections.abc import Iterator

from msgspec.structs import replace

from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.sql_text import normalize
from mysqltop.report.story import Statement

LISTED = 10
MAX_KEPT = 20_000

_Totals = dict[tuple[str | None, str], Statement]


class Workload:
    """Sums the time of each statement, from performance_schema's digests or else from sampled sessions."""

    def __init__(self) -> None:
        self._digests: _Totals = {}
        self._sampled: _Totals = {}
        self._dropped_seconds = 0.0
        self._first_ran: dict[tuple[str | None, str], float] = {}

    def add(self, now: Snapshot) -> None:
        frame = now.frame
        if frame.age("digests") == 0:
            self._add_digests(now)
        if not self._digests and frame.age("sessions") == 0:
            for session in now.sessions.active:
                if session.statement:
                    _total(
                        self._sampled, session.db, normalize(session.statement)
                    ).seconds += frame.tick.interval
        totals = self._digests or self._sampled
        if len(totals) > MAX_KEPT:
            for name in heapq.nsmallest(MAX_KEPT // 2, totals, key=lambda name: totals[name].seconds):
                self._dropped_seconds += totals.pop(name).seconds
                self._first_ran.pop(name, None)

    def busiest(self) -> list[Statement]:
        totals = (self._digests or self._sampled).values()
        whole = self._dropped_seconds + sum(each.seconds for each in totals)
        return [
            replace(each, seconds=round(each.seconds, 6), share=round(each.seconds / whole, 4))
            for each in heapq.nlargest(LISTED, totals, key=lambda each: each.seconds)
            if each.seconds
        ]

    def new_between(self, start: float, end: float) -> Iterator[tuple[float, str]]:
        """The costliest statements that the server first saw between these wall times."""
        new = [(name, wall) for name, wall in self._first_ran.items() if start <= wall <= end]
        for name, wall in heapq.nlargest(3, new, key=lambda pair: self._digests[pair[0]].seconds):
            if self._digests[name].seconds >= 1:
                yield wall, name[1]

    def _add_digests(self, now: Snapshot) -> None:
        for digest in now.statements.digests:
            total = _total(self._digests, digest.db, digest.text)
            total.seconds += digest.latency * digest.calls
            total.calls = (total.calls or 0) + digest.calls
            total.rows_examined = (total.rows_examined or 0) + round(digest.rows_examined * digest.calls)
            if digest.known_for is not None:
                self._first_ran.setdefault((digest.db, digest.text), now.wall - digest.known_for)


def _total(totals: _Totals, db: str | None, text: str) -> Statement:
    return totals.get((db, text)) or totals.setdefault((db, text), Statement(text, db))
