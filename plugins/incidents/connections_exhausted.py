import math
from collections import Counter
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, sql_string, units
from mysqltop.api.sessions import Session

_SLACK = 0.95


def _used(snapshot: Snapshot) -> float:
    server = snapshot.server
    return (server.connections or 0) / server.max_connections if server.max_connections else 0


@advisor(
    "connections-exhausted",
    thresholds={"fraction": 0.9},
    panel="users",
    explains=("connections-near-limit", "connections-refused"),
)
def connections_exhausted(window: Window, context: Context) -> Iterator[Finding]:
    """Nearly all of max_connections is in use.

    It is raised at `fraction` of the limit, and names the account and host that hold most. It is critical
    while new connections are refused.
    """
    now, fraction = window.now, context.thresholds["fraction"]
    if _used(now) < fraction * _SLACK or max(map(_used, window.last(5))) < fraction:
        return
    used, limit = int(now.server.connections or 0), int(now.server.max_connections or 0)
    refused = window.rate("Connection_errors_max_connections", 10) or 0
    clients = [session for session in now.sessions.all if session.role == "client"]
    accounts = Counter(session.account for session in clients).most_common(3)
    title = f"{used:,} of {limit:,} connections are in use"
    evidence = [f"{units.count(refused)} new connections a second are refused."] if refused else []
    held: list[Session] = []
    if missing := now.sessions.missing or now.sessions.unavailable.get("all"):
        evidence.append(f"Who holds them cannot be seen: {missing}")
    elif accounts:
        held = [session for session in clients if session.account == accounts[0][0]]
        idle = sum(session.idle for session in held)
        title += f": {one_line(accounts[0][0], 50)} holds {len(held):,}, {idle:,} of them idle"
        evidence += [
            _account_line(account, [s for s in clients if s.account == account]) for account, _ in accounts
        ]
    yield Finding(
        severity="critical" if refused else "warning",
        title=title,
        evidence=tuple(evidence),
        fix=_fixes(now, held, used, limit, fraction),
    )


def _account_line(account: str, sessions: list[Session]) -> str:
    doing = Counter(session.activity for session in sessions).most_common()
    longest = max((session.seconds for session in sessions if session.idle), default=None)
    idle = "" if longest is None else f"; the longest has been idle for {units.duration(longest)}"
    return (
        f"{account} holds {len(sessions):,}: {', '.join(f'{count:,} {what}' for what, count in doing)}{idle}."
    )


def _fixes(now: Snapshot, held: list[Session], used: int, limit: int, fraction: float) -> tuple[Fix, ...]:
    fixes = []
    idle = sorted((session for session in held if session.activity == "idle"), key=lambda s: s.since)
    if idle:
        kills = " ".join(f"KILL {session.id};" for session in idle[:3])
        kills += " and so on." if len(idle) > 3 else ""
        text = (
            f"Close the {len(idle):,} idle connections of {held[0].account}, the longest idle first: {kills}"
        )
        unseen = "transactions" in now.sessions.unavailable
        rolled_back = "Their transactions, if any, cannot be seen." if unseen else "None is in a transaction."
        fixes.append(Fix(text, risk=f"{rolled_back} A pool that leaks them will open more."))
    room = math.ceil(max(used, limit) * 1.15 / fraction / 10) * 10
    risk = "Each connection costs memory, and more that run at once can slow the server further."
    sql = "SET GLOBAL max_connections = {}"
    fixes.append(Fix("Make room for now.", sql.format(room), risk, sql.format(limit)))
    if held:
        account = f"{sql_string(held[0].user)}@'<its host>'"
        cap = f"ALTER USER {account} WITH MAX_USER_CONNECTIONS {max(limit * 3 // 4, 1)}"
        text = f"Shrink that client's pool, and limit its account so that others get in: {cap}."
        fixes.append(
            Fix(text, risk="The account's own connections beyond the limit are refused.", manual=True)
        )
    return tuple(fixes)
