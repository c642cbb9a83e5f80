"""Waits for whole tables: metadata locks, LOCK TABLES and flushes."""

from mysqltop.sandbox import MYSQL_8_PLUS, VERSIONS, Expected, Stage, incident
from mysqltop.sandbox.incidents.locks.actors import (
    ALTER,
    NOTE,
    PAY,
    READ,
    SLOW_REPORT,
    WAITED,
    blames,
    holding,
    records_metadata_locks,
    sleeping,
    waiting,
    waiting_for_row,
)
from mysqltop.sandbox.incidents.locks.rows import SELL

METADATA, FLUSH = "metadata-lock-wait", "table-flush-wait"
_NO_CHILD_LOCK = "An ALTER of a parent table does not wait for the readers of its children."
_NO_TRACE = "MariaDB keeps no trace of what an idle transaction has read, so nobody is named."


def _alter_and_queue(stage: Stage) -> None:
    waiting(stage.server, ALTER, user="batch")
    for statement in (READ, NOTE):
        waiting(stage.server, statement)


@incident(METADATA)
def metadata_lock_wait(stage: Stage) -> Expected:
    """An idle transaction has read a table, an ALTER waits for it, and queries pile up behind the ALTER."""
    holder = holding(stage.server, "BEGIN", READ, user="report")
    _alter_and_queue(stage)
    return blames(holder, "shop.orders", "3 sessions", "ALTER", proven=records_metadata_locks(stage))


@incident("metadata-lock-innocent-elder", METADATA, prefer="5.7", cannot={"mariadb": _NO_TRACE})
def innocent_elder(stage: Stage) -> Expected:
    """An older idle transaction is innocent, and the guilty one has moved on to another table."""
    holding(stage.server, "BEGIN", SELL)
    holder = holding(stage.server, "BEGIN", READ, "SELECT * FROM customers", user="report")
    holding(stage.server, "BEGIN", "SELECT * FROM customers")
    _alter_and_queue(stage)
    return blames(holder, proven=records_metadata_locks(stage))


@incident("metadata-lock-two-holders", METADATA, prefer="9.6", cannot={"mariadb": _NO_TRACE})
def two_holders(stage: Stage) -> Expected:
    """Two transactions have used the table, and the ALTER needs both to end."""
    holders = [holding(stage.server, "BEGIN", statement) for statement in (READ, PAY)]
    _alter_and_queue(stage)
    return Expected(
        sessions=[holder.id for holder in holders],
        holds=WAITED,
        mend=lambda: [holder.run("ROLLBACK") for holder in holders],
    )


@incident("metadata-lock-foreign-key", METADATA, cannot=dict.fromkeys(("5.7", "mariadb"), _NO_CHILD_LOCK))
def foreign_key(stage: Stage) -> Expected:
    """A transaction has read a child table, an ALTER of the parent waits for it, and a query queues."""
    server = stage.server
    server.sql("CREATE TABLE carriers (id INT PRIMARY KEY)")
    server.sql("CREATE TABLE parcels (carrier_id INT, FOREIGN KEY (carrier_id) REFERENCES carriers (id))")
    holder = holding(server, "BEGIN", "SELECT * FROM parcels", user="report")
    waiting(server, "ALTER TABLE carriers ADD phone INT", user="batch")
    waiting(server, "SELECT * FROM carriers")
    return blames(holder, "shop.parcels", "2 sessions", "ALTER")


@incident("metadata-lock-long-query", METADATA, prefer="mariadb")
def long_query(stage: Stage) -> Expected:
    """The ALTER waits for a running report, while an older idle transaction has nothing to do with it."""
    holding(stage.server, "BEGIN", SELL)
    holder = sleeping(stage.server, SLOW_REPORT)
    _alter_and_queue(stage)
    return blames(holder, "KILL QUERY", proven=records_metadata_locks(stage))


@incident("metadata-lock-under-row-locks", METADATA, prefer="8.0")
def under_row_locks(stage: Stage) -> Expected:
    """Sessions queue for a row whose holder is itself blocked by an ALTER: one chain, and one culprit."""
    server = stage.server
    holder = holding(server, "BEGIN", READ, user="report")
    waiting(server, ALTER, user="batch")
    waiting(server, "BEGIN", SELL, READ)
    waiting_for_row(server, SELL)
    return blames(holder, "3 sessions", proven=records_metadata_locks(stage))


@incident(
    "metadata-lock-detached-xa",
    METADATA,
    cannot={
        v: "Its detached XA transactions keep no metadata locks." for v in VERSIONS if v not in MYSQL_8_PLUS
    },
)
def detached_xa(stage: Stage) -> Expected:
    """The ALTER waits for a detached XA transaction, whose lock is listed under a session that lives on."""
    holding(stage.server, "XA START 'order-7'", PAY, "XA END 'order-7'", "XA PREPARE 'order-7'")
    _alter_and_queue(stage)
    return Expected(words=["XA ROLLBACK 'order-7'"], holds=WAITED)


@incident("lock-tables", METADATA, prefer="mariadb")
def lock_tables(stage: Stage) -> Expected:
    """A session ran LOCK TABLES and fell idle. It has no transaction to give it away."""
    holding(stage.server, "BEGIN", SELL, user="app")
    holder = holding(stage.server, "LOCK TABLES orders WRITE")
    for statement in (READ, NOTE):
        waiting(stage.server, statement)
    return blames(holder, "shop.orders", proven=records_metadata_locks(stage))


@incident("lock-tables-read", METADATA, prefer="5.7")
def lock_tables_read(stage: Stage) -> Expected:
    """A script with autocommit off has locked a table for reading. Readers pass, and writers wait."""
    holder = holding(stage.server, "SET autocommit = 0", "LOCK TABLES orders READ", "SELECT 1")
    holding(stage.server, "BEGIN", READ, user="report")
    waiting(stage.server, NOTE)
    return blames(holder, "shop.orders", proven=records_metadata_locks(stage))


@incident("metadata-lock-outside-innodb", METADATA, prefer="5.7", cannot={"mariadb": _NO_TRACE})
def outside_innodb(stage: Stage) -> Expected:
    """The guilty transaction has read no row, so InnoDB lists only an innocent one."""
    holding(stage.server, "BEGIN", SELL)
    holder = holding(stage.server, "BEGIN", "SELECT * FROM orders LIMIT 0", user="report")
    _alter_and_queue(stage)
    return blames(holder, proven=records_metadata_locks(stage))


@incident("table-lock-myisam", METADATA, prefer="5.7")
def myisam(stage: Stage) -> Expected:
    """A long read of a MyISAM table keeps a writer waiting, and readers queue behind the writer."""
    server = stage.server
    server.sql("CREATE TABLE archive (id INT, total INT) ENGINE = MyISAM")
    server.sql("INSERT INTO archive VALUES (1, 10), (2, 20)")
    holder = sleeping(server, "SELECT SLEEP(3600) FROM archive")
    waiting(server, "UPDATE archive SET total = 0")
    waiting(server, "SELECT MAX(total) FROM archive")
    return blames(holder, "shop.archive", proven=stage.version != "mariadb")


@incident(FLUSH)
def table_flush_wait(stage: Stage) -> Expected:
    """FLUSH TABLES waits for a long query, and nobody else can open its table."""
    server, mariadb = stage.server, stage.version == "mariadb"
    sleeping(server, "SELECT SLEEP(3600)")
    holder = sleeping(server, SLOW_REPORT)
    # MariaDB's flush of all tables waits for nobody, and that of one takes a metadata lock.
    state = " lock" if mariadb else "table flush"
    waiting(server, "FLUSH TABLES orders" if mariadb else "FLUSH TABLES", user="backup", state=state)
    for statement in (READ, NOTE):
        waiting(server, statement, state=state)
    return blames(holder, f"KILL QUERY {holder.id}", proven=not mariadb)


@incident(
    "table-flush-analyze",
    FLUSH,
    prefer="5.7",
    cannot={v: "Its ANALYZE TABLE makes nobody wait." for v in VERSIONS if v != "5.7"},
)
def analyze(stage: Stage) -> Expected:
    """ANALYZE TABLE has long finished, yet nobody can open the table. An older query is innocent."""
    sleeping(stage.server, "SELECT SLEEP(3600) FROM customers")
    holder = sleeping(stage.server, SLOW_REPORT)
    stage.server.sql("ANALYZE TABLE orders")
    waiting(stage.server, READ, state="table flush")
    return blames(holder, "shop.orders")


@incident("table-flush-under-backup", FLUSH, cannot={"mariadb": "Its global read lock waits for no reader."})
def under_backup(stage: Stage) -> Expected:
    """Writers wait for a backup's global read lock, but the backup itself waits for a long query."""
    holder = sleeping(stage.server, SLOW_REPORT)
    waiting(stage.server, "FLUSH TABLES WITH READ LOCK", user="backup", state="table flush")
    waiting(stage.server, SELL)

    def finish() -> None:
        holder.close()
        stage.server.close_sessions()

    return Expected(sessions=[holder.id], words=["2 sessions"], holds=WAITED, mend=finish)
