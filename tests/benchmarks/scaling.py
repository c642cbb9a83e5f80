"""What ten times as much costs: our CPU for a tick with its screen, and our longest statement."""

import contextlib
import time

from mysqltop.sandbox import wait_for
from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP, WARM_UP
from tests.benchmarks.table import figure, table
from tests.benchmarks.terminal import Terminal

SECONDS = 8
BYSTANDERS_UPDATE = "UPDATE products SET stock = stock + 1 WHERE id = 2"
_LONGEST = (
    "SELECT MAX(max_timer_wait) FROM performance_schema.events_statements_summary_by_user_by_event_name"
    " WHERE user = %s"
)


@contextlib.contextmanager
def sessions(sandbox, server, count):
    with workload.workload(sandbox, server, count, count // 10):
        yield


@contextlib.contextmanager
def lock_waiters(sandbox, server, count):
    holder = server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'held' WHERE id = 7")
    for _ in range(count):
        server.session().start(
            "SET innodb_lock_wait_timeout = 600", "UPDATE orders SET note = '' WHERE id = 7"
        )
    wait_for(lambda: server.status("Innodb_row_lock_current_waits") >= count, 300)
    yield


@contextlib.contextmanager
def row_locks(sandbox, server, count):
    server.sql("CREATE TABLE big (id INT PRIMARY KEY AUTO_INCREMENT, n INT)")
    server.sql(f"INSERT big (n) SELECT a.n FROM numbers a, numbers b LIMIT {count}")
    holder = server.session()
    holder.run("BEGIN")
    holder.run("SELECT SUM(n) FROM big FOR UPDATE")
    server.load("UPDATE big SET n = 0 WHERE id = 7", sessions=3)
    yield


@contextlib.contextmanager
def digests(sandbox, server, count):
    server.load([f"SELECT id AS name{number} FROM orders WHERE id = 1" for number in range(count)], pause=2)
    yield


@contextlib.contextmanager
def channels(sandbox, server, count):
    for number in range(count):
        server.sql(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s FOR CHANNEL %s",
            [server.host, sandbox.port(), f"channel{number}"],
        )
    yield


@contextlib.contextmanager
def tables(sandbox, server, count):
    server.sql("SET sql_log_bin = 0")
    for number in range(count):
        server.sql(f"CREATE TABLE t{number} (id INT PRIMARY KEY) TABLESPACE innodb_system")
    yield


# What grows, its smaller size, and the key of the panel that shows it.
CASES = (
    (sessions, 1000, "1"),
    (lock_waiters, 100, "2"),
    (row_locks, 100_000, "2"),
    (digests, 500, "d"),
    (channels, 20, "7"),
    (tables, 2000, "1"),
)


def start_server(sandbox):
    quick = {"max_connections": 10_200, "sync_binlog": 0}
    return sandbox.start("8.4", workload.SERVER_OPTIONS | quick, replication=True)


def _cost(sandbox, stage, count, key):
    server = start_server(sandbox)
    url = server.create_user("mysqltop", "ALL ON *.*")
    server.create_user("bystander", "ALL ON shop.*")
    try:
        with (
            stage(sandbox, server, count),
            Terminal(sandbox, [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", url]) as terminal,
        ):
            server.load(BYSTANDERS_UPDATE, pause=0.01, user="bystander")
            terminal.seconds_until("qps")
            terminal.press(key)
            time.sleep(WARM_UP)
            before = terminal.cpu
            time.sleep(SECONDS)
            cpu = (terminal.cpu - before) * 1000 / SECONDS
            return cpu, *(float(server.value(_LONGEST, [user])) / 1e9 for user in ("mysqltop", "bystander"))
    finally:
        server.stop()


def run(sandbox, options):
    rows = []
    for stage, count, key in CASES:
        (small, *_), (large, *longest) = (_cost(sandbox, stage, size, key) for size in (count, count * 10))
        label = f"{count:,} and {count * 10:,} {stage.__name__.replace('_', ' ')}"
        rows.append((label, figure(small), figure(large), f"{large / small:.1f}", *map(figure, longest)))
    table(
        (
            "Scaling",
            "CPU ms a second",
            "With ten times",
            "Ratio",
            "Our longest statement, ms",
            "A bystander's, ms",
        ),
        rows,
    )
