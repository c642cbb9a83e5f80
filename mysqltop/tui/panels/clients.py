"""What the workload's user and host tabs add: the connections at this moment."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Literal

from mysqltop import units
from mysqltop.model.breakdown.slices import NONE, Filters, Row
from mysqltop.model.users import Client, read_users, totals
from mysqltop.tui.drawing.lines import Line, dim, joined
from mysqltop.tui.drawing.parts import Trend, charts, exact, notes, per_second
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.table import Column, numeric, or_blank
from mysqltop.tui.page import View

GLOSSARY = {
    "CONN": "Connections at this moment, mysqltop's own included. ACTIVE: those that run a statement.",
    "TRX": "Open InnoDB transactions at this moment.",
    "NEW/S": "New connections a second. Many for few statements mean that the client has no pool.",
    "Aborted connects": "Failed attempts: a wrong password, too many connections, or a broken handshake.",
    "Aborted clients": "Clients that did not close their connection, or were idle beyond wait_timeout.",
}
TRENDS = (Trend("Connections", "connections", at_least=10), Trend("New/s", "connects", at_least=5))


def connected(view: View, by: Literal["user", "host"], where: Filters) -> dict[str, Client]:
    """Return the connections by user or host, within the user or host that was drilled into."""
    accounts = [
        each
        for each in read_users(view.now).accounts
        if all((getattr(each, name) or NONE) == key for name, key in where.items())
    ]
    return {getattr(each, by) or NONE: each for each in totals(accounts, by)}


def with_idle(rows: Sequence[Row], clients: Mapping[str, Client]) -> list[Row]:
    """Add a row for each client that is connected and did no work."""
    working = {row.key for row in rows}
    return [*rows, *(Row(name, name, 0.0, 0.0, None) for name in clients if name not in working)]


def columns(view: View, clients: Mapping[str, Client]) -> list[Column[Row]]:
    unlisted = None if read_users(view.now).missing else 0

    def of(field: str, row: Row) -> float | None:
        value: float | None = attrgetter(field)(clients[row.key]) if row.key in clients else unlisted
        return value

    return [
        numeric("Conn", lambda row: of("connections", row), exact),
        numeric("Active", lambda row: of("active", row), exact),
        numeric("Trx", lambda row: of("transactions", row), exact),
        numeric("New/s", lambda row: of("connects_per_second", row), or_blank(amount)),
    ]


def lines(view: View) -> list[Line]:
    server, window, users = view.now.server, view.window, read_users(view.now)
    values = {
        "Connected": f"{units.count(server.connections)}/{units.count(server.max_connections)}",
        "Max used": units.count(view.now.frame.status("Max_used_connections")),
        "Aborted connects": per_second(window.rate("Aborted_connects", 10), amount),
        "Aborted clients": per_second(window.rate("Aborted_clients", 10), amount),
    }
    unavailable = [("connections", users.missing)] if users.missing else []
    unavailable += [pair for pair in users.unavailable.items() if pair[0] != "statements_per_second"]
    return [
        *([*charts(view, TRENDS, 5), ""] if view.height >= 40 else []),
        joined([[dim(f"{label} "), value] for label, value in values.items()]),
        *notes(view, unavailable=unavailable),
    ]
