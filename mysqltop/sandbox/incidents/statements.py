"""Statements that cost too much."""

from mysqltop.sandbox import Expected, Server, Stage, incident


def _create_events(server: Server) -> None:
    server.sql("CREATE TABLE events (id INT PRIMARY KEY AUTO_INCREMENT, order_id INT, detail VARCHAR(200))")
    server.sql(
        "INSERT INTO events (order_id, detail) SELECT a.n * 50 + b.n, REPEAT(CONCAT(a.n, '-', b.n, ' '), 15) "
        "FROM numbers a, numbers b WHERE b.n <= 50"
    )


@incident("load-spike", heavy=True)
def load_spike(stage: Stage) -> Expected:
    """A release brings a lookup with no index, and a flood of them piles up running threads."""
    server = stage.server
    _create_events(server)
    server.load("SELECT name FROM customers WHERE id = 7", user="report")
    stage.watch()
    server.load(
        lambda chance: f"SELECT detail FROM events WHERE order_id = {chance.randint(51, 50_000)}",
        sessions=24,
        pause=0.02,
    )
    return Expected(
        words=["events", "`shop`.`events` ADD INDEX `idx_order_id` (`order_id`)", "rose from"],
        holds=1,
        mend=lambda: server.sql("ALTER TABLE events ADD INDEX (order_id)"),
    )


@incident("temp-table-spill", heavy=True)
def temp_table_spill(stage: Stage) -> Expected:
    """A report groups by a wide column, and writes its temporary table to disk every time."""
    server = stage.server
    _create_events(server)
    small = "SET SESSION tmp_table_size = 1024 * 1024"
    report = "SELECT detail, COUNT(*) FROM events WHERE id < 9000 GROUP BY detail ORDER BY 2 LIMIT 1"
    load = server.load([small, report], user="report", pause=0.01)
    return Expected(words=["GROUP BY", "events"], holds=lambda: load.rounds >= 5, mend=load.stop)
