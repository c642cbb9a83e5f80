from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.replication import (
    Channel,
    change_source_statement,
    channel_statement,
    receive_lag,
    seconds_since_received,
    source_of,
    unreceived_transactions,
)

from ._replication import subject

MIN_SILENT_SECONDS = 2.0
"""With a very short heartbeat period, a busy machine would miss one now and then."""


@advisor("replication-silent", thresholds={"heartbeats": 1.5, "unreceived_seconds": 5}, panel="replication")
def replication_silent(window: Window, context: Context) -> Iterator[Finding]:
    """A receiver says that it is connected, but nothing arrives: the source is frozen or the link is dead.

    It is raised after `heartbeats` periods without an event or a heartbeat. With the source watched too,
    it is raised once that has had something to send for `unreceived_seconds`.
    """
    now = window.now
    for channel in now.replication.channels:
        # A receiver that waits for room in the relay log is not listening.
        if "relay log space" in channel.receiver_state or not (
            quiet := seconds_since_received(window, channel)
        ):
            continue
        period, max_receive_lag = channel.heartbeat_period, context.thresholds["unreceived_seconds"]
        counted = period and channel.heartbeats is not None
        missed = counted and quiet >= max(
            (period or 0) * context.thresholds["heartbeats"], MIN_SILENT_SECONDS
        )
        if missed or (
            quiet >= max_receive_lag
            and (receive_lag(now.name, channel, context.peers) or 0) >= max_receive_lag
        ):
            yield _finding(now, channel, quiet, context)


def _finding(snapshot: Snapshot, channel: Channel, quiet: float, context: Context) -> Finding:
    server, period = snapshot.server, channel.heartbeat_period
    evidence = [
        f"No event or heartbeat for {units.duration(quiet)}; "
        + (f"a heartbeat is due every {units.duration(period)}" if period else "heartbeats are off"),
        f"The replica reports a running receiver and a lag of {units.duration(channel.reported_lag)}",
    ]
    advice = "Check that the source is alive, and the link to it."
    unreceived = None
    if name := source_of(snapshot.name, channel, context.peers):
        source = context.peers[name].now
        if unreceived := unreceived_transactions(channel, source):
            evidence.append(
                f"{name} has written {units.plural(unreceived, 'transaction')} that did not arrive"
            )
        if source.state == "up":
            advice = (
                "The source answers mysqltop, so check the link between the two: a firewall, NAT or proxy."
            )
        else:
            evidence.append(f"{name} is {source.state} for mysqltop too")
            advice = "Check the source: it does not answer mysqltop either."
    stop, start = (channel_statement(server, verb, channel.name, "IO_THREAD") for verb in ("STOP", "START"))
    timeout = units.duration(channel.net_timeout)
    fixes = [
        Fix(advice),
        Fix(f"The receiver reconnects at its timeout of {timeout}. To do it now: {stop}; {start}"),
    ]
    if not period or period > 5:
        variable = (
            "replica_net_timeout" if snapshot.frame.variable("replica_net_timeout") else "slave_net_timeout"
        )
        change = change_source_statement(server, channel.name, "HEARTBEAT_PERIOD", "2")
        fixes.append(
            Fix(f"To notice sooner next time, stop it and run: {change}; SET GLOBAL {variable} = 10")
        )
    return Finding(
        severity="critical" if unreceived else "warning",
        key=channel.name,
        title=(
            f"{subject(channel)} has heard nothing from {channel.source} for {units.duration(quiet)}, "
            "though it says that it is connected"
        ),
        evidence=tuple(evidence),
        fix=tuple(fixes),
        since=snapshot.wall - quiet,
    )
