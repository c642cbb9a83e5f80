from collections.abc import Iterator

from mysqltop.api import Context, Finding, Window, advisor

from ._error_log import log_finding, log_findings, ongoing

_CRASH_FIXES = {
    "no shutdown": "Look for the out-of-memory killer or a reboot: journalctl -k | grep -i oom; last reboot.",
    "failed start": "Fix what the first error names. The later ones usually follow from it.",
    "signal 6": "mysqld aborted itself. The messages just before the signal say why.",
}
_BUG = (
    "Search the vendor's bug tracker for the top functions of the backtrace in the log, and move to the"
    " series' latest release. If the backtrace differs each time, suspect the hardware."
)
_CONNECTION_FIXES = {
    "aborted": "Reading errors mean that a client went without closing: killed, timed out or cut off by a"
    " proxy. Timeouts mean that it was idle past wait_timeout: have the pool retire connections sooner.",
    "refused": "Find the client by its account and host. If connections were full, see what held them.",
}


@advisor("server-crash", when_unreachable=True, explains=("server-stalled",))
def server_crash(window: Window, context: Context) -> Iterator[Finding]:
    """An error log file shows that mysqld crashed, ended without a shutdown, or failed to start.

    It gives the signal, the errors just before it and the statement that ran, if they were logged, and lasts
    until mysqld is ready for connections again.
    """
    for episode in ongoing(window, "server-crash"):
        yield log_finding(episode, "critical", _CRASH_FIXES.get(episode.key, _BUG))


@advisor("server-restart", when_unreachable=True)
def server_restart(window: Window, context: Context) -> Iterator[Finding]:
    """An error log file shows a shutdown or a start. It lasts until mysqld is ready for connections.

    It is a warning if the log ends first.
    """
    for episode in ongoing(window, "server-restart"):
        yield log_finding(episode, "warning" if episode.seconds is None else "info")


@advisor("crash-recovery", thresholds={"seconds": 60}, when_unreachable=True)
def crash_recovery(window: Window, context: Context) -> Iterator[Finding]:
    """An error log file shows crash recovery, from mysqld's start until it is ready for connections.

    It is a warning if it took `seconds`, or the log ends first.
    """
    for episode in ongoing(window, "crash-recovery"):
        is_brief = (
            episode.seconds is not None and episode.seconds < context.thresholds["seconds"] * episode.count
        )
        fix = (
            "Let it finish: a kill makes it begin again. It takes longer the greater the checkpoint age was."
        )
        yield log_finding(episode, "info") if is_brief else log_finding(episode, "warning", fix)


@advisor("aborted-connections", thresholds={"per_minute": 60})
def aborted_connections(window: Window, context: Context) -> Iterator[Finding]:
    """An error log file shows aborted connections or refused logins, counted by account, host and reason.

    It is a warning if they reached `per_minute`. MySQL logs them only with log_error_verbosity = 3.
    """
    for episode in ongoing(window, "aborted-connections"):
        is_flood = episode.peak_per_minute >= context.thresholds["per_minute"]
        yield log_finding(episode, "warning" if is_flood else "info", _CONNECTION_FIXES[episode.key])


@advisor("logged-error", when_unreachable=True)
def logged_error(window: Window, context: Context) -> Iterator[Finding]:
    """An error log file holds errors that no other finding tells of. Those that are alike are counted."""
    return log_findings(window, "logged-error", "warning")
