"""Two moments side by side."""

from collections.abc import Callable
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.changes import changed_variables
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.vitals import ACTIVITY, read_vitals
from mysqltop.readings import number
from mysqltop.timeline import Diagnosis
from mysqltop.tui import periods
from mysqltop.tui.drawing.charts import Format
from mysqltop.tui.drawing.findings import brief
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import heading, signed, spaced
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.table import Column, grid, numeric
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.workload_changes import change_columns, change_role, changes_of
from mysqltop.tui.panels.workload_chart import period_words

GLOSSARY = {
    "Statements": "Those that changed most between the 30 s before each moment. ADDED is in average "
    "active sessions. The same key in the workload view compares longer periods, with every row.",
    "Counters": "The status counters whose rate a second differs most between the two moments.",
    "Moving": "Keep moving through time here: the marked moment stays, and the other follows you.",
}
MAX_COUNTERS = 15
MAX_STATEMENTS = 8
NOTICEABLE_SHARE = 0.005
STATEMENT_SECONDS = 30.0
LABELS = {
    "running": "threads running",
    "active_sessions": "average active sessions",
    "errors": "errors/s",
    "reads": "reads/s",
    "writes": "writes/s",
    "history_list": "history list length",
    "lag": "replication lag",
    "memory": "instrumented memory",
    "resident": "resident memory",
}
FORMATS: dict[str, Format] = {
    **dict.fromkeys(
        ("checkpoint_age", "redo_written", "memory", "resident", "swap_in", "swap_out"), units.size
    ),
    **dict.fromkeys(("lag", "semaphore_wait", "disk_latency"), units.duration),
    **dict.fromkeys(("cpu", "disk_busy"), units.percent),
    "active_sessions": amount,
    "latency": units.latency,
}


class Change(NamedTuple):
    name: str
    before: float | None
    after: float | None
    show: Format = units.count

    @property
    def weight(self) -> float:
        """How large the change is, from 0 to 1. Damped for small values, where a doubling is noise."""
        before, after = self.before, self.after
        if before is None or after is None:
            return 0.0
        return abs(after - before) / (abs(after) + abs(before) + (0.1 if self.show is units.percent else 10))


def _changes(view: View, title: str, changes: list[Change], times: tuple[str, str]) -> list[Line]:
    def difference(change: Change) -> str:
        if change.before is None or change.after is None:
            return ""
        return signed(change.after - change.before, change.show)

    columns: list[Column[Change]] = [
        Column(title, lambda change: change.name, limit=44),
        numeric(times[0], lambda change: change.show(change.before)),
        numeric(times[1] + " ", lambda change: change.show(change.after)),
        numeric("Change", difference),
    ]
    role: Callable[[Change], str] = lambda change: "strong" if change.weight > 0.3 else ""  # noqa: E731
    return grid(columns, changes, view.width, role) if changes else []


def _vitals(before: Snapshot, after: Snapshot) -> list[Change]:
    old, new = read_vitals(before), read_vitals(after)
    changes = []
    for name in {**old, **new}:
        absent = 0.0 if name.startswith(ACTIVITY) and old and new else None
        label = LABELS.get(name) or name.replace(ACTIVITY, "sessions: ").replace("_", " ")
        change = Change(label, old.get(name, absent), new.get(name, absent), FORMATS.get(name, units.count))
        if change.before != change.after:
            changes.append(change)
    return sorted(changes, key=lambda change: -change.weight)


def _counters(before: Snapshot, after: Snapshot) -> list[Change]:
    status = after.frame.latest.get("status")
    names = [name for name, value in status.pairs.items() if number(value)] if status else []
    rates = [Change(name, before.frame.rate(name), after.frame.rate(name)) for name in names]
    moved = [change for change in rates if change.weight > 0.1]
    return sorted(moved, key=lambda change: -change.weight)[:MAX_COUNTERS]


def _findings(view: View, title: str, these: Diagnosis, others: Diagnosis) -> list[Line]:
    known = {(finding.id, finding.key) for finding in others.findings}
    lines = [brief(view, finding) for finding in these.findings if (finding.id, finding.key) not in known]
    return [*heading(title), *lines] if lines else []


def _variables(view: View, before: Snapshot, after: Snapshot) -> list[Line]:
    if not all("variables" in snapshot.frame.latest for snapshot in (before, after)):
        return []
    changed = changed_variables(before.frame, after.frame)
    lines = [line for name, old, new in changed for line in wrap(f"{name}: {old} → {new}", view.width)]
    return [*heading("Variables"), *lines] if lines else []


def _statements(view: View, before: Snapshot, after: Snapshot) -> list[Line]:
    earlier, later = periods.two_periods(view, before.clock, after.clock, STATEMENT_SECONDS)
    if not (earlier.seconds and later.seconds):
        return []
    changed = [each for each in changes_of(view, earlier, later, "statement", {}) if each.verdict != "same"]
    least = NOTICEABLE_SHARE * later.total.seconds
    largest = sorted(changed, key=lambda each: -abs(each.added))[:MAX_STATEMENTS]
    largest = [each for each in largest if abs(each.added) >= least]
    rows = sorted(largest, key=lambda each: -each.added)
    when = f"{period_words(view, earlier)}, against {period_words(view, later)}"
    columns = change_columns(earlier, later, "statement", view.width)
    return [*heading("Statements", when), *grid(columns, rows, view.width, change_role)] if rows else []


def draw(view: View) -> Page:
    if view.server not in view.subject:
        return Page([dim("The other moment does not have this server.")])
    first, second = sorted((view.subject[view.server], view.diagnosis), key=lambda each: each.now.clock)
    before, after = first.now, second.now
    if before.clock == after.clock:
        return Page([dim("This is the marked moment. Move in time to see what changes.")])
    times = view.time(before.wall), view.time(after.wall)
    return Page(
        spaced(
            [f"From {times[0]} to {times[1]}, {units.duration(round(after.clock - before.clock, 1))} later"],
            _findings(view, "Began", second, first),
            _findings(view, "Ended", first, second),
            _variables(view, before, after),
            _statements(view, before, after),
            _changes(view, "Metric", _vitals(before, after), times),
            _changes(view, "Status counter, per second", _counters(before, after), times),
        )
    )
