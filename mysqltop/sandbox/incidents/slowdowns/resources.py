"""The cause is beneath all statements: the CPUs, the disk or the network."""

import contextlib
import os
import random

import psutil

from mysqltop.sandbox import VERSIONS, Expected, Load, Options, Server, Stage, slowdown
from mysqltop.sandbox.incidents.slowdowns.traffic import create_wide_table, expect, start_traffic
from mysqltop.sandbox.neighbours import take_cpus, take_disk

_DURABLE: Options = {"innodb_flush_log_at_trx_commit": 1}


def _take_payments(server: Server) -> Load:
    pay = "UPDATE products SET stock = stock - 1 WHERE id = {}"
    return server.load(lambda chance: pay.format(chance.randint(1, 100)), 6, 0.1, program="checkout")


def _lower_priority(server: Server, steps: int) -> None:
    for thread in psutil.Process(server.pid).threads():
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread.id, os.getpriority(os.PRIO_PROCESS, thread.id) + steps)


def starve_of_cpu(stage: Stage, program: str) -> Expected:
    """Start processes that take the CPUs from the server, but not from its clients or from mysqltop."""
    _lower_priority(stage.server, 7)
    stop = take_cpus(stage.sandbox, program, 5 * (os.cpu_count() or 1))
    return expect(client=[program], mend=stop)


@slowdown("cpu-taken", "cpu-starved", alone=True)
def cpu_taken(stage: Stage) -> Expected:
    """A video encoder on the same host takes the CPUs."""
    server = stage.server
    start_traffic(server)
    basket = "SELECT SUM(quantity) FROM order_lines WHERE id > {}"
    server.load(lambda chance: basket.format(chance.randint(1, 100)), 4, 0.1, program="storefront")
    stage.watch_baseline()
    return starve_of_cpu(stage, "transcode")


@slowdown("disk-taken", "disk-saturated", alone=True, options=_DURABLE)
def disk_taken(stage: Stage) -> Expected:
    """Another program writes to the server's disk as fast as it can, and commits queue behind it."""
    start_traffic(stage.server)
    _take_payments(stage.server)
    stage.watch_baseline()
    return expect(mend=take_disk(stage.sandbox, "archiver", 6))


@slowdown("tiny-commits-slow-fsync", "commit-stall", options=_DURABLE, slow_disk=True)
def tiny_commits_slow_fsync(stage: Stage) -> Expected:
    """An application commits every row, and an fsync goes from under a millisecond to 30."""
    server = stage.server
    start_traffic(server)
    _take_payments(server)
    stage.watch_baseline()
    server.disk.delay("s", "/data/", 30)
    return expect(words=["fsync"], mend=server.disk.release)


@slowdown("read-hangs", "disk-saturated", slow_disk=True, options={"innodb_buffer_pool_size": "8M"})
def read_hangs(stage: Stage) -> Expected:
    """Reads of one data file never return. Each session waits for another page, so none waits for a latch."""
    server = stage.server
    create_wide_table(server, "archive", 30_000)
    start_traffic(server)
    lookup = "SELECT hits FROM archive WHERE id = {}"
    server.load(lambda chance: lookup.format(chance.randint(1, 30_000)), 2, 0.1, program="storefront")
    stage.watch_baseline()
    server.disk.block("r", "archive.ibd")
    return expect(
        sessions=server.loads[-1].ids,
        words=["archive"],
        or_finding=["semaphore-wait"],
        mend=server.disk.release,
    )


@slowdown(
    "slow-tmpdir",
    "temp-table-spill",
    slow_disk=True,
    prefer="mariadb",
    options={"performance_schema": "OFF"},
    cannot={
        version: "It keeps these temporary tables out of tmpdir."
        for version in VERSIONS
        if version != "mariadb"
    },
)
def slow_tmpdir(stage: Stage) -> Expected:
    """tmpdir's disk becomes slow. Temporary tables with a TEXT column go there, mysqltop's too."""
    server = stage.server
    server.sql("CREATE TABLE tickets (id INT PRIMARY KEY, subject TEXT)")
    server.sql("INSERT INTO tickets SELECT n, CONCAT('Subject ', n % 20) FROM numbers WHERE n <= 100")
    start_traffic(server)
    server.load("SELECT subject, COUNT(*) FROM tickets GROUP BY subject", 2, 0.2, program="helpdesk")
    stage.watch_baseline()
    server.disk.delay("w", f"{server.directory.name}/tmp/", 300)
    return expect(words=["tmpdir"], or_finding=["disk-saturated"], mend=server.disk.release)


@slowdown("slow-link", "network-slow")
def slow_link(stage: Stage) -> Expected:
    """The network between the server and everybody else adds 300 ms to each round trip."""
    relay = stage.sandbox.relay(stage.server)
    from_afar = stage.server.on_port(relay.port)
    start_traffic(from_afar)
    stage.watch_baseline(from_afar)
    relay.delay = 0.3
    return expect(on=from_afar, mend=lambda: setattr(relay, "delay", 0))


@slowdown("slow-client", "network-slow")
def slow_client(stage: Stage) -> Expected:
    """An export reads a large result slowly, and holds locks on the rows that others update meanwhile."""
    server = stage.server
    create_wide_table(server, "profiles", 30_000)
    server.create_user("export", "SELECT, LOCK TABLES ON shop.*")
    start_traffic(server)

    def visit(chance: random.Random) -> str:
        return f"UPDATE profiles SET hits = hits + 1 WHERE id = {chance.randint(1, 2000)}"

    server.load(visit, 3, 0.1, program="storefront")
    stage.watch_baseline()
    export = server.session("export", program_name="csv-export")
    export.start_slow_read("SELECT * FROM profiles LOCK IN SHARE MODE", bytes_per_second=100_000)
    return expect(sessions=[export.id], client=["export"], mend=export.close)


@slowdown(
    "unexplained",
    "slowdown",
    slow_disk=True,
    options={"general_log": "ON", "general_log_file": "general.log"},
)
def unexplained(stage: Stage) -> Expected:
    """Every statement is slower, because the general log, which nobody remembers, is on a failing disk."""
    server = stage.server
    start_traffic(server)
    server.load("SELECT name FROM products WHERE id = 7", 3, 0.1, program="storefront")
    stage.watch_baseline()
    server.disk.delay("w", "general.log", 8)
    return expect(mend=server.disk.release)
