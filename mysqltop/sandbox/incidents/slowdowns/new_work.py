"""New work, or more of the old, slows the rest."""

import itertools
import os
import random
from dataclasses import replace
from typing import Any

from mysqltop.sandbox import Expected, Load, Stage, slowdown, wait_for
from mysqltop.sandbox.incidents.slowdowns.traffic import (
    DAYS,
    ROWS,
    create_purchases,
    create_wide_table,
    expect,
    start_traffic,
)
from mysqltop.sandbox.install import find_dump_tool

ENOUGH_TO_FILL_CPUS = max(3, (os.cpu_count() or 1) + 1)


def _blame(load: Load, statement: str, *client: str) -> Expected:
    return expect(sessions=load.ids, statement=[statement], client=client, mend=load.stop)


def _send_new_statement(stage: Stage, sql: str) -> Load:
    server = stage.server
    create_purchases(server)
    server.create_user("analyst", "SELECT ON shop.*")
    start_traffic(server)
    stage.watch_baseline()
    return server.load(
        lambda chance: sql.format(chance.randint(10, 28)),
        ENOUGH_TO_FILL_CPUS,
        0,
        user="analyst",
        program="notebook",
    )


@slowdown("new-costly-statement", "load-spike", heavy=True, late=True)
def new_costly_statement(stage: Stage) -> Expected:
    """A new account's reports scan a large table over and over, and fill the CPUs."""
    load = _send_new_statement(stage, "SELECT SUM(total) FROM purchases WHERE DATE(created) = '2024-03-{}'")
    return _blame(load, "FROM purchases WHERE DATE(created)", "analyst", "notebook")


@slowdown("new-statement-never-ending", "load-spike", heavy=True)
def new_statement_never_ending(stage: Stage) -> Expected:
    """New statements fill the CPUs, and none of them has ended and been counted."""
    load = _send_new_statement(
        stage, "SELECT COUNT(*) FROM purchases a JOIN purchases b ON a.total + b.total < {}"
    )
    return _blame(load, "FROM purchases a JOIN purchases b", "analyst", "notebook")


@slowdown("statement-flood", "load-spike", heavy=True)
def statement_flood(stage: Stage) -> Expected:
    """A program loses its cache, and sends a well-indexed statement a hundred times as often."""
    server = stage.server
    create_purchases(server)
    server.create_user("search", "SELECT ON shop.*")
    start_traffic(server)

    def page(chance: random.Random) -> str:
        first = chance.randint(1, ROWS - 8000)
        return f"SELECT MAX(total) FROM purchases WHERE id BETWEEN {first} AND {first + 8000}"

    clients = 2 * ENOUGH_TO_FILL_CPUS
    load = server.load(page, clients, 0.6, user="search", program="recommender")
    stage.watch_baseline()
    load.pause = 0
    expected = _blame(load, "FROM purchases WHERE id BETWEEN", "search", "recommender")
    return replace(expected, mend=lambda: setattr(load, "pause", 0.6))


@slowdown("bulk-delete", "load-spike", heavy=True)
def bulk_delete(stage: Stage) -> Expected:
    """A job deletes old rows a day at a time. Each chunk scans, and locks, the table that others update."""
    server = stage.server
    create_purchases(server)
    server.create_user("retention", "SELECT, DELETE ON shop.*")
    start_traffic(server)
    refund = "UPDATE purchases SET total = total - 1 WHERE id = {}"
    server.load(lambda chance: refund.format(chance.randint(ROWS // 2, ROWS)), 16, 0.1, program="storefront")
    stage.watch_baseline()
    days = itertools.cycle(range(DAYS // 2))
    chunk = "DELETE FROM purchases WHERE created < '2024-01-01' + INTERVAL {} DAY LIMIT 1000"
    job = server.load(lambda _: chunk.format(next(days)), 1, 0.005, user="retention", program="purge-old")
    return replace(_blame(job, "DELETE FROM purchases"), words=["purchases"])


_PROFILES = 7000
_TIGHT_POOL: dict[str, Any] = {
    "options": {
        "innodb_buffer_pool_size": "16M",
        "innodb_lru_scan_depth": 100,
        "innodb_old_blocks_time": 0,
    },
    "slow_disk": True,
    "heavy": True,
}


def _watch_working_set(stage: Stage) -> None:
    """Read a table that just fits the buffer pool, from a disk that is slow only at random reads."""
    server = stage.server
    create_wide_table(server, "archive", 30_000)
    create_wide_table(server, "profiles", _PROFILES)
    for _ in range(2):
        server.sql("SELECT SUM(hits) FROM profiles")
    server.disk.delay("r", "profiles.ibd", 8)
    start_traffic(server)

    def friends(chance: random.Random) -> str:
        return f"SELECT SUM(hits) FROM profiles WHERE id IN {tuple(chance.sample(range(_PROFILES), 6))}"

    server.load(friends, 4, 0.12, program="storefront")
    stage.watch_baseline()


@slowdown("scan-evicts-working-set", "load-spike", **_TIGHT_POOL)
def scan_evicts_working_set(stage: Stage) -> Expected:
    """A scan pushes the working set out of a small buffer pool, and the others now read from disk."""
    _watch_working_set(stage)
    scan = "SELECT COUNT(*) FROM archive WHERE body LIKE '%refund%'"
    return _blame(stage.server.load(scan, 1, 0, user="report", program="notebook"), "FROM archive")


@slowdown("dump-slows-the-rest", "load-spike", **_TIGHT_POOL)
def dump_slows_the_rest(stage: Stage) -> Expected:
    """mysqldump reads large tables through a small buffer pool, and the others now read from disk."""
    server = stage.server
    _watch_working_set(stage)
    login = f"--defaults-file={server.client_file('backup')}"
    # One table, many times over, stands for a large schema.
    dump = stage.sandbox.spawn([find_dump_tool(), login, "--single-transaction", "shop", *["archive"] * 1000])

    def dumping() -> list[int]:
        return [row["id"] for row in server.records("SHOW PROCESSLIST") if row["user"] == "backup"]

    sessions = wait_for(dumping, what="the dump to connect")
    return expect(sessions=sessions, statement=["FROM archive"], client=["backup", "dump"], mend=dump.kill)


@slowdown("restore-slows-the-rest", "load-spike", **_TIGHT_POOL)
def restore_slows_the_rest(stage: Stage) -> Expected:
    """A dump is loaded through a small buffer pool, and the others now read from disk."""
    _watch_working_set(stage)
    rounds, rows = itertools.count(), ", ".join([f"(NULL, '{'x' * 1000}')"] * 500)

    def next_lines(_: random.Random) -> list[str]:
        new_table = [
            "SET sql_log_bin = 0",
            "DROP TABLE IF EXISTS restored",
            "CREATE TABLE restored (id INT PRIMARY KEY AUTO_INCREMENT, body VARCHAR(1000))",
        ]
        return [*(() if next(rounds) % 500 else new_table), f"INSERT INTO restored VALUES {rows}"]

    job = stage.server.load(next_lines, 1, 0.02, user="backup", program="mysql", seconds=180)
    return _blame(job, "INSERT INTO restored")
