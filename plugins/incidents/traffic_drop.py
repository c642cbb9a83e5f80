from collections.abc import Iterator, Mapping

from mysqltop.api import Context, Finding, Fix, Window, advisor, one_line, units
from mysqltop.api.database_time import Comparison, Recent, Usual, compare_recent

from ._slowdown import BASELINE_SECONDS, baseline_line

_ALL = ""
_OUR_STATEMENTS = 10
"""A second, at most. Without digests they are in the total."""


@advisor("traffic-drop", thresholds={"calls": 2, "share": 0.1}, panel="users", needs_seconds=BASELINE_SECONDS)
def traffic_drop(window: Window, context: Context) -> Iterator[Finding]:
    """An account that steadily sent `calls` statements a second or more is down to `share` of that.

    It is a note, since the cause is with the clients. Where statements are not counted by account, it is
    told when all traffic stops.
    """
    recent = compare_recent(window)
    if recent and recent.now.baseline.kind == "watched":
        for account, usual in list(_stopped(recent.now, context.thresholds).items())[:3]:
            yield from _finding(recent, account, usual, context.thresholds)


def _stopped(comparison: Comparison, limits: Mapping[str, float]) -> dict[str, Usual]:
    period, baseline, least = comparison.period, comparison.baseline, limits["calls"]
    calls = {
        account: (baseline.usual("account", account), work.calls) for account, work in period.accounts.items()
    }
    if not calls:
        ours = period.estimated * _OUR_STATEMENTS * period.seconds
        calls, least = {_ALL: (baseline.total, period.total.calls - ours)}, least + 2 * _OUR_STATEMENTS
    return {
        account: usual
        for account, (usual, sent) in calls.items()
        if usual
        and usual.is_steady
        and usual.calls_per_second >= least
        and sent <= usual.calls_per_second * period.seconds * limits["share"]
    }


def _finding(recent: Recent, account: str, usual: Usual, limits: Mapping[str, float]) -> Iterator[Finding]:
    now = recent.window.now
    sessions = [s for s in now.sessions.all if s.role == "client" and account in (_ALL, s.account)]
    # Sessions that wait in the server have not stopped sending.
    is_waiting = any(session.active and session.seconds >= 1 for session in sessions)
    if is_waiting or not recent.lasts(lambda comparison: account in _stopped(comparison, limits)):
        return
    what = f"{one_line(account, 48)} has stopped sending statements" if account else "Traffic has stopped"
    health = "" if recent.now.is_disturbed else ". The server is well"
    connected = f"It has {units.plural(len(sessions), 'idle connection')}."
    yield Finding(
        severity="info",
        key=account,
        title=f"{what}: usually {units.count(usual.calls_per_second)} a second{health}",
        evidence=(connected if sessions else "It has no connection.", baseline_line(now, recent.now)),
        fix=(Fix("Look at the application, its load balancer and the network on their side."),),
    )
