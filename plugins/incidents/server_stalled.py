from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units

_REFUSALS = {
    "limit": "Connections are full, or the account has reached a limit of its own. "
    "Log in with an administrator's account, or by the admin port.",
    "login": "The server runs, but refuses our login. Check the account and its password.",
    "expired": "Our account's password has expired. Set a new one with ALTER USER.",
    "offline": "offline_mode is ON. Log in with an account that has CONNECTION_ADMIN or SUPER.",
}
LINK_RULED_OUT = 4
"""By then the sampler has replaced the connections whose threads are not executing in the server."""
_HANG_READS = ("free-page-starvation", "checkpoint-stall", "semaphore-wait", "disk-full")


def _last_seen(now: Snapshot) -> Iterator[str]:
    """Evidence from the last answers that the server gave."""
    server = now.server
    if server.missing:
        return
    yield (
        f"Last seen: {units.count(server.queries_per_second)} queries/s, "
        f"{units.count(server.threads_running)} running, {units.count(server.connections)} of "
        f"{units.count(server.max_connections)} connections, up {units.duration(server.uptime)}."
    )
    if now.locks.waiting:
        yield f"{units.plural(now.locks.waiting, 'session')} waited for locks."
    if now.semaphores.longest:
        yield f"A semaphore wait had lasted {units.duration(now.semaphores.longest)}."
    if now.redo.pressure and now.redo.pressure > 0.8:
        yield f"Checkpoint age was at {units.percent(now.redo.pressure)} of the point where writers stall."
    if now.flushing.free_page_waits_per_second:
        yield "Sessions were waiting for free buffer pool pages."


def _error_log(snapshot: Snapshot) -> str:
    path = snapshot.frame.variable("log_error")
    return f"the error log ({path})" if path and path != "stderr" else "the error log"


def _what_to_look_at(now: Snapshot) -> tuple[Fix, ...]:
    if now.state == "stalled":
        return (
            Fix("On its host, see if mysqld is stopped, swapping or waiting for disk: top, vmstat 1, dmesg."),
            Fix(f"Read {_error_log(now)} for long semaphore waits."),
            Fix("If mysqld answers on its own host, the network on the way is at fault."),
        )
    if refusal := now.frame.tick.refusal:
        return (Fix(_REFUSALS[refusal]),)
    if now.frame.tick.own_sessions:
        return (Fix("The server runs, but refuses SHOW GLOBAL STATUS, which every diagnosis needs."),)
    return (
        Fix(f"See whether mysqld runs, and read the end of {_error_log(now)}."),
        Fix("If the log just ends, look for the out-of-memory killer: dmesg -T | grep -i oom"),
    )


def _unreachable(now: Snapshot) -> Finding:
    tick = now.frame.tick
    for_how_long = (
        "" if tick.since is None else f" for {units.duration(round(max(now.wall - tick.since, 0)))}"
    )
    if now.state == "stalled":
        title = f"The server has not answered{for_how_long}"
    elif tick.refusal or tick.own_sessions:
        title = f"The server has refused us{for_how_long}: {tick.error}"
    else:
        title = f"The server cannot be reached{for_how_long}: {tick.error}"
    return Finding(
        severity="critical",
        title=title,
        since=tick.since,
        evidence=tuple(_last_seen(now)),
        fix=_what_to_look_at(now),
        unrelated=_HANG_READS,
    )


def _both_connections_wait(snapshot: Snapshot) -> bool:
    return len(snapshot.frame.unanswered) >= 2


def _reads_hang(window: Window) -> Iterator[Finding]:
    """Report that reads other than the counters get no answer.

    With both connections stuck most sources go unread, so a healthy screen would prove nothing.
    """
    now = window.now
    if not _both_connections_wait(now):
        return
    in_the_server = window.held(_both_connections_wait, LINK_RULED_OUT)
    verb = "hang" if in_the_server else "get no answer"
    wait = Fix("Give it a few seconds: if the network lost our connections, new ones replace them.")
    yield Finding(
        severity="warning",
        key="reads",
        title=f"The server gives its counters, but other reads {verb}, so most incidents cannot be seen",
        evidence=(f"Unanswered: {', '.join(now.frame.unanswered)}.",),
        fix=(
            *(() if in_the_server else (wait,)),
            Fix("On its host, see if mysqld is waiting for disk: iostat -x 1, dmesg."),
            Fix(f"Read {_error_log(now)} for long semaphore waits."),
        ),
    )


def _restart(window: Window, context: Context) -> Iterator[Finding]:
    now = window.now
    started, uptime = now.frame.tick.started, now.server.uptime
    if uptime is None or uptime > context.thresholds["restart_seconds"]:
        return
    # Only a restart that we saw: a server that was started before we came is no incident.
    before = [each for each in window.snapshots if each.frame.tick.started not in (None, started)]
    if before and not now.frame.tick.is_failover_from(before[-1].frame.tick):
        yield Finding(
            severity="warning",
            key="restart",
            unrelated=_HANG_READS,
            title=f"The server restarted {units.duration(uptime)} ago",
            since=started,
            evidence=tuple(_last_seen(before[-1])),
            fix=(Fix(f"Read {_error_log(now)} for the cause: a shutdown, a crash or a kill."),),
        )


@advisor(
    "server-stalled", thresholds={"restart_seconds": 60}, when_unreachable=True, explained_by=_HANG_READS
)
def server_stalled(window: Window, context: Context) -> Iterator[Finding]:
    """The server has stopped answering some or all reads, refuses us, cannot be reached, or has restarted.

    It gives since when, and the last state seen. A restart is shown for `restart_seconds`.
    """
    if window.now.state == "up":
        yield from _reads_hang(window)
        yield from _restart(window, context)
    else:
        yield _unreachable(window.now)
