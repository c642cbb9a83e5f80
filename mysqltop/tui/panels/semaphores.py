"""Semaphore waits: long waits for InnoDB's mutexes and rw-locks."""

from collections.abc import Sequence
from operator import attrgetter

from mysqltop import units
from mysqltop.model.semaphores import Latch
from mysqltop.tui.drawing.charts import gauge
from mysqltop.tui.drawing.lines import Line, Span, dim
from mysqltop.tui.drawing.parts import Trend, charts, entries, notes, spaced, unavailable_page
from mysqltop.tui.drawing.table import Column, Link, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Semaphore": "A mutex or rw-lock (a latch) on one of InnoDB's structures in memory. A wait of whole "
    "seconds means that its holder is stuck, most often on the disk.",
    "LOCATION": "Where in InnoDB's source the threads wait.",
    "Abort": "InnoDB kills the server on purpose once a wait has passed its fatal threshold.",
}
COLUMNS: tuple[Column[Latch], ...] = (
    numeric("Longest", attrgetter("longest"), units.duration),
    numeric("Waiters", attrgetter("waiters")),
    Column("Waiting for", attrgetter("subsystem"), limit=0),
    Column("Semaphore", attrgetter("name"), needs=110),
    Column("Location", attrgetter("place")),
    Column("Held by", attrgetter("held_by"), limit=0, needs=130),
)


def draw(view: View) -> Page:
    semaphores = view.now.semaphores
    if semaphores.missing:
        return unavailable_page(view, semaphores.missing)

    def detail(latch: Latch) -> Sequence[Line]:
        unmatched = latch.waiters - len(latch.sessions)
        waiters = [f"session {id}" for id in latch.sessions[:20]]
        waiters += [units.plural(unmatched, "thread") + " with no known session"] if unmatched > 0 else []
        pairs = (
            ("Semaphore", latch.name),
            ("Held by", latch.held_by or "unknown"),
            ("Waiters", ", ".join(waiters)),
        )
        return entries(pairs, view.width, limit=2)

    def holder(latch: Latch) -> Link | None:
        session = latch.holder if latch.holder is not None else next(iter(latch.sessions), None)
        return None if session is None else Link("session", session)

    countdown: list[Line] = []
    if semaphores.longest and semaphores.seconds_left is not None and semaphores.abort_after:
        used = semaphores.longest / semaphores.abort_after
        role = "critical" if used > 0.4 else "warning"
        left = Span(f" {units.duration(round(semaphores.seconds_left))} left", f"{role} strong")
        countdown = [[*gauge(used, view.width // 3, role=role), left, dim(" before the server aborts")]]
    trend = charts(view, [Trend("Longest wait", "semaphore_wait", units.duration, 10)])
    table = Table(
        COLUMNS,
        semaphores.latches,
        key=attrgetter("name", "place"),
        open=holder,
        detail=detail,
        empty="No semaphore waits.",
    )
    return Page([*spaced(trend, [*countdown, *notes(view, semaphores)]), ""], table)
