"""Every channel: its threads, workers, lag and GTID sets."""

from operator import attrgetter

from msgspec.structs import replace

from mysqltop import units
from mysqltop.model.replication import Channel, Replication, Worker
from mysqltop.model.topology import errant_gtids, seconds_since_received, true_lag
from mysqltop.tui.drawing.lines import Line, Span, dim, joined, strong, wrap
from mysqltop.tui.drawing.parts import (
    Trend,
    charts,
    entries,
    exact,
    fields,
    heading,
    notes,
    spaced,
    unavailable_page,
)
from mysqltop.tui.drawing.table import Column, grid, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "True lag": "How old the newest applied change is, less any SQL delay and the clocks' skew. With the "
    "source watched too, it is judged against what the source has written.",
    "Reported lag": "Seconds_Behind_Source, which says 0 when the link is silently dead.",
    "Heartbeat": "Time since the source last sent an event or a heartbeat.",
    "Not applied": "Transactions that have been received and still wait in the relay log.",
    "Gaps": "Holes in the executed set. Brief ones are normal with parallel workers.",
    "Errant": "Transactions that this replica has and its source lacks.",
}
MAX_GTID_SET_LINES = 6
"""Lines for one GTID set."""
LAGGING = 30
"""Seconds of lag that move a channel up, so that channels which keep up do not trade places."""
WORKER_COLUMNS: tuple[Column[Worker], ...] = (
    numeric("Worker", attrgetter("id")),
    numeric("Session", attrgetter("session")),
    numeric("For", attrgetter("applying_seconds"), or_blank(units.duration)),
    numeric("Lag", attrgetter("lag"), or_blank(units.duration), needs=100),
    numeric("Retries", attrgetter("retries"), needs=120),
    Column(
        "State",
        lambda w: f"error {w.error.code}" if w.error else w.state if w.running else "stopped",
        limit=0,
    ),
    Column("Applying", attrgetter("applying"), limit=0),
)
_THREAD_ROLES = {"running": "", "connecting": "warning strong", "stopped": "critical strong"}


def _lag(view: View, channel: Channel) -> list[Line]:
    heartbeat, age = None, seconds_since_received(view.window, channel)
    if age is not None or channel.heartbeat_period:
        period = f", every {units.duration(channel.heartbeat_period)}" if channel.heartbeat_period else ""
        heartbeat = (units.UNKNOWN if age is None else f"{units.duration(age)} ago") + period
    lag = strong(units.duration(true_lag(view.server, channel, view.peers)))
    behind = (
        [units.plural(channel.unapplied_transactions, "transaction")]
        if channel.unapplied_transactions is not None
        else []
    )
    behind += [units.size(channel.unapplied_bytes)] if channel.unapplied_bytes is not None else []
    return fields(
        [
            ("Receiver", Span(channel.receiver, _THREAD_ROLES[channel.receiver])),
            ("Applier", Span(channel.applier, _THREAD_ROLES[channel.applier])),
            ("Heartbeat", heartbeat),
            ("Relay log", None if channel.relay_log_bytes is None else units.size(channel.relay_log_bytes)),
            ("True lag", [lag, dim(f" ({channel.lag_basis})" if channel.lag_basis else "")]),
            (
                "Reported lag",
                "NULL" if channel.reported_lag is None else units.duration(channel.reported_lag),
            ),
            ("SQL delay", units.duration(channel.delay) if channel.delay else None),
            ("Not applied", ", ".join(behind) or units.UNKNOWN),
        ],
        view.width,
    )


def _channel(view: View, channel: Channel) -> list[Line]:
    name = f"Channel {channel.name}" if channel.name else "Default channel"
    lines: list[Line] = [[strong(name), dim(" from "), channel.source], *_lag(view, channel)]
    for error in channel.errors:
        thread = error.thread if error.worker is None else f"worker {error.worker}"
        lead = Span(f"Error {error.code} ", "critical strong")
        lines += wrap(
            f"in the {thread}: {error.message}".replace("the worker", "worker"),
            view.width,
            lead=lead,
            limit=8,
        )
    positions = f"read {channel.read_position}, applied {channel.applied_position or units.UNKNOWN}"
    texts = (
        ("Applier state", channel.applier_state if channel.applier == "running" else None),
        ("Retrieved", channel.retrieved),
        ("Executed", channel.executed if channel.executed != view.now.replication.gtid_executed else None),
        ("To apply", channel.unapplied),
        ("Position", positions if channel.read_position else None),
        ("Filters", "; ".join(channel.filters)),
        ("Until", channel.until),
    )
    lines += entries(texts, view.width, MAX_GTID_SET_LINES)
    if channel.workers:
        workers = sorted(
            channel.workers, key=lambda worker: (not worker.error, not worker.applying, worker.id)
        )
        lines += [
            "",
            *grid(WORKER_COLUMNS, workers, view.width, lambda worker: "critical" if worker.error else ""),
        ]
    return lines


def _urgency(channel: Channel) -> tuple[bool, bool, float]:
    """The sort key that puts a channel in trouble first: a small screen shows only one."""
    running = channel.receiver == channel.applier == "running"
    return not channel.errors, running, -((channel.lag or 0) // LAGGING)


def _semi_sync(replication: Replication) -> str | None:
    semi = replication.semi_sync
    if semi is None:
        return None
    parts = []
    if semi.source_enabled:
        parts.append("on" if semi.source_active else "FALLEN BACK to asynchronous")
        parts.append(f"{exact(semi.clients)} of {exact(semi.required_clients or 1)} needed replicas")
        parts += [f"{semi.waiting_sessions} waiting"] if semi.waiting_sessions else []
        parts += [f"commits wait {units.duration(semi.average_wait)}"] if semi.average_wait else []
    if semi.replica_enabled:
        parts.append(
            "acknowledging as a replica" if semi.replica_active else "not acknowledging as a replica"
        )
    return ", ".join(parts)


def _this_server(view: View, replication: Replication) -> list[Line]:
    errant = errant_gtids(view.server, view.peers)
    replicas = [
        f"{each.host or '?'}:{each.port}" if each.port else each.host or "?" for each in replication.replicas
    ]
    position = replication.binlog_position
    texts = (
        ("Binary log", str(position) if position else None),
        ("GTID mode", replication.gtid_mode),
        ("Executed", replication.gtid_executed),
        ("Gaps", replication.gtid_gaps or ("none" if replication.gtid_executed else None)),
        ("Errant", "none" if errant == "" else errant),
        ("Semi-sync", _semi_sync(replication)),
        ("Replicas", ", ".join(replicas)),
    )
    role = f"{replication.role or 'role unknown'}, server id {replication.server_id}"
    return [*heading("This server", role), *entries(texts, view.width, MAX_GTID_SET_LINES)]


def draw(view: View) -> Page:
    replication, cluster = view.now.replication, view.now.cluster
    if replication.missing:
        return unavailable_page(view, replication.missing)
    trend = charts(view, [Trend("Lag", "lag", units.duration, 2)]) if replication.channels else []
    roomy = view.height >= 36
    # Where the server keeps no time of the last heartbeat, `seconds_since_received` measures it.
    unavailable = {
        name: missing for name, missing in replication.unavailable.items() if name != "heartbeat_age"
    }
    alone: list[Line] = [dim("This server replicates from no source.")]
    if cluster.kind:
        alone = [joined([dim("This server is a member of a cluster."), view.hint("cluster", "shows it")])]
    return Page(
        spaced(
            trend if roomy else [],
            [] if replication.channels and not cluster.kind else alone,
            *(_channel(view, channel) for channel in sorted(replication.channels, key=_urgency)),
            _this_server(view, replication),
            notes(view, replace(replication, unavailable=unavailable)),
            [] if roomy else trend,
        )
    )
