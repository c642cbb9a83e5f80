"""Deadlocks, blocked purge and large rollbacks."""

import contextlib
import time
from typing import Any

import pymysql

from mysqltop.sandbox.incident import RELAXED_COMMITS, Expected, Stage, incident
from mysqltop.sandbox.incidents.innodb.tables import create_table, in_turn
from mysqltop.sandbox.server import Server
from mysqltop.sandbox.session import Session

_PAY = "UPDATE orders SET state = 'paid' WHERE id = 7"
_RESERVE = "UPDATE products SET stock = stock - 1 WHERE id = 3"
_QUICK_PURGE = {"history": 2000, "seconds": 4}
_PURGE: dict[str, Any] = {"options": RELAXED_COMMITS, "quick": _QUICK_PURGE, "heavy": True}


def deadlock_once(server: Server) -> None:
    first, second = server.session(), server.session("batch")
    for session, statement in ((first, _PAY), (second, _RESERVE)):
        session.run("BEGIN")
        session.run(statement)
    for outcome in (first.start(_RESERVE, "COMMIT"), second.start(_PAY, "COMMIT")):
        with contextlib.suppress(pymysql.OperationalError):
            outcome.result()


@incident("deadlock", needs="private")
def deadlock(stage: Stage) -> Expected:
    """Two parts of an application keep locking an order and a product in opposite orders."""
    pause = "DO SLEEP(0.15)"
    loads = [
        stage.server.load(["BEGIN", _PAY, pause, _RESERVE, "COMMIT"], 2, 0.02),
        stage.server.load(["BEGIN", _RESERVE, pause, _PAY, "COMMIT"], 2, 0.02, user="batch"),
    ]
    stage.watch()
    before = sum(load.errors.total() for load in loads)
    return Expected(
        words=["UPDATE orders", "UPDATE products", "victim", "row lock on shop.", "same order"],
        holds=lambda: sum(load.errors.total() for load in loads) >= before + 4,
        mend=in_turn(*(load.stop for load in loads)),
    )


@incident("single-deadlock", "deadlock", severity="info", needs="private", quick={"seconds": 10})
def single_deadlock(stage: Stage) -> Expected:
    """One deadlock, which is worth a note for a minute and no more."""
    stage.watch()
    deadlock_once(stage.server)
    return Expected(words=[_PAY, _RESERVE, "victim"], mend=lambda: None, clears_within=70)


def _grow_history(stage: Stage, opened: float) -> float:
    """Commit small updates, quickly until the history is long enough and slowly from then on.

    It returns the seconds until the snapshot `opened` is old enough too.
    """
    server = stage.server
    length, seconds = _QUICK_PURGE.values() if stage.quick else (100_000, 60)
    server.sql("CREATE TABLE visits (id INT PRIMARY KEY, hits INT)")
    server.sql("INSERT INTO visits SELECT n, 0 FROM numbers")
    server.sql(
        "CREATE PROCEDURE visit(times INT) WHILE times > 0 DO "
        "UPDATE visits SET hits = hits + 1 WHERE id = 1 + times % 1000; SET times = times - 1; END WHILE"
    )
    writer = server.session("root")
    writer.run("SET sql_log_bin = 0")
    for _ in range(int(length) // 1000 + 1):
        writer.run("CALL visit(1000)")
    server.load("CALL visit(20)", pause=0.2)
    return max(opened + seconds + 1 - time.monotonic(), 0)


def _open_snapshot(session: Session) -> float:
    session.run("BEGIN")
    session.run("SELECT SUM(total) FROM orders")
    return time.monotonic()


@incident("purge-blocked", **_PURGE)
def purge_blocked(stage: Stage) -> Expected:
    """A report reads once and forgets to commit, while the application goes on writing."""
    report = stage.server.session("report")
    holds = _grow_history(stage, _open_snapshot(report))
    return Expected(sessions=[report.id], words=["read view", f"KILL {report.id}"], holds=holds)


@incident("purge-blocked-among-innocents", "purge-blocked", **_PURGE)
def purge_blocked_among_innocents(stage: Stage) -> Expected:
    """Two transactions are older than the guilty one: one is READ COMMITTED, and one has only written."""
    committed, writer, report = (stage.server.session(user) for user in ("app", "batch", "report"))
    committed.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    _open_snapshot(committed)
    writer.run("BEGIN")
    writer.run(_PAY)
    time.sleep(2.2)  # Ages are in whole seconds.
    holds = _grow_history(stage, _open_snapshot(report))
    # A snapshot taken only now does not make the oldest transaction the culprit.
    writer.run("SELECT COUNT(*) FROM customers")
    return Expected(sessions=[report.id], holds=holds, mend=in_turn(report.close, writer.close))


@incident("purge-blocked-by-backup", "purge-blocked", **_PURGE)
def purge_blocked_by_backup(stage: Stage) -> Expected:
    """A consistent dump crawls through a table while the history grows."""
    dump = stage.server.session("report")
    dump.run("START TRANSACTION /*!40100 WITH CONSISTENT SNAPSHOT */")
    opened = time.monotonic()
    dump.start("SELECT /*!40001 SQL_NO_CACHE */ *, SLEEP(1) FROM `orders`")
    holds = _grow_history(stage, opened)
    return Expected(sessions=[dump.id], words=["a backup", "let the backup finish"], holds=holds)


def _kill_a_large_transaction(stage: Stage) -> Session:
    server = stage.server
    create_table(server, "events", 250, width=20)
    batch = server.session("batch")
    batch.run("BEGIN")
    batch.run("UPDATE events SET hits = hits + 1")
    stage.watch()
    # Each page that it must read back is slow to come, so the rollback lasts long enough to watch.
    server.disk.delay("r", "events.ibd", 60)
    server.sql(f"KILL {batch.id}")
    return batch


_ROLLBACK: dict[str, Any] = {
    "options": {**RELAXED_COMMITS, "innodb_buffer_pool_size": "8M", "innodb_read_ahead_threshold": 0},
    "slow_disk": True,
    "heavy": True,
}


@incident("large-rollback", **_ROLLBACK)
def large_rollback(stage: Stage) -> Expected:
    """Somebody kills a batch job that has changed a quarter of a million rows."""
    batch = _kill_a_large_transaction(stage)
    return Expected(
        sessions=[batch.id],
        words=["% done", "about", "do not restart"],
        holds=2,
        mend=stage.server.disk.release,
        clears_within=90,
    )


@incident("large-rollback-with-waiters", "large-rollback", **_ROLLBACK)
def large_rollback_with_waiters(stage: Stage) -> Expected:
    """Sessions queue behind a rollback, which no KILL can help."""
    batch = _kill_a_large_transaction(stage)
    for _ in range(2):
        stage.server.session().start("UPDATE events SET hits = 0 WHERE id = 1")
    return Expected(
        sessions=[batch.id],
        words=["waiting for its locks: 2 sessions"],
        holds=5,
        mend=stage.server.disk.release,
        clears_within=90,
    )
