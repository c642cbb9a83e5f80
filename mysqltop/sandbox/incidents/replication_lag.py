"""A replica that falls behind, for each of the usual causes."""

import time
from collections.abc import Callable

import psutil

from mysqltop.sandbox import Expected, Server, Stage, incident
from mysqltop.sandbox.incidents.replication import NEW_ORDER, parallel_workers, unlogged
from mysqltop.sandbox.replication import catch_up

_QUICK = {"seconds": 3}


def _limit(stage: Stage) -> float:
    return _QUICK["seconds"] if stage.quick else 10


def _fall_behind(stage: Stage, write: Callable[[int], object], size: int, *words: str) -> Expected:
    """Write one transaction that keeps the replica busy for long enough, whatever this machine's speed.

    It is sized by processor time, which a busy machine does not inflate.
    """
    process = psutil.Process(stage.replica.pid)
    while True:
        catch_up(stage.replica, stage.server)
        before = sum(process.cpu_times()[:2])
        write(size)
        catch_up(stage.replica, stage.server)
        if (cost := sum(process.cpu_times()[:2]) - before) > 0.3:
            break
        size *= 3
    stage.watch(stage.replica)
    write(int(size * (1.2 * _limit(stage) + 2.5) / cost))
    return Expected(words=words, holds=_limit(stage), mend=lambda: catch_up(stage.replica, stage.server, 240))


@incident("replication-lag", needs="replica", replica_options=parallel_workers, quick=_QUICK, prefer="5.7")
def blocked_worker(stage: Stage) -> Expected:
    """A report on the replica holds a row that a worker must change."""
    stage.watch(stage.replica)
    report = stage.replica.session("report")
    report.run("BEGIN")
    report.run("SELECT * FROM orders WHERE id = 7 FOR UPDATE")
    # After a pause, MySQL 5.7 reports a lag of 0 for as long as the worker waits.
    time.sleep(2)
    stage.server.sql("UPDATE orders SET state = 'paid' WHERE id = 7")
    stage.server.load(NEW_ORDER, pause=0.5)
    return Expected(sessions=[report.id], words=["blocked", "shop.orders"], holds=_limit(stage))


@incident("replica-backup-lock", finding="replication-lag", needs="replica", quick=_QUICK)
def backup_on_replica(stage: Stage) -> Expected:
    """A backup holds FLUSH TABLES WITH READ LOCK on the replica, where only the applier writes."""
    stage.watch(stage.replica, stage.server)
    backup = stage.replica.session("backup")
    backup.run("FLUSH TABLES WITH READ LOCK")
    stage.server.load(NEW_ORDER, pause=0.5)
    # Where the server does not record the lock, its holder is a guess, and no kill is offered.
    mend = backup.close if stage.version in ("5.7", "mariadb") else None
    return Expected(sessions=[backup.id], words=["blocked"], holds=_limit(stage), mend=mend)


@incident(
    "replica-without-primary-key",
    finding="replication-lag",
    needs="replica",
    # MySQL 8 scans once for each event, so with small events a small table will do.
    options={"binlog_row_event_max_size": 256},
    quick=_QUICK,
    heavy=True,
    prefer="mariadb",
)
def no_primary_key(stage: Stage) -> Expected:
    """An update of a table without a primary key makes the replica scan it again and again."""
    source = stage.server
    source.sql("CREATE TABLE clicks (visitor INT, seen INT NOT NULL DEFAULT 0, page CHAR(120))")
    source.sql(
        "INSERT INTO clicks SELECT (a.n - 1) * 1000 + b.n, 0, REPEAT('x', 120) FROM numbers a, numbers b"
        " WHERE a.n <= 50 ORDER BY 1"
    )

    def update(rows: int) -> None:
        source.sql(f"UPDATE clicks SET seen = seen + 1 WHERE visitor > 50000 - {rows}")

    return _fall_behind(stage, update, 20, "shop.clicks", "no primary key")


def _add_reporting_columns(replica: Server) -> None:
    """Each row then costs the replica far more than the source, as a reporting replica's extras do."""
    unlogged(replica, "ALTER TABLE events ADD checksum CHAR(128) AS (SHA2(REPEAT(kind, 4000), 512)) STORED")


@incident("replica-huge-transaction", finding="replication-lag", needs="replica", quick=_QUICK, heavy=True)
def huge_transaction(stage: Stage) -> Expected:
    """A batch job commits one huge transaction, and the replica takes long to apply it."""
    source = stage.server
    source.sql("CREATE TABLE events (id INT PRIMARY KEY AUTO_INCREMENT, kind INT)")
    catch_up(stage.replica, source)
    _add_reporting_columns(stage.replica)

    def insert(thousands: int) -> None:
        source.sql(f"INSERT INTO events (kind) SELECT b.n FROM numbers a, numbers b WHERE a.n <= {thousands}")

    return _fall_behind(stage, insert, 5, "huge transaction", "rows")
