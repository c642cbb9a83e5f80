"""Who is connected, and what each user and client host asks of the server."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from mysqltop.capabilities import MAX_ACCOUNTS, MAX_CONNECTIONS, has_few_clients
from mysqltop.model.section import Section, Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.summaries import rates, seconds_between, summary_unavailable
from mysqltop.model.topic import topic
from mysqltop.sources.workload import ACCOUNTS

_TOO_MANY = Unavailable(
    f"not read: with over {MAX_CONNECTIONS} connections or {MAX_ACCOUNTS} accounts "
    "this summary is costly for the server"
)
_ACCOUNT = ("user", "host")
_WORK = ("statements", "milliseconds", "rows_examined", "errors")


class Client(Struct, gc=False):
    """An account; or, with one of the two names empty, all those of a user or of a host."""

    user: str
    host: str
    connections: int = 0
    active: int = 0
    transactions: int | None = None
    connects_per_second: float | None = None
    statements_per_second: float | None = None
    load: float | None = None
    """Seconds of execution a second, of the statements that ended between the two readings."""
    rows_examined_per_second: float | None = None
    errors_per_second: float | None = None


class Users(Section, frozen=True, kw_only=True):
    accounts: Sequence[Client] = ()
    seconds: float = 0.0
    """What the rates of statements are averaged over."""


def _busiest_first(clients: Iterable[Client]) -> list[Client]:
    return sorted(clients, key=lambda each: (-each.connections, -(each.load or 0), each.user, each.host))


@topic(
    "users",
    sources=ACCOUNTS,
    export={"accounts": "accounts"},
    doctor=False,
)
def read_users(snapshot: Snapshot) -> Users:
    frame, sessions = snapshot.frame, snapshot.sessions
    if sessions.missing:
        return Users(missing=sessions.missing)
    clients: dict[tuple[str, str], Client] = {}
    none_seen = None if "transactions" in sessions.unavailable else 0

    def client(user: str, host: str | None) -> Client:
        key = (user, host or "")
        return clients.get(key) or clients.setdefault(key, Client(*key, transactions=none_seen))

    for session in sessions.all:
        if session.role != "system":
            each = client(session.user, session.address)
            each.connections += 1
            each.active += session.active and session.role != "monitor"
            if session.transaction:
                each.transactions = (each.transactions or 0) + 1
    # An account whose sessions are too brief to be seen is listed by its rates.
    for key, (connects,) in rates(frame, "accounts", _ACCOUNT, ("connects",), 1000):
        if connects or key in clients:
            client(*key).connects_per_second = connects
    for key, (statements, milliseconds, examined, errors) in rates(
        frame, "account_statements", _ACCOUNT, _WORK, 1000
    ):
        if statements or key in clients:
            each = client(*key)
            each.statements_per_second, each.load = statements, milliseconds / 1000
            each.rows_examined_per_second, each.errors_per_second = examined, errors
    unavailable = {
        "connections": sessions.unavailable.get("all"),
        "transactions": sessions.unavailable.get("transactions"),
        "connects_per_second": summary_unavailable(frame, "accounts", "accounts", None),
        "statements_per_second": summary_unavailable(
            frame, "account_statements", "accounts", None if has_few_clients(frame) else _TOO_MANY
        ),
    }
    return Users(
        unavailable={name: missing for name, missing in unavailable.items() if missing},
        age=sessions.age,
        accounts=_busiest_first(clients.values()),
        seconds=seconds_between(frame, "account_statements"),
    )


def totals(accounts: Iterable[Client], by: Literal["user", "host"]) -> list[Client]:
    groups = defaultdict(list)
    for account in accounts:
        groups[(account.user, "") if by == "user" else ("", account.host)].append(account)
    summed = []
    for names, members in groups.items():
        total = Client(*names)
        for figure in Client.__struct_fields__[2:]:
            if known := [value for member in members if (value := getattr(member, figure)) is not None]:
                setattr(total, figure, sum(known))
        summed.append(total)
    return _busiest_first(summed)
