import re
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.replication import Channel, ThreadError, channel_statement, source_of, true_lag

from ._error_log import log_findings
from ._replication import backlog, subject

# (what the error says, the cause, what to do), most particular first. The codes are too coarse: 1236
# stands for any trouble with the source's log, and each version numbers the rest differently.
_CAUSES = (
    (
        r"purged|Could not find first log file|Could not find GTID state|too old",
        "the source has purged binary logs that it needs",
        "Point it at a server that still has those logs, or rebuild it from a backup.",
    ),
    (
        r"more GTIDs than|not in the master's binlog|position > file size|impossible position",
        "it has transactions that the source has not",
        "The source lost its last writes, or this replica was written to. Compare the two, then rebuild one.",
    ),
    (
        r"equal M\w+ server|same server_(uu)?id",
        "another server has the same server id or UUID",
        "Give this replica a server_id of its own, and remove an auto.cnf that was copied with the data.",
    ),
    (
        r"requires secure connection",
        "its login needs TLS or the source's public key",
        "Set SOURCE_SSL = 1 on the channel; or GET_SOURCE_PUBLIC_KEY = 1, on a network that you trust.",
    ),
    (
        r"Access denied|not allowed to connect|#1045",
        "the source refuses its login",
        "Check the replication account's password, host and REPLICATION SLAVE grant on the source.",
    ),
    (
        r"is blocked because|#1129",
        "the source has blocked this host",
        "Empty the source's host cache, and find what keeps breaking connections from here.",
    ),
    (r"Too many connections|#1040", "the source has no connection left", "Free a connection on the source."),
    (
        r"SSL|TLS|#2026",
        "TLS fails",
        "Check the certificates that the channel and the source use, and their dates.",
    ),
    (
        r"Unknown (MySQL )?server host|#2005",
        "its name does not resolve",
        "Check the name, and DNS on this host.",
    ),
    (
        r"max_allowed_packet|Got a packet bigger",
        "an event is larger than it accepts",
        "Raise max_allowed_packet on both servers.",
    ),
)
_LINK_ERRORS = (2002, 2003, 2013)
_UNREACHABLE = (
    "it does not answer",
    "Check that the source runs, and the network and firewall between the two.",
)


@advisor("replication-stopped", thresholds={"connecting_seconds": 2}, panel="replication")
def replication_stopped(window: Window, context: Context) -> Iterator[Finding]:
    """A channel's receiver cannot connect or has given up, or one of its threads was stopped.

    A receiver that is connecting and has no error yet is given `connecting_seconds`.
    """
    if window.now.replication.missing:
        fix = "See what the source's own log says at that time, and check the network and the account."
        yield from log_findings(window, "replication-stopped", "warning", fix)
    for channel in window.now.replication.channels:
        error = next((error for error in channel.errors if error.thread == "receiver"), None)
        applier_failed = channel.applier == "stopped" and any(e is not error for e in channel.errors)
        if channel.receiver != "running" and (error or _keeps_connecting(window, channel, context)):
            yield _disconnected(window.now, channel, error, context)
        elif "stopped" in (channel.receiver, channel.applier) and not applier_failed:
            yield _stopped(window.now, channel, context)


def _keeps_connecting(window: Window, channel: Channel, context: Context) -> bool:
    def connecting(snapshot: Snapshot) -> bool:
        then = snapshot.replication.channel(channel.name)
        return then is not None and then.receiver == "connecting"

    return window.held(connecting, context.thresholds["connecting_seconds"])


def _staleness(snapshot: Snapshot, channel: Channel, context: Context) -> tuple[str, ...]:
    lag = true_lag(snapshot.name, channel, context.peers)
    behind = (f"It is at least {units.duration(lag)} behind its source",) if lag and lag >= 1 else ()
    return (*behind, *backlog(channel))


def _disconnected(
    snapshot: Snapshot, channel: Channel, error: ThreadError | None, context: Context
) -> Finding:
    error_text = f"#{error.code} {error.message}" if error else ""
    known = next((cause[1:] for cause in _CAUSES if re.search(cause[0], error_text)), None)
    retrying = channel.receiver == "connecting"
    unreachable = retrying or (error is not None and error.code in _LINK_ERRORS)
    cause, advice = known or (
        _UNREACHABLE if unreachable else (one_line(error_text, 70), "Fix what the error names.")
    )
    evidence = [f"Error {error.code}: {one_line(error.message, 1000)}" if error else channel.receiver_state]
    if source := source_of(snapshot.name, channel, context.peers):
        state = context.peers[source].now.state
        evidence.append(
            f"{source} answers mysqltop" if state == "up" else f"{source} is {state} for mysqltop too"
        )
    fixes = [Fix(advice + (" The receiver keeps trying by itself." if retrying else ""))]
    if not retrying:
        start = channel_statement(snapshot.server, "START", channel.name, "IO_THREAD")
        fixes.append(Fix("Then start the receiver.", start))
    verb = "cannot connect to" if retrying else "has stopped reading from"
    return Finding(
        severity="warning" if retrying else "critical",
        key=channel.name,
        title=f"{subject(channel)} {verb} {channel.source}: {cause}",
        evidence=(*evidence, *_staleness(snapshot, channel, context)),
        fix=tuple(fixes),
    )


def _stopped(snapshot: Snapshot, channel: Channel, context: Context) -> Finding:
    what, thread = {
        (True, True): ("both threads are", ""),
        (True, False): ("the receiver (IO thread) is", "IO_THREAD"),
        (False, True): ("the applier (SQL thread) is", "SQL_THREAD"),
    }[channel.receiver == "stopped", channel.applier == "stopped"]
    if channel.until:
        why = f"It was started with an UNTIL condition ({channel.until})"
    else:
        why = "There is no error: a person or a backup tool stopped it, or it has not been started"
    return Finding(
        severity="warning",
        key=channel.name,
        title=f"{subject(channel)} from {channel.source}: {what} stopped, without an error",
        evidence=(why, *_staleness(snapshot, channel, context)),
        fix=(
            Fix(
                "Start it, unless it was stopped on purpose.",
                channel_statement(snapshot.server, "START", channel.name, thread),
                risk="If it was stopped for a backup, or to keep a bad statement out, this spoils that.",
                undo=channel_statement(snapshot.server, "STOP", channel.name, thread),
            ),
        ),
    )
