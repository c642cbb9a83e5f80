"""The steady traffic and the tables that the slowdowns share."""

import random
from functools import partial

from mysqltop.sandbox import Expected, Load, Server

ROWS = 200_000
BUYERS = ROWS // 5
DAYS = 1000

expect = partial(Expected, sessions_optional=True, clears_within=20.0)
"""An `Expected` for a slowdown, whose culprit is a statement or a client rather than a session."""


def _browse(chance: random.Random) -> list[str]:
    return [
        f"SELECT name, email FROM customers WHERE id = {chance.randint(1, 100)}",
        f"SELECT id, state FROM orders WHERE customer_id = {chance.randint(1, 100)} LIMIT 3",
    ]


def _ship(chance: random.Random) -> list[str]:
    order = chance.randint(1, 1000)
    return [
        "BEGIN",
        f"SELECT product_id, quantity FROM order_lines WHERE order_id = {order}",
        f"UPDATE orders SET total = total + 1 WHERE id = {order}",
        "COMMIT",
    ]


def _rank(chance: random.Random) -> str:
    return (
        f"SELECT product_id, SUM(quantity) FROM order_lines WHERE quantity < {chance.randint(3, 9)}"
        " GROUP BY product_id ORDER BY 2 DESC LIMIT 3"
    )


def start_traffic(server: Server) -> list[Load]:
    """Start about 60 statements a second from three accounts. The costliest is an innocent scan."""
    return [
        server.load(_browse, 2, 0.1, user="app", program="storefront"),
        server.load(_ship, 1, 0.2, user="batch", program="fulfilment"),
        server.load(_rank, 1, 0.3, user="report", program="dashboard"),
    ]


def fill(server: Server, table: str, values: str, rows: int) -> None:
    """Insert so many thousands of rows, each `values` being an expression of the row's number `n`."""
    numbered = (
        "SELECT (a.n - 1) * 1000 + b.n AS n FROM shop.numbers a STRAIGHT_JOIN shop.numbers b"
        f" WHERE a.n <= {rows // 1000}"
    )
    with server.session("root") as loader:
        loader.run("SET sql_log_bin = 0")
        loader.run(f"INSERT INTO {table} SELECT {values} FROM ({numbered}) AS numbered")


def create_purchases(server: Server) -> None:
    """Create a table that takes some 30 ms to scan, with five rows for each buyer."""
    server.sql(
        "CREATE TABLE purchases (id INT PRIMARY KEY, buyer_id INT NOT NULL, total INT NOT NULL,"
        " created DATETIME NOT NULL) STATS_AUTO_RECALC = 0"
    )
    created = f"'2024-01-01' + INTERVAL n DIV {ROWS // DAYS} DAY"
    fill(server, "purchases", f"n, 1 + n % {BUYERS}, n % 500, {created}", ROWS)
    server.sql("ALTER TABLE purchases ADD INDEX by_buyer (buyer_id)")
    server.sql("ANALYZE TABLE purchases")


def create_wide_table(server: Server, name: str, rows: int) -> None:
    """Create a table with a kilobyte in each row, and so 15 rows in a page."""
    server.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, hits INT, body VARCHAR(1000) CHARACTER SET latin1)")
    fill(server, name, "n, 0, REPEAT('x', 1000)", rows)


def fill_digest_table(server: Server) -> None:
    """Send new statements until the server has no room for another digest."""
    with server.session("batch") as session:
        for number in range(server.value("SELECT @@performance_schema_digests_size")):
            session.run(f"SELECT id AS column_{number} FROM customers WHERE id = 1")


def plant_stale_statistics(server: Server, schema: str, table: str) -> None:
    """Store statistics that say that the table has one row. They are read when it is next opened."""
    server.sql(f"SELECT 1 FROM {schema}.{table} LIMIT 1")  # It is now open, with the true ones.
    server.sql(
        "UPDATE mysql.innodb_table_stats SET n_rows = 1, clustered_index_size = 1 WHERE table_name = %s",
        [table],
    )


def deploy(server: Server, *statements: str) -> None:
    """Run a migration, as root."""
    with server.session("root", program_name="migrate") as session:
        for statement in statements:
            session.run(statement)
