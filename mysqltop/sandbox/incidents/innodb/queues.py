"""Slow commits, full queues, and MyRocks' write stalls."""

import random

from mysqltop.sandbox.incident import Expected, Stage, incident
from mysqltop.sandbox.incidents.innodb.tables import in_turn
from mysqltop.sandbox.install import VERSIONS
from mysqltop.sandbox.load import Load
from mysqltop.sandbox.replication import control
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.waiting import wait_for

_MARIADB_ONLY = {
    version: "MySQL's community builds do not have it" for version in VERSIONS if version != "mariadb"
}


def _pay(chance: random.Random) -> str:
    return f"UPDATE orders SET total = total + 1 WHERE id = {chance.randint(1, 1000)}"


def _pay_in_transactions(server: Server) -> Load:
    return server.load(lambda chance: ["BEGIN", _pay(chance), "COMMIT"], 4, 0.01)


@incident("commit-stall", slow_disk=True)
def commit_stall(stage: Stage) -> Expected:
    """Each fsync of the redo log takes most of a second."""
    server = stage.server
    _pay_in_transactions(server)
    stage.watch()
    server.disk.delay("s", "ib_logfile" if stage.version in ("5.7", "mariadb") else "ib_redo", 800)
    return Expected(words=["fsync of the redo log"], holds=2, mend=server.disk.release)


@incident(
    "commit-stall-on-binlog", "commit-stall", options={"log_bin": "binlog", "sync_binlog": 1}, slow_disk=True
)
def commit_stall_on_binlog(stage: Stage) -> Expected:
    """The binary log's disk is slow, and the redo log's is not."""
    server = stage.server
    server.load(_pay, 4, 0.01)
    stage.watch()
    server.disk.delay("s", "binlog.0", 800)
    return Expected(words=["fsync of the binary log"], holds=2, mend=server.disk.release)


def _semi_sync(version: str) -> Options:
    old = version in ("5.7", "mariadb")
    source, replica = ("master", "slave") if old else ("source", "replica")
    plugins = (
        {} if version == "mariadb" else {"plugin_load_add": f"semisync_{source}.so;semisync_{replica}.so"}
    )
    return {
        **plugins,
        f"loose_rpl_semi_sync_{replica}_enabled": "ON",
        f"loose_rpl_semi_sync_{source}_timeout": 600_000,
    }


@incident("commit-stall-on-semi-sync", "commit-stall", needs="replica", options=_semi_sync)
def commit_stall_on_semi_sync(stage: Stage) -> Expected:
    """A semi-synchronous replica freezes, and every commit waits for its answer."""
    source, replica = stage.server, stage.replica
    role = "master" if stage.version in ("5.7", "mariadb") else "source"
    source.sql(f"SET GLOBAL rpl_semi_sync_{role}_enabled = ON")
    for verb in ("STOP", "START"):
        control(replica, verb, "IO_THREAD")
    wait_for(lambda: source.status(f"Rpl_semi_sync_{role}_clients") > 0)
    source.load(_pay, 4, 0.05)
    stage.watch(source)
    replica.freeze()
    return Expected(words=["semi-synchronous replica"], holds=2, on=source, mend=replica.thaw)


@incident(
    "concurrency-queue", cannot={"mariadb": "it has no innodb_thread_concurrency; see thread-pool-full"}
)
def concurrency_queue(stage: Stage) -> Expected:
    """innodb_thread_concurrency is 2, and two slow reports take both places."""
    server = stage.server
    server.sql("SET GLOBAL innodb_thread_concurrency = 2")
    stage.watch()
    for _ in range(2):
        server.session("report").start("SELECT SLEEP(0.2) FROM orders")
    server.load("SELECT total FROM orders WHERE id = 7", 6, 0.1)
    return Expected(words=["6 statements queue", "innodb_thread_concurrency = 0"], holds=2)


@incident("thread-pool-full", "concurrency-queue", needs="nothing", cannot=_MARIADB_ONLY, prefer="mariadb")
def thread_pool_full(stage: Stage) -> Expected:
    """A thread pool of three threads is given ten slow statements. mysqltop comes in by the extra port."""
    port = stage.sandbox.port()
    pool: Options = {
        "thread_pool_size": 1,
        "thread_pool_max_threads": 3,
        "thread_pool_dedicated_listener": "ON",
    }
    server = stage.start(
        {"thread_handling": "pool-of-threads", "extra_port": port, "extra_max_connections": 9, **pool}
    )
    side_door = server.on_port(port)
    administrator = side_door.session("root")
    stage.watch(side_door)
    server.load("DO SLEEP(3)", 10, 0)
    return Expected(
        words=["thread pool is full", "thread_pool_max_threads"],
        holds=1,
        on=side_door,
        mend=lambda: administrator.run("SET GLOBAL thread_pool_max_threads = 500"),
    )


_TINY_MEMTABLES: Options = {
    "plugin_load_add": "ha_rocksdb",
    "rocksdb_delayed_write_rate": 1048576,
    "rocksdb_default_cf_options": "write_buffer_size=64k;max_write_buffer_number=2;"
    "level0_file_num_compaction_trigger=2;level0_slowdown_writes_trigger=2;level0_stop_writes_trigger=4",
}


@incident(
    "rocksdb-write-stall", options=_TINY_MEMTABLES, slow_disk=True, cannot=_MARIADB_ONLY, prefer="mariadb"
)
def rocksdb_write_stall(stage: Stage) -> Expected:
    """MyRocks with tiny memtables, on a disk that is slow to take its files."""
    server = stage.server
    server.sql("CREATE TABLE clicks (id INT PRIMARY KEY AUTO_INCREMENT, body CHAR(200)) ENGINE = ROCKSDB")
    stage.watch()
    server.disk.delay("s", ".sst", 200)
    load = server.load("INSERT INTO clicks (body) SELECT REPEAT(MD5(n), 6) FROM numbers", 2, 0.02)
    return Expected(
        words=["MyRocks", "rocksdb_max_background_jobs"],
        holds=lambda: server.status("Rocksdb_stall_micros") > 1_000_000,
        mend=in_turn(load.stop, server.disk.release),
    )
