"""Waits for rows and gaps."""

from mysqltop.sandbox import Expected, Server, Stage, incident, wait_for
from mysqltop.sandbox.incidents.locks.actors import (
    NOTE,
    PAY,
    READ,
    WAITED,
    blames,
    holding,
    sleeping,
    waiting_for_row,
)

ROW = "row-lock-wait"
SELL = "UPDATE products SET stock = stock - 1 WHERE id = 1"


@incident(ROW)
def row_lock_wait(stage: Stage) -> Expected:
    """An idle transaction holds a row, and others queue for it, some behind each other."""
    server = stage.server
    holder = holding(server, "BEGIN", PAY)
    waiting_for_row(server, "BEGIN", "UPDATE customers SET name = 'Ada' WHERE id = 8", NOTE)
    waiting_for_row(server, "DELETE FROM orders WHERE id = 7")
    waiting_for_row(server, "UPDATE customers SET email = NULL WHERE id = 8")
    last = "performance_schema is off" if stage.version == "mariadb" else "'paid'"
    return blames(holder, "shop.orders", "PRIMARY", "1 changed row", last)


@incident("row-lock-innocent-elder", ROW)
def innocent_elder(stage: Stage) -> Expected:
    """An older and bigger idle transaction on the same table looks worse than the one that blocks."""
    holding(stage.server, "BEGIN", "UPDATE orders SET total = 0 WHERE id > 100", user="report")
    holder = holding(stage.server, "BEGIN", PAY)
    waiting_for_row(stage.server, NOTE)
    return blames(holder)


@incident("row-lock-uncommitted-insert", ROW)
def uncommitted_insert(stage: Stage) -> Expected:
    """The blocker is an uncommitted INSERT, whose lock MySQL 8 lists under the waiter's thread."""
    holder = holding(stage.server, "BEGIN", "INSERT INTO orders (id) VALUES (5000)")
    waiting_for_row(stage.server, "INSERT INTO orders (id) VALUES (5000)")
    return blames(holder, "shop.orders")


@incident("row-lock-gap", ROW)
def gap(stage: Stage) -> Expected:
    """A search that found nothing has locked a gap, and inserts queue for it."""
    holder = holding(stage.server, "BEGIN", "SELECT * FROM orders WHERE customer_id = 500 FOR UPDATE")
    for customer in (400, 600):
        waiting_for_row(stage.server, f"INSERT INTO orders (customer_id) VALUES ({customer})")
    return blames(holder, "by_customer", "insert")


@incident("row-lock-foreign-key", ROW)
def foreign_key(stage: Stage) -> Expected:
    """A new child row holds a shared lock on its parent, in a table that its statement never names."""
    server = stage.server
    server.sql(
        "CREATE TABLE refunds (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES orders (id))"
    )
    holding(server, "BEGIN", "UPDATE orders SET total = 0 WHERE id = 9", user="report")
    holder = holding(server, "BEGIN", "INSERT INTO refunds VALUES (1, 7)")
    waiting_for_row(server, NOTE)
    return blames(holder, "shop.orders")


@incident("row-lock-shared", ROW, prefer="mariadb")
def shared_among_readers(stage: Stage) -> Expected:
    """A reader holds a shared lock among other readers, all of which MariaDB gives transaction id 0."""
    server = stage.server
    holding(server, "BEGIN", READ, user="report")
    holder = holding(server, "BEGIN", READ + " LOCK IN SHARE MODE")
    holding(server, "BEGIN", READ, user="report")
    waiting_for_row(server, NOTE)
    waiting_for_row(server, "BEGIN", READ + " LOCK IN SHARE MODE")
    return blames(holder, "2 sessions")


@incident("row-lock-busy-holder", ROW, prefer="5.7")
def busy_holder(stage: Stage) -> Expected:
    """The blocker is never idle: it runs one short statement after another in a long transaction."""
    holder = holding(stage.server, "BEGIN", PAY)
    holder.start(*["SELECT COUNT(*) FROM customers", "DO SLEEP(0.05)"] * 20_000)
    waiting_for_row(stage.server, NOTE)
    return blames(holder, "busy in a transaction")


@incident("row-lock-impatient-victims", ROW, prefer="8.0")
def impatient_victims(stage: Stage) -> Expected:
    """The victims time out after a second or two and try again, so none of them ever waits for long."""
    holder = holding(stage.server, "BEGIN", PAY)
    stage.server.load(["SET SESSION innodb_lock_wait_timeout = 1", NOTE], sessions=12, pause=0)
    return Expected(sessions=[holder.id], holds=WAITED + 1)


@incident("row-lock-emoji", ROW, prefer="9.6")
def emoji(stage: Stage) -> Expected:
    """A waiting statement holds an emoji, which makes innodb_trx unreadable on MySQL 9."""
    holding(stage.server, "BEGIN", "UPDATE orders SET total = 0 WHERE id = 9", user="report")
    holder = holding(stage.server, "BEGIN", PAY)
    waiting_for_row(stage.server, "UPDATE orders SET note = '🎁' WHERE id = 7")
    return blames(holder, "shop.orders", "PRIMARY")


@incident("row-lock-two-chains", ROW, prefer="8.0")
def two_chains(stage: Stage) -> list[Expected]:
    """Two transactions each block their own queue."""
    first = sleeping(stage.server, "BEGIN", PAY, "DO SLEEP(3600)")
    second = holding(stage.server, "BEGIN", SELL)
    waiting_for_row(stage.server, NOTE)
    waiting_for_row(stage.server, SELL)
    return [blames(first, "shop.orders"), blames(second, "shop.products")]


def prepare_xa(server: Server, *statements: str) -> None:
    """Leave a prepared transaction named order-7, with no session."""
    session = holding(server, "XA START 'order-7'", *statements, "XA END 'order-7'", "XA PREPARE 'order-7'")
    session.close()
    gone = "SELECT COUNT(*) = 0 FROM information_schema.processlist WHERE id = %s"
    wait_for(lambda: server.value(gone, [session.id]), what="its session to end")


@incident("row-lock-detached-xa", ROW)
def detached_xa(stage: Stage) -> Expected:
    """The row is held by a prepared XA transaction whose session has gone."""
    holding(stage.server, "BEGIN", "UPDATE orders SET total = 0 WHERE id = 9", user="report")
    prepare_xa(stage.server, PAY)
    waiting_for_row(stage.server, NOTE)
    return Expected(words=["XA ROLLBACK 'order-7'"], holds=WAITED)


@incident("prepared-xa", quick={"warning_seconds": 3})
def prepared_xa(stage: Stage) -> Expected:
    """An XA transaction is prepared, and its transaction manager never comes back."""
    prepare_xa(stage.server, PAY)
    return Expected(words=["XA ROLLBACK 'order-7'"], holds=3 if stage.quick else 60)


@incident("hot-row")
def hot_row(stage: Stage) -> Expected:
    """Dozens of short transactions fight for one row."""
    load = stage.server.load(["BEGIN", SELL, "DO SLEEP(0.02)", "COMMIT"], sessions=30, pause=0)
    return Expected(words=["shop.products", "key 1", "stock - 1"], holds=1, mend=load.stop)


@incident("hot-row-long-queue", "hot-row", prefer="5.7")
def slow_hot_row(stage: Stage) -> Expected:
    """Each turn at the row is short, but the queue is so long that every wait passes three seconds."""
    holding(stage.server, "BEGIN", PAY, user="report")
    load = stage.server.load(["BEGIN", SELL, "DO SLEEP(0.15)", "COMMIT"], sessions=36, pause=0)
    wait_for(lambda: load.rounds > 30, what="the queue to go round")
    return Expected(words=["shop.products"], holds=1, mend=load.stop)
