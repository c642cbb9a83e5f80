"""One row for each server, arranged as the replication tree, under the worst finding of all."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mysqltop import units
from mysqltop.advice.finding import SEVERITY_RANK, Finding
from mysqltop.model.blind_spots import blind_spots
from mysqltop.model.memory import memory_total
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology import Node, arrange
from mysqltop.tui.drawing.findings import MARGIN, brief, ended_line, headline, incidents
from mysqltop.tui.drawing.lines import Line, Span
from mysqltop.tui.drawing.table import Column, Link, Table, branches, numeric, or_blank
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.key_metrics import broken_channel, lag_of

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
    now: Snapshot
    worst: Finding | None
    more: int
    """How many other incidents it has."""

    @property
    def rank(self) -> int:
        return SEVERITY_RANK[self.worst.severity] if self.worst else -1


def _if_up(read: Callable[[Snapshot], Any]) -> Callable[[Row], Any]:
    return lambda row: read(row.now) if row.now.state == "up" else None


def _role(row: Row) -> str:
    node = row.node
    return (
        (node.role or "")
        + " ring" * node.in_ring
        + (f" +{len(node.sources) - 1}" if len(node.sources) > 1 else "")
    )


def _state(row: Row) -> str:
    tick = row.now.frame.tick
    if tick.state == "up":
        return "up"
    return tick.state + ("" if tick.since is None else f" {units.duration(round(tick.wall - tick.since))}")


def _trouble(row: Row) -> tuple[int, str]:
    if row.worst is None:
        return -row.rank, row.now.frame.tick.error or ""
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


def _lag(view: View, now: Snapshot) -> tuple[float, str] | None:
    if broken := broken_channel(now):
        return float("inf"), broken
    lag = lag_of(view, now)
    return (lag or 0, units.duration(lag)) if now.replication.channels else None


def _columns(view: View) -> tuple[Column[Row], ...]:
    count, percent = or_blank(units.count), or_blank(units.percent)
    return (
        Column("Server", lambda row: row.node.name, limit=40),
        Column("Role", _role),
        Column("Version", lambda row: row.now.server.version, needs=150),
        Column("State", _state, role=lambda row: "" if row.now.state == "up" else "critical strong"),
        numeric("Qps", _if_up(lambda now: now.server.queries_per_second), count),
        numeric("Running", _if_up(lambda now: now.server.threads_running), count),
        numeric("Conn", _if_up(lambda now: now.server.connections), count, needs=100),
        numeric("Lag", _if_up(lambda now: _lag(view, now)), or_blank(lambda lag: lag[1])),
        numeric(
            "Lock waits",
            _if_up(lambda now: None if now.locks.missing else now.locks.waiting),
            count,
            needs=100,
        ),
        numeric("History list", _if_up(lambda now: now.purge.history_list_length), count, needs=120),
        numeric("Checkpoint age", _if_up(lambda now: now.redo.used), percent, needs=140),
        numeric("Dirty", _if_up(lambda now: now.flushing.dirty), percent, needs=180),
        numeric(
            "Memory",
            _if_up(lambda now: now.host.mysqld_resident or memory_total(now.frame)),
            or_blank(units.size),
            150,
        ),
        numeric("Cpu", _if_up(lambda now: now.host.cpu_busy), percent, needs=180),
        numeric(
            "Disk", _if_up(lambda now: now.host.data_disk and now.host.data_disk.busy), percent, needs=180
        ),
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
    if blind := [row.node.name for row in answering if blind_spots(row.now)]:
        where = blind[0] if len(blind) == 1 else f"{len(blind)} servers"
        return [
            [Span("?".ljust(MARGIN), "info strong"), f"No incident found, but not all is seen on {where}."]
        ]
    healthy = "No incident on any server" + ("." if len(answering) == len(rows) else " that answers.")
    return [[Span(f"{'OK':<{MARGIN}}", "ok strong"), healthy]] if answering else []


def draw(view: View) -> Page:
    rows = []
    for node in arrange(view.peers):
        diagnosis = view.moment[node.name]
        found = incidents(diagnosis.findings)
        rows.append(Row(node, diagnosis.now, found[0] if found else None, len(found[1:])))
    worst = max(rows, key=_urgency)
    if worst.worst:
        lines = headline(view, worst.worst, worst.node.name, named=True)
    else:
        lines = [*_healthy_lines(rows), *ended_line(view, view.moment)]
    if len(rows) > view.height - len(lines) - 2:
        rows = _troubled_first(rows)
    names = [row.node.name for row in rows]
    table = Table(
        _columns(view),
        rows,
        key=lambda row: row.node.name,
        open=lambda row: Link("overview", server=row.node.name),
        detail=lambda row: (
            [brief(view, row.worst)] if row.worst and row is not worst and view.width < 150 else []
        ),
        search=lambda row: (
            f"{row.node.name} {_role(row)} {_state(row)} {row.now.server.version} {_trouble(row)[1]}"
        ),
        branches=dict(zip(names, branches([row.node.depth for row in rows]), strict=True)),
    )
    link = Link("overview", server=worst.node.name) if worst.worst else None
    return Page([*lines, ""], table, link, "its server", hints=("add-server", "discover", "differences"))
