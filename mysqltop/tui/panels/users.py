"""Users and client hosts: their connections, and the work that they cause."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.users import Client, read_users, totals
from mysqltop.tui.drawing.parts import Trend, charts, exact, fields, notes, per_second, unavailable_page
from mysqltop.tui.drawing.rates import amount, averaged
from mysqltop.tui.drawing.table import Column, Link, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "CONN": "Connections now, mysqltop's own included.",
    "TRX": "Open InnoDB transactions.",
    "NEW/S": "New connections a second. Many for few statements mean that the client has no pool.",
    "LOAD": "Average active sessions, from statements that have ended. Like the other statement rates "
    "it is an average over a minute or more; r reads it now.",
    "Aborted connects": "Failed attempts: a wrong password, too many connections, or a broken handshake.",
    "Aborted clients": "Clients that did not close their connection, or were idle beyond wait_timeout.",
}
TRENDS = (Trend("Connections", "connections", at_least=10), Trend("New/s", "connects", at_least=5))

_NUMERIC_COLUMNS: tuple[Column[Client], ...] = (
    numeric("Conn", attrgetter("connections")),
    numeric("Active", attrgetter("active")),
    numeric("Trx", attrgetter("transactions"), exact),
    numeric("New/s", attrgetter("connects_per_second"), amount),
    numeric("Stmts/s", attrgetter("statements_per_second"), amount),
    numeric("Load", attrgetter("load"), amount),
    numeric("Examined/s", attrgetter("rows_examined_per_second"), amount),
    numeric("Errors/s", attrgetter("errors_per_second"), amount, needs=100),
)


def _name(client: Client) -> str:
    return "@".join(filter(None, (client.user, client.host))) or "(none)"


def draw(view: View) -> Page:
    users = view.now.derive(read_users)
    if users.missing:
        return unavailable_page(view, users.missing)
    server, window = view.now.server, view.window
    values = [
        ("Connected", f"{units.count(server.connections)} of {units.count(server.max_connections)}"),
        ("Max used", units.count(view.now.frame.status("Max_used_connections"))),
        ("Aborted connects", per_second(window.rate("Aborted_connects", 10), amount)),
        ("Aborted clients", per_second(window.rate("Aborted_clients", 10), amount)),
    ]
    by_host = view.mode == "host"
    table = Table(
        (Column(view.mode.capitalize(), _name, limit=48), *_NUMERIC_COLUMNS),
        users.accounts if view.mode == "account" else totals(users.accounts, "host" if by_host else "user"),
        key=_name,
        open=lambda client: Link("group", ("host", _name(client)) if by_host else ("user", client.user)),
    )
    lines = [*charts(view, TRENDS), *fields(values, view.width, narrowest=19), *notes(view, users)]
    age = view.now.frame.age("account_statements") or 0.0
    lines.append(averaged(view, users.seconds, age, "Statements averaged") if users.seconds else "")
    return Page(lines, table, hints=("read",))
