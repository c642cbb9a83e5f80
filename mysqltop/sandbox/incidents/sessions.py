"""Trouble with connections, and with one long statement."""

from mysqltop.sandbox import Expected, Stage, healthy, incident, wait_for

_LIMIT = 60


@incident("connections-exhausted")
def connections_exhausted(stage: Stage) -> Expected:
    """An application leaks connections until nearly all of max_connections is in use."""
    server = stage.server
    server.sql(f"SET GLOBAL max_connections = {_LIMIT}")
    stage.watch()
    server.session("report")
    leaked = [server.session("app") for _ in range(_LIMIT - 3 - server.status("Threads_connected"))]
    return Expected(words=["app@", f"{len(leaked)} of them idle", "MAX_USER_CONNECTIONS"])


@incident("connection-storm")
def connection_storm(stage: Stage) -> Expected:
    """A client opens a new connection for every query."""
    server = stage.server
    server.load("SELECT 1", user="report", pause=0.2)
    query = "SELECT name FROM customers WHERE id = 7"
    load = server.load(query, sessions=4, pause=0.01, user="batch", reconnect=True)
    return Expected(words=["batch@", "pool"], holds=1, mend=load.stop)


@incident("runaway-query", quick={"seconds": 5, "warning_seconds": 6}, heavy=True)
def runaway_query(stage: Stage) -> Expected:
    """A report has lost its join condition, and compares every row with every other."""
    stage.server.session("batch").start("SELECT SLEEP(3600)")
    report = stage.server.session("report")
    report.start(
        "SELECT COUNT(*) FROM orders a, orders b, order_lines c, order_lines d "
        "WHERE a.total + b.total + c.quantity < d.quantity"
    )
    wait_for(lambda: stage.server.state_of(report), what="the report to start")
    return Expected(sessions=[report.id], words=["no index", "examine"], holds=6 if stage.quick else 60)


@incident(
    "runaway-subquery", "runaway-query", quick={"seconds": 5, "warning_seconds": 7}, heavy=True, prefer="5.7"
)
def runaway_subquery(stage: Stage) -> Expected:
    """There is no join: a subquery scans a whole table again for each row, and so does one inside it."""
    report = stage.server.session("report")
    report.start(
        "SELECT COUNT(*) FROM orders a WHERE a.total > (SELECT COUNT(*) FROM order_lines b WHERE b.quantity "
        "> (SELECT COUNT(*) FROM order_lines c WHERE c.quantity + c.product_id > a.id * 5000 + b.id))"
    )
    wait_for(lambda: stage.server.state_of(report), what="the report to start")
    counted = "M rows or more" if stage.version == "mariadb" else "has examined about"
    return Expected(sessions=[report.id], words=["no index", counted], holds=7 if stage.quick else 60)


@healthy("connection-pool-fills", observe=4)
def pool_fills(stage: Stage) -> None:
    """A pool opens all its connections at once, and keeps them."""
    stage.watch()
    for _ in range(80):
        stage.server.session("app").run("SELECT 1")
