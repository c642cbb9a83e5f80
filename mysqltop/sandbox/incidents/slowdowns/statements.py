"""A statement that was always there becomes slower."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from mysqltop.sandbox import Expected, Options, Stage, slowdown
from mysqltop.sandbox.incidents.slowdowns.traffic import (
    BUYERS,
    create_purchases,
    deploy,
    expect,
    fill,
    fill_digest_table,
    plant_stale_statistics,
    start_traffic,
)
from mysqltop.sandbox.load import Statements
from mysqltop.sandbox.prepared import Prepared

_LOOKUP = "SELECT SUM(total) FROM purchases WHERE buyer_id = {}"
_NAMES_LOOKUP = "FROM purchases WHERE buyer_id"
_RESTORE_INDEX = "ALTER TABLE purchases ADD INDEX by_buyer (buyer_id)"


def _drop_index(
    stage: Stage,
    lookup: Callable[[int], Statements] = _LOOKUP.format,
    *,
    first: Sequence[str] = (),
    pause: float = 0.06,
) -> Expected:
    """Run `first`, have three clients look up buyers' purchases, and drop the index that they rely on."""
    server = stage.server
    create_purchases(server)
    for statement in first:
        server.sql(statement)
    start_traffic(server)
    server.load(lambda chance: lookup(chance.randint(1, BUYERS)), 3, pause, program="storefront")
    stage.watch_baseline()
    deploy(server, "ALTER TABLE purchases DROP INDEX by_buyer")
    return expect(
        statement=[_NAMES_LOOKUP],
        words=["purchases", "by_buyer"],
        mend=lambda: deploy(server, _RESTORE_INDEX),
    )


@slowdown("index-dropped", "statement-slower", heavy=True, late=True)
def index_dropped(stage: Stage) -> Expected:
    """A migration drops the index that a frequent lookup relies on."""
    return _drop_index(stage)


@slowdown("index-dropped-prepared", "statement-slower", heavy=True, late=True)
def index_dropped_prepared(stage: Stage) -> Expected:
    """An index is dropped under a server-side prepared statement, which has no digest."""
    return _drop_index(stage, lambda buyer: Prepared(_LOOKUP.format("?"), (buyer,)))


@slowdown("index-dropped-prepared-each-time", "statement-slower", heavy=True)
def index_dropped_prepared_each_time(stage: Stage) -> Expected:
    """An index is dropped under a client that prepares, executes and closes its statement every time."""
    return _drop_index(stage, lambda buyer: Prepared(_LOOKUP.format("?"), (buyer,), close=True))


@slowdown("index-dropped-in-routine", "statement-slower", heavy=True)
def index_dropped_in_routine(stage: Stage) -> Expected:
    """An index is dropped under a statement inside a stored procedure."""
    create = f"CREATE PROCEDURE spent_by(buyer INT) {_LOOKUP.format('buyer')}"
    expected = _drop_index(stage, "CALL spent_by({})".format, first=[create])
    return replace(expected, statement=[_NAMES_LOOKUP, "spent_by"])


@slowdown("index-dropped-in-trigger", "statement-slower", heavy=True)
def index_dropped_in_trigger(stage: Stage) -> Expected:
    """An index is dropped under a trigger, so that an INSERT into another table becomes slow."""
    first = [
        "CREATE TABLE reviews (id INT PRIMARY KEY AUTO_INCREMENT, author INT, spent INT)",
        "CREATE TRIGGER weigh_review BEFORE INSERT ON reviews FOR EACH ROW"
        f" SET NEW.spent = ({_LOOKUP.format('NEW.author')})",
    ]
    expected = _drop_index(stage, "INSERT INTO reviews (author) VALUES ({})".format, first=first)
    return replace(expected, statement=[_NAMES_LOOKUP, "INSERT INTO reviews"])


@slowdown("index-dropped-never-ending", "statement-slower", heavy=True)
def index_dropped_never_ending(stage: Stage) -> Expected:
    """Without its index a statement takes minutes, so no slow execution has ended and been counted."""
    nested = (
        "SELECT SUM((SELECT MAX(total) FROM purchases WHERE buyer_id = o.id + {} % 1000)) FROM orders o"
        " WHERE o.id <= 600"
    )
    expected = _drop_index(stage, nested.format, pause=1)

    def mend() -> None:
        stage.server.loads[-1].stop()  # Or the ALTER would wait for them.
        deploy(stage.server, _RESTORE_INDEX)

    return replace(expected, mend=mend)


@slowdown(
    "index-dropped-digests-full",
    "statement-slower",
    heavy=True,
    options={"performance_schema_digests_size": 200},
)
def index_dropped_digests_full(stage: Stage) -> Expected:
    """An index is dropped on a server whose digest table has long been full."""
    fill_digest_table(stage.server)
    return replace(_drop_index(stage), words=["purchases"])


@slowdown(
    "index-dropped-without-performance-schema",
    "statement-slower",
    heavy=True,
    options={"performance_schema": "OFF"},
)
def index_dropped_without_performance_schema(stage: Stage) -> Expected:
    """An index is dropped on a server where only the process list shows statements."""
    return replace(_drop_index(stage), words=["purchases", "estimate"], or_finding=["load-spike"])


KEEPS_ITS_PLAN = {"mariadb": "Its optimizer keeps this join's plan, whatever the statistics say."}


@slowdown("stale-statistics", "statement-slower", heavy=True, cannot=KEEPS_ITS_PLAN)
def stale_statistics(stage: Stage) -> Expected:
    """A table is reopened with statistics from when it had one row, and a join now scans it."""
    server = stage.server
    create_purchases(server)
    plant_stale_statistics(server, "shop", "purchases")
    start_traffic(server)
    join = (
        "SELECT SUM(p.total) FROM customers c JOIN purchases p ON p.buyer_id = c.id"
        " WHERE c.email = 'customer{}@example.com'"
    )
    server.load(lambda chance: join.format(chance.randint(1, 100)), 3, 0.1, program="storefront")
    stage.watch_baseline()
    deploy(server, "FLUSH TABLES purchases")
    return expect(
        statement=["JOIN purchases"],
        words=["ANALYZE TABLE", "purchases"],
        mend=lambda: deploy(server, "ANALYZE TABLE purchases"),
    )


_INDEXED = [f"tag_{number}" for number in range(8)]
_SMALL_POOL: Options = {
    "innodb_buffer_pool_size": "8M",
    "innodb_lru_scan_depth": 100,
    "loose_innodb_change_buffering": "none",
}


def _track(chance: random.Random) -> str:
    rows = (", ".join(f"'{chance.getrandbits(256):064x}'" for _ in _INDEXED) for _ in range(3))
    return f"INSERT INTO clicks ({', '.join(_INDEXED)}) VALUES ({'), ('.join(rows)})"


@slowdown("too-many-indexes", "statement-slower", heavy=True, options=_SMALL_POOL, slow_disk=True)
def too_many_indexes(stage: Stage) -> Expected:
    """Eight needless indexes are added to a table that takes heavy inserts, and outgrow the buffer pool."""
    server = stage.server
    columns = ", ".join(f"{name} CHAR(64) CHARACTER SET latin1" for name in _INDEXED)
    server.sql(f"CREATE TABLE clicks (id INT PRIMARY KEY AUTO_INCREMENT, {columns})")
    fill(
        server, "clicks", ", ".join(["n", *(f"SHA2(CONCAT(n, '{name}'), 256)" for name in _INDEXED)]), 20_000
    )
    start_traffic(server)
    server.load(_track, 3, 0.1, user="batch", program="tracker")
    stage.watch_baseline()
    deploy(server, "ALTER TABLE clicks " + ", ".join(f"ADD INDEX by_{name} ({name})" for name in _INDEXED))
    server.disk.delay("r", ".ibd", 3)  # The inserts read nothing before, so only now does the disk matter.

    def mend() -> None:
        server.disk.release()
        deploy(server, "ALTER TABLE clicks " + ", ".join(f"DROP INDEX by_{name}" for name in _INDEXED))

    return expect(statement=["INSERT INTO clicks"], words=["clicks", "by_tag_0"], mend=mend)
