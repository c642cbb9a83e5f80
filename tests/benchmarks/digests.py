"""What the baseline costs with real row work, thousands of digests and prepared statements, and errors."""

import time

from mysqltop.sandbox.prepared import Prepared
from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import figure, table
from tests.benchmarks.terminal import Terminal

SESSIONS = 20
SIZES = ((500, 200), (5000, 2000))
"""Digests and prepared statements, all of them in use."""
WARM_UP = 30


def _query(number, order):
    return f"SELECT SUM(total) AS sum_{number} FROM orders WHERE id BETWEEN {order} AND {order} + 50"


def _traffic(digests, prepared):
    def round_of(chance):
        order = chance.randint(1, 950)
        return [
            _query(chance.randrange(digests), order),
            Prepared(_query(f"p{chance.randrange(prepared // SESSIONS)}", "?"), (order, order)),
            f"UPDATE orders SET total = total + 1 WHERE id = {order}",
            # One in ten is a duplicate key, so that failures are read as well.
            f"INSERT INTO customers (id) VALUES (1){' ON DUPLICATE KEY UPDATE id = 1' * (order % 10 > 0)}",
        ]

    return round_of


def _measure(sandbox, version, digests, prepared, seconds):
    server = sandbox.start(version, {"performance_schema": "ON", "innodb_flush_log_at_trx_commit": 2})
    server.create_user("mysqltop", "ALL ON *.*")
    with server.session() as session:
        for number in range(digests):
            session.run(_query(number, 1))
    command = [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", server.url_for("mysqltop")]
    with server.load(_traffic(digests, prepared), SESSIONS, 0.1), Terminal(sandbox, command) as terminal:
        time.sleep(WARM_UP)
        began, cpu, (served, _) = time.monotonic(), terminal.cpu, server_work(server, "mysqltop")
        time.sleep(seconds)
        elapsed = time.monotonic() - began
        held = server.value("SELECT COUNT(*) FROM performance_schema.prepared_statements_instances")
        row = (
            f"{version}, {digests:,} and {held:,}",
            figure((server_work(server, "mysqltop")[0] - served) / elapsed),
            figure((terminal.cpu - cpu) * 1000 / elapsed),
            figure(terminal.process.memory_info().rss / 2**20),
        )
    server.stop()
    return row


def run(sandbox, options):
    cases = [("8.4", *SIZES[0]), ("8.4", *SIZES[1]), ("5.7", *SIZES[1])]
    table(
        (
            "Digests and prepared statements",
            "Server time, ms a second",
            "Client CPU, ms a second",
            "Resident MB",
        ),
        [_measure(sandbox, *case, options.seconds) for case in cases],
    )
