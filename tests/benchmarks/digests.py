"""Real row work through many digests and prepared statements, with errors.

First an application's hundreds, against Dolphie; then what the baseline costs with thousands.
"""

import itertools
import statistics
import time

from mysqltop.sandbox.prepared import Prepared
from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP, TARGETS, commands, one_run, server_work
from tests.benchmarks.table import figure, spread, table
from tests.benchmarks.terminal import Terminal

SESSIONS = 20
THOUSANDS = (5000, 2000)
"""Digests and prepared statements, all of them in use."""
WARM_UP, SECONDS = 30, 10
MOST_SERVER_TIME = 30

ORDERS, CUSTOMERS, POOLED = 50_000, 2000, 30
_FILL = (
    "INSERT IGNORE customers SELECT a.n + 1000 * (b.n - 1), CONCAT('Customer ', a.n), NULL"
    f" FROM numbers a, numbers b WHERE b.n <= {CUSTOMERS // 1000}",
    f"INSERT IGNORE orders SELECT a.n + 1000 * (b.n - 1), 1 + (a.n * 7 + b.n * 131) % {CUSTOMERS},"
    " ELT(1 + a.n % 3, 'new', 'paid', 'sent'), a.n * b.n % 500, MD5(a.n * b.n)"
    f" FROM numbers a, numbers b WHERE b.n <= {ORDERS // 1000}",
    "INSERT order_lines (order_id, product_id) SELECT o.id, 1 + o.id * n % 100 FROM orders o, numbers"
    " WHERE n <= 2",
    "ANALYZE TABLE customers, orders, order_lines",
)
_COLUMNS = ("o.id", "o.state", "o.total", "o.note", "c.name", "c.email")
_JOINED = "FROM orders o JOIN customers c ON c.id = o.customer_id"
_READS = [
    shape.replace("*", ", ".join(columns))
    for count in range(1, len(_COLUMNS) + 1)
    for columns in itertools.combinations(_COLUMNS, count)
    for shape in (
        f"SELECT * {_JOINED} WHERE o.id = ?",
        f"SELECT * {_JOINED} WHERE c.id = ? ORDER BY o.id DESC LIMIT 10",
        f"SELECT * {_JOINED} WHERE c.id = ? AND o.state <> 'sent' ORDER BY o.total",
        f"SELECT *, SUM(l.quantity) {_JOINED} JOIN order_lines l ON l.order_id = o.id"
        " WHERE c.id = ? GROUP BY o.id, c.id",
        f"SELECT DISTINCT * {_JOINED} WHERE o.id >= ? AND o.total > 400 LIMIT 20",
    )
]
"""What an ORM makes of five queries: a digest for each choice of columns."""
_PREPARED = _READS[:: len(_READS) // 10][:10]


def _request(chance):
    """A page of a shop. A few statements are far commoner than the rest, and one page in five sells."""
    customer, order = chance.randint(1, CUSTOMERS), chance.randint(1, ORDERS)
    statements = [
        _READS[int(len(_READS) * chance.random() ** 3)].replace("?", str(customer)),
        Prepared(chance.choice(_PREPARED), (customer,)),
    ]
    if chance.random() < 0.2:
        statements += [
            "BEGIN",
            f"SELECT total FROM orders WHERE id = {order} FOR UPDATE",
            f"INSERT INTO order_lines (order_id, product_id) VALUES ({order}, {chance.randint(1, 100)})",
            f"UPDATE orders SET total = total + {chance.randint(1, 50)} WHERE id = {order}",
            "COMMIT",
        ]
    if chance.random() < 0.01:
        statements.append(f"INSERT INTO customers (id) VALUES ({customer})")  # A duplicate key.
    return statements


def _against_dolphie(sandbox, rounds):
    server = sandbox.start("8.4", workload.SERVER_OPTIONS | {"sync_binlog": 0})
    server.create_user(workload.USER, "ALL ON shop.*")
    tools = commands(server)
    for statement in _FILL:
        server.sql(statement)
    pool = [server.session(workload.USER) for _ in range(POOLED)]
    for statement in _READS:
        pool[0].run(statement.replace("?", "1"))
    # A worker's long poll: first data is a session on the screen, and the others are too quick to be sure of.
    server.load("DO SLEEP(5)", pause=0, user=workload.USER)
    load = server.load(_request, SESSIONS, 0.1, user=workload.USER)
    began, runs = time.monotonic(), {tool: [] for tool in tools}
    for _ in range(rounds):
        for tool, command in tools.items():
            runs[tool].append(one_run(sandbox, server, tool, command, SECONDS))
    assert set(load.errors) == {1062}, load.errors
    rate = load.totals.statements / (time.monotonic() - began)
    digests = server.value(
        "SELECT COUNT(*) FROM performance_schema.events_statements_summary_by_digest"
        " WHERE digest_text LIKE '%JOIN `customers`%' AND count_star > 1"
    )
    title = f"{digests} digests, {_prepared(server)} prepared, {rate:,.0f} statements a second"
    server.stop()
    table((title, "mysqltop", "Dolphie", "Ratio", "Target", ""), _comparison(runs))


def _comparison(runs):
    """With the targets of the part `peer` for as many connections."""
    for label, targets in TARGETS.items():
        ours, theirs = ([run[label] for run in runs[tool]] for tool in ("mysqltop", "dolphie"))
        ratio = statistics.median(theirs) / statistics.median(ours)
        verdict = ("", "", "")
        if targets:
            verdict = (f"{ratio:.2f}", f"{targets[0]:.3g}", "met" if ratio >= targets[0] else "MISSED")
        yield label, spread(ours), spread(theirs), *verdict


def _prepared(server):
    return server.value("SELECT COUNT(*) FROM performance_schema.prepared_statements_instances")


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


def _measure(sandbox, version, digests, prepared):
    server = sandbox.start(version, {"performance_schema": "ON", "innodb_flush_log_at_trx_commit": 2})
    server.create_user("mysqltop", "ALL ON *.*")
    with server.session() as session:
        for number in range(digests):
            session.run(_query(number, 1))
    command = [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", server.url_for("mysqltop")]
    with server.load(_traffic(digests, prepared), SESSIONS, 0.1), Terminal(sandbox, command) as terminal:
        time.sleep(WARM_UP)
        began, cpu, (served, _) = time.monotonic(), terminal.cpu, server_work(server, "mysqltop")
        time.sleep(SECONDS)
        elapsed = time.monotonic() - began
        served = (server_work(server, "mysqltop")[0] - served) / elapsed
        row = (
            f"{version}, {digests:,} and {_prepared(server):,}",
            figure(served),
            figure((terminal.cpu - cpu) * 1000 / elapsed),
            figure(terminal.process.memory_info().rss / 2**20),
            "met" if served <= MOST_SERVER_TIME else "MISSED",
        )
    server.stop()
    return row


def run(sandbox, options):
    _against_dolphie(sandbox, options.rounds)
    table(
        (
            "Digests and prepared statements",
            "Server time, ms a second",
            "Client CPU, ms a second",
            "Resident MB",
            f"Server time within {MOST_SERVER_TIME}",
        ),
        [_measure(sandbox, version, *THOUSANDS) for version in ("8.4", "5.7")],
    )
