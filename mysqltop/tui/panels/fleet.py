"""One row for each server, arranged as the replication tree, under the worst finding of all."""

from collections.abc import Sequence
from typing import NamedTuple

from mysqltop import units
from mysqltop.advice.finding import SEVERITY_RANK, Finding
from mysqltop.model.glance import Glance
from mysqltop.model.topology import Node, tree_of
from mysqltop.tui.drawing.findings import MARGIN, brief, ended_line, headline, incidents
from mysqltop.tui.drawing.lines import Line, Span
from mysqltop.tui.drawing.table import Column, Link, Table, branches, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "SERVER": "Each replica is under its source, and the members of a cluster stand together. "
    "When they do not all fit, those in trouble come first.",
    "ROLE": "With “ring” where replication runs in a circle, and “+1” for each further source.",
    "STATE": "stalled: connected, but no answer in time. down: no connection. Its old values are not shown.",
    "RUNNING": "Threads_running.",
    "LAG": "True replication lag of the worst channel.",
    "LOCK WAITS": "Sessions that wait for a lock.",
    "HISTORY LIST": "History list length.",
    "FINDING": "The server's worst incident, with “+1 more” if it has another.",
    "CHECKPOINT AGE": "As a share of the redo log.",
}


class Row(NamedTuple):
    node: Node
    now: Glance
    worst: Finding | None
    more: int
    """How many other incidents it has."""

    @property
    def rank(self) -> int:
        return SEVERITY_RANK[self.worst.severity] if self.worst else -1


def _role(row: Row) -> str:
    node = row.node
    return (
        (node.role or "")
        + " ring" * node.in_ring
        + (f" +{len(node.sources) - 1}" if len(node.sources) > 1 else "")
    )


def _state(row: Row) -> str:
    now = row.now
    if now.state == "up":
        return "up"
    return now.state + ("" if now.since is None else f" {units.duration(round(now.wall - now.since))}")


def _trouble(row: Row) -> tuple[int, str]:
    if row.worst is None:
        return -row.rank, row.now.error or ""
    root = row.worst.root_cause
    words = f"see {root.server}: {row.worst.id}" if root else row.worst.title
    # Before the title, whose end is cut off.
    more = f" (+{row.more} more)" if row.more else ""
    return -row.rank, f"{row.worst.severity.upper()}{more} {words}"


def _urgency(row: Row) -> tuple[int, bool, int]:
    """The sort key that picks the finding on top: a root cause, with the most victims."""
    if row.worst is None:
        return row.rank, False, 0
    return SEVERITY_RANK[row.worst.worst_severity], not row.worst.root_cause, len(row.worst.victims)


def _lag(row: Row) -> tuple[float, str] | None:
    now = row.now
    if now.broken_channel:
        return float("inf"), now.broken_channel
    return (now.lag or 0, units.duration(now.lag)) if now.ties.has_channels and now.state == "up" else None


def _columns() -> tuple[Column[Row], ...]:
    count, percent = or_blank(units.count), or_blank(units.percent)
    return (
        Column("Server", lambda row: row.node.name, limit=40),
        Column("Role", _role),
        Column("Version", lambda row: row.now.version, needs=150),
        Column("State", _state, role=lambda row: "" if row.now.state == "up" else "critical strong"),
        numeric("Qps", lambda row: row.now.queries_per_second, count),
        numeric("Running", lambda row: row.now.threads_running, count),
        numeric("Conn", lambda row: row.now.connections, count, needs=100),
        numeric("Lag", _lag, or_blank(lambda lag: lag[1])),
        numeric("Lock waits", lambda row: row.now.lock_waits, count, needs=100),
        numeric("History list", lambda row: row.now.history_list_length, count, needs=120),
        numeric("Checkpoint age", lambda row: row.now.redo_used, percent, needs=140),
        numeric("Dirty", lambda row: row.now.dirty, percent, needs=180),
        numeric("Memory", lambda row: row.now.memory, or_blank(units.size), 150),
        numeric("Cpu", lambda row: row.now.cpu_busy, percent, needs=180),
        numeric("Disk", lambda row: row.now.disk_busy, percent, needs=180),
        Column(
            "Finding",
            _trouble,
            lambda trouble: " ".join(trouble[1].split()),
            limit=0,
            role=lambda row: row.worst.severity if row.worst else "dim",
        ),
    )


def _troubled_first(rows: Sequence[Row]) -> list[Row]:
    """Sort whole trees and clusters by severity, so that each replica stays under its source."""
    groups: list[list[Row]] = []
    for row in rows:
        node = row.node
        if not groups or not (node.depth or (node.cluster and node.cluster == groups[-1][0].node.cluster)):
            groups.append([])
        groups[-1].append(row)
    groups.sort(key=lambda group: -max(SEVERITY_RANK["info"], *(row.rank for row in group)))
    return [row for group in groups for row in group]


def _healthy_lines(rows: Sequence[Row]) -> list[Line]:
    answering = [row for row in rows if row.now.state == "up"]
    if blind := [row.node.name for row in answering if row.now.has_blind_spots]:
        where = blind[0] if len(blind) == 1 else f"{len(blind)} servers"
        return [
            [Span("?".ljust(MARGIN), "info strong"), f"No incident found, but not all is seen on {where}."]
        ]
    healthy = "No incident on any server" + ("." if len(answering) == len(rows) else " that answers.")
    return [[Span(f"{'OK':<{MARGIN}}", "ok strong"), healthy]] if answering else []


def draw(view: View) -> Page:
    rows = []
    for node in tree_of(view.ties):
        diagnosis = view.moment[node.name]
        found = incidents(diagnosis.findings)
        rows.append(Row(node, diagnosis.glance, found[0] if found else None, len(found[1:])))
    worst = max(rows, key=_urgency)
    if worst.worst:
        lines = headline(view, worst.worst, worst.node.name, named=True)
    else:
        lines = [*_healthy_lines(rows), *ended_line(view, view.moment)]
    if len(rows) > view.height - len(lines) - 2:
        rows = _troubled_first(rows)
    names = [row.node.name for row in rows]
    table = Table(
        _columns(),
        rows,
        key=lambda row: row.node.name,
        open=lambda row: Link("overview", server=row.node.name),
        detail=lambda row: (
            [brief(view, row.worst)] if row.worst and row is not worst and view.width < 150 else []
        ),
        search=lambda row: f"{row.node.name} {_role(row)} {_state(row)} {row.now.version} {_trouble(row)[1]}",
        branches=dict(zip(names, branches([row.node.depth for row in rows]), strict=True)),
    )
    link = Link("overview", server=worst.node.name) if worst.worst else None
    return Page([*lines, ""], table, link, "its server", hints=("add-server", "discover", "differences"))
