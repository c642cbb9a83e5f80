"""Statements fail, or stop coming."""

from mysqltop.sandbox import Expected, Load, Server, Stage, slowdown
from mysqltop.sandbox.incidents.slowdowns.traffic import deploy, expect, start_traffic

_NAMES_LOOKUP = "FROM products WHERE id"


def _start_billing(server: Server) -> Load:
    server.create_user("billing", "SELECT ON shop.products", "SELECT ON shop.orders")
    lookup = "SELECT name, stock FROM products WHERE id = {}"
    return server.load(
        lambda chance: lookup.format(chance.randint(1, 100)), 2, 0.1, user="billing", program="invoicer"
    )


def _fail_after(stage: Stage, change: str, undo: str, error: int) -> Expected:
    server = stage.server
    start_traffic(server)
    _start_billing(server)
    stage.watch_baseline()
    deploy(server, change)
    # MariaDB's defaults keep no trace of which error a statement got.
    number = [] if stage.version == "mariadb" else [str(error)]
    return expect(
        statement=[_NAMES_LOOKUP], words=["products", "billing", *number], mend=lambda: deploy(server, undo)
    )


@slowdown("column-renamed", "statements-failing", late=True)
def column_renamed(stage: Stage) -> Expected:
    """A migration renames a column that a program still uses."""
    rename = "ALTER TABLE products CHANGE {} {} INT NOT NULL"
    return _fail_after(stage, rename.format("stock", "on_hand"), rename.format("on_hand", "stock"), 1054)


@slowdown("grant-revoked", "statements-failing", late=True)
def grant_revoked(stage: Stage) -> Expected:
    """A tidying of privileges takes one that a program needs."""
    privilege = "SELECT ON shop.products"
    return _fail_after(stage, f"REVOKE {privilege} FROM billing", f"GRANT {privilege} TO billing", 1142)


@slowdown("clients-stop", "traffic-drop", severity="info")
def clients_stop(stage: Stage) -> Expected:
    """One account's clients stay connected, but stop sending. The server is well."""
    start_traffic(stage.server)
    billing = _start_billing(stage.server)
    billing.pause = 0.03
    stage.watch_baseline()
    work, billing.work = billing.work, ()
    return expect(client=["billing", "invoicer"], mend=lambda: setattr(billing, "work", work))
