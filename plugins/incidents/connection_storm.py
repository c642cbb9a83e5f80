from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from mysqltop.api import (
    Context,
    Finding,
    Fix,
    Frame,
    Query,
    Snapshot,
    Source,
    Window,
    advisor,
    one_line,
    units,
)

_SECONDS = 3


def _connections_churn(frame: Frame) -> bool:
    """Whether connections come fast enough to be counted by account.

    Also at the first sample, so that two samples are enough to name the account.
    """
    rate = frame.rate("Connections")
    return rate is None or rate >= 3


ACCOUNTS = Source(
    "account_connections",
    (
        Query(
            "SELECT CONCAT(user, '@', host) AS account, total_connections AS connections "
            "FROM performance_schema.accounts WHERE user IS NOT NULL",
            grants=("SELECT ON performance_schema.*",),
            applies=lambda frame: frame.enabled("performance_schema"),
        ),
        Query(
            "SELECT user AS account, total_connections AS connections "
            "FROM information_schema.user_statistics",
            grants=("PROCESS ON *.*",),
            applies=lambda frame: frame.enabled("userstat"),
        ),
    ),
    about="How often each account has connected",
    when=_connections_churn,
    safe_columns=frozenset({"account", "connections"}),
)


def _churn(window: Window, seconds: float) -> float:
    """Connections a second that came and went. A pool that fills up is no storm."""
    kept = window.slope(lambda snapshot: snapshot.server.connections, seconds) or 0
    return (window.rate("Connections", seconds) or 0) - max(kept, 0)


@advisor(
    "connection-storm",
    thresholds={"per_second": 20, "statements": 10, "always_per_second": 200},
    panel="users",
    sources=[ACCOUNTS],
    explains=("thread-cache-small", "failed-connects"),
)
def connection_storm(window: Window, context: Context) -> Iterator[Finding]:
    """A client opens a new connection for nearly every statement.

    It is raised at `per_second` short-lived connections if the server runs at most `statements` for each,
    and at `always_per_second` whatever else it runs.
    """
    limits = context.thresholds
    if (window.now.frame.rate("Connections") or 0) < limits["per_second"] / 4:
        return
    rate = _churn(window, _SECONDS)
    each = (window.rate("Questions", _SECONDS) or 0) / max(rate, 1)
    if rate < limits["per_second"] or (each > limits["statements"] and rate < limits["always_per_second"]):
        return
    # One burst is no storm: it must have begun before the last reading.
    earlier = window.last(_SECONDS)[1:-1]
    if earlier and not any((s.frame.rate("Connections") or 0) >= limits["per_second"] / 4 for s in earlier):
        return
    yield _finding(window, rate, each)


def _finding(window: Window, rate: float, each: float) -> Finding:
    now = window.now
    counted = _counted(now.frame)
    sampled = Counter() if counted else _sampled(window.last(10))
    evidence = [f"The server runs {each:.1f} statements for each new connection, the login's own included."]
    evidence += [f"{name} connects {units.count(count)} times a second." for name, count in counted[:3]]
    failed = window.rate("Aborted_connects", _SECONDS) or 0
    fixes = [Fix("Have the client keep its connections: use a pool, or a proxy that pools them.")]
    if failed >= rate / 2:
        who = "A client that fails to log in"
        evidence.append(f"{units.count(failed)} logins a second fail.")
        fixes.insert(
            0, Fix("Find the client with the wrong password, or the probe that hangs up, and fix it.")
        )
    elif counted:
        who = one_line(counted[0][0], 50)
    elif sampled:
        who = f"Probably {one_line(sampled.most_common(1)[0][0], 50)}"
        evidence.append("The server keeps no count by account: this one owned most of the new sessions seen.")
    else:
        who = "A client"
    if not counted and now.frame.variable("userstat") == "OFF":
        sql = "SET GLOBAL userstat = {}"
        fixes.append(
            Fix("Have the server count connections by account.", sql.format("ON"), undo=sql.format("OFF"))
        )
    if threads := window.rate("Threads_created", _SECONDS):
        evidence.append(
            f"{units.count(threads)} threads a second are created, since the thread cache is empty."
        )
    return Finding(
        severity="warning",
        title=f"{who} reconnects for nearly every statement: {units.count(rate)} new connections a second",
        evidence=tuple(evidence),
        fix=tuple(fixes),
    )


def _counted(frame: Frame) -> list[tuple[str, float]]:
    """Accounts by their connections a second. One that the earlier reading lacks is new."""
    now, before = frame.latest.get(ACCOUNTS.name), frame.previous.get(ACCOUNTS.name)
    if now is None or before is None or now.clock <= before.clock:
        return []
    growth = (
        (str(name), int(count or 0) - int(before.pairs.get(name) or 0)) for name, count in now.pairs.items()
    )
    rates = [(name, count / (now.clock - before.clock)) for name, count in growth if count > 0]
    return sorted(rates, key=lambda pair: -pair[1])


def _sampled(snapshots: list[Snapshot]) -> Counter[str]:
    """The accounts of the sessions that were there at only one of two readings."""
    seen: Counter[str] = Counter()
    for before, after in pairwise(snapshots):
        for one, other in ((before.sessions, after.sessions), (after.sessions, before.sessions)):
            passing = (one.by_id[id] for id in one.by_id.keys() - other.by_id.keys())
            seen.update(s.account for s in passing if s.role == "client" and s.user != "unauthenticated user")
    return seen
