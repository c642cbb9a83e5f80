"""Checkpoints, the page cleaner and semaphore waits, mostly over a slow disk."""

import random
from typing import Any

from mysqltop.sandbox.incident import RELAXED_COMMITS, Expected, Stage, healthy, incident
from mysqltop.sandbox.incidents.innodb.tables import (
    create_table,
    in_turn,
    innodb_status,
    redo_of,
)
from mysqltop.sandbox.load import Load
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.waiting import wait_for

_NOT_REPORTED = {"mariadb": "MariaDB 10.6 and later do not report semaphore waits"}
_SMALL_POOL: Options = {**RELAXED_COMMITS, "innodb_buffer_pool_size": "16M", "innodb_lru_scan_depth": 100}


def small_log(version: str) -> Options:
    return {**RELAXED_COMMITS, **redo_of(version, 8)}


def rewrite_rows(server: Server) -> Load:
    def rewrite(chance: random.Random) -> str:
        first, letter = chance.randrange(20) * 1000, chance.choice("abcdefgh")
        return f"UPDATE pages SET body = REPEAT('{letter}', 200) WHERE id > {first} AND id <= {first + 900}"

    create_table(server, "pages", 20)
    return server.load(rewrite, 4, 0.02)


@incident("checkpoint-stall", options=small_log, heavy=True)
def checkpoint_stall(stage: Stage) -> Expected:
    """An 8M redo log under heavy writes."""
    server = stage.server
    stage.watch()
    load = rewrite_rows(server)
    return Expected(
        words=["makes writers wait at", "an hour", "enlarge the redo log", "innodb_io_capacity_max"],
        holds=lambda: load.rounds > 60,
        # 5.7 takes a new size only with a restart.
        mend=load.stop if stage.version == "5.7" else None,
    )


def _log_is_full(server: Server) -> bool:
    if server.version in ("5.7", "mariadb"):
        return True  # They sync data files only for a checkpoint.
    lsn, checkpoint = (server.status(f"Innodb_redo_log_{name}_lsn") for name in ("current", "checkpoint"))
    return lsn - checkpoint > 0.73 * server.status("Innodb_redo_log_capacity_resized")


@incident("checkpoint-stall-total", "checkpoint-stall", options=small_log, slow_disk=True)
def checkpoint_stall_total(stage: Stage) -> Expected:
    """The data file's fsync hangs, the log fills, and every counter of waits stands still."""
    server = stage.server
    load = rewrite_rows(server)

    def writers_are_stuck() -> bool:
        sessions = server.records("SHOW PROCESSLIST")
        return any(row["time"] >= 2 and row["id"] in load.ids and row["info"] for row in sessions)

    def stall() -> bool:
        server.disk.block("s", "pages.ibd")
        wait_for(writers_are_stuck)
        if _log_is_full(server):
            return True
        # They met a page that was being written before they met the end of the log: try again.
        rounds = load.rounds
        server.disk.release()
        wait_for(lambda: load.rounds > rounds + 5)
        return False

    wait_for(stall, 120, "a full redo log")
    return Expected(
        words=["redo log", "fsync"],
        holds=2,
        mend=in_turn(server.disk.release, load.stop),
    )


@incident(
    "page-cleaner-behind",
    options={**RELAXED_COMMITS, "innodb_max_dirty_pages_pct": 10, "innodb_max_dirty_pages_pct_lwm": 0},
    slow_disk=True,
)
def page_cleaner_behind(stage: Stage) -> Expected:
    """Updates all over a large table, on a disk that takes 80 ms for a write."""
    server = stage.server
    create_table(server, "pages", 200)
    stage.watch()
    server.disk.delay("w", "pages.ibd", 80)

    def scattered(chance: random.Random) -> str:
        return f"UPDATE pages SET hits = hits + 1 WHERE id IN {tuple(chance.sample(range(200_000), 30))}"

    load = server.load(scattered, 4, 0.02)
    wait_for(lambda: server.status("Innodb_buffer_pool_pages_dirty") > 1000)
    return Expected(
        words=["flushed", "requested", "pass", "innodb_io_capacity_max"],
        holds=4,
        mend=in_turn(server.disk.release, load.stop),
    )


def _update_at_random(server: Server) -> Load:
    create_table(server, "pages", 131)
    return server.load(
        lambda chance: f"UPDATE pages SET hits = hits + 1 WHERE id = {chance.randrange(131_000)}", 16, 0.005
    )


@incident("free-page-starvation", options=_SMALL_POOL, slow_disk=True)
def free_page_starvation(stage: Stage) -> Expected:
    """A 16M buffer pool, a table twice that size, and slow writes."""
    server = stage.server
    load = _update_at_random(server)
    server.disk.delay("w", "pages.ibd", 20)
    stage.watch()
    before = server.status("Innodb_buffer_pool_wait_free")
    return Expected(
        words=["free-page waits", "innodb_buffer_pool_size", "innodb_lru_scan_depth"],
        holds=lambda: server.status("Innodb_buffer_pool_wait_free") > before + 20,
        mend=in_turn(server.disk.release, load.stop),
    )


@incident("free-page-starvation-total", "free-page-starvation", options=_SMALL_POOL, slow_disk=True)
def free_page_starvation_total(stage: Stage) -> Expected:
    """No write finishes, so no page comes free, and the counter of waits stands still."""
    server = stage.server
    _update_at_random(server)
    stage.watch()
    server.disk.delay("w", "pages.ibd", 20)
    wait_for(lambda: server.status("Innodb_buffer_pool_pages_dirty") > 850, what="a pool of dirty pages")
    server.disk.block("w", "pages.ibd")
    for first in range(0, 120_000, 15_000):
        server.session("report").start(f"SELECT SUM(hits) FROM pages WHERE id > {first}")
    return Expected(words=["none is free"], holds=4, mend=server.disk.release)


@healthy("small-pool-fast-disk", options={"innodb_buffer_pool_size": "16M"}, heavy=True)
def small_pool_fast_disk(stage: Stage) -> None:
    """The data is larger than the pool, as it is on most servers, and the disk keeps up."""
    _update_at_random(stage.server)


def _waited(server: Server, seconds: float) -> bool:
    waits = (line.split() for line in innodb_status(server).splitlines() if line.startswith("--Thread"))
    return any(float(words[-4]) >= seconds for words in waits)


_LATCH: dict[str, Any] = {"slow_disk": True, "cannot": _NOT_REPORTED, "quick": {"seconds": 2}}


@incident("semaphore-wait", options={"innodb_max_dirty_pages_pct": 0}, **_LATCH)
def semaphore_wait(stage: Stage) -> Expected:
    """The page cleaner's write of one page never returns, and sessions want to change that page."""
    server = stage.server
    create_table(server, "pages", 1)
    wait_for(lambda: server.status("Innodb_buffer_pool_pages_dirty") == 0, 120, "a clean pool")
    stage.watch()
    server.disk.block("w", "pages.ibd")
    server.sql("UPDATE pages SET hits = 1 WHERE id = 1")
    wait_for(lambda: server.status("Innodb_data_pending_writes") > 0, what="the write to begin")
    for row in (2, 3, 4):
        server.load(f"UPDATE pages SET hits = hits + 1 WHERE id = {row}", pause=0.2)
    return Expected(
        words=["a buffer pool page", "background thread", "writing the page to disk", "aborts", "iostat"],
        holds=lambda: _waited(server, 2 if stage.quick else 10),
        mend=server.disk.release,
    )


@incident(
    "semaphore-wait-on-a-read",
    "semaphore-wait",
    options={"innodb_buffer_pool_load_at_startup": "OFF"},
    **_LATCH,
)
def semaphore_wait_on_a_read(stage: Stage) -> Expected:
    """One session's read of a page never returns, and two more want that page."""
    server = stage.server
    create_table(server, "pages", 5)
    server.restart()
    server.sql("SELECT hits FROM pages WHERE id = 1")
    stage.watch()
    server.disk.block("r", "pages.ibd")
    reader = server.session("batch")
    reader.start("UPDATE pages SET hits = 1 WHERE id = 4000")
    wait_for(lambda: server.status("Innodb_data_pending_reads") > 0, what="the read to begin")
    for row in (4001, 4002):
        server.session().start(f"UPDATE pages SET hits = 1 WHERE id = {row}")
    return Expected(
        sessions=[reader.id],
        words=["reading the page from disk"],
        holds=lambda: _waited(server, 2 if stage.quick else 10),
        mend=server.disk.release,
    )
