import contextlib
import dataclasses

import pytest

from mysqltop.actions import explain as explaining
from mysqltop.actions.explain import explain, explainable, inspect_sample
from mysqltop.actions.session import inspect_session
from mysqltop.advice.engine import Advisors
from mysqltop.errors import UsageError
from mysqltop.monitor import Monitor
from mysqltop.sandbox import MYSQL_8_PLUS, wait_for
from tests.support.watching import target_of

# Short sleeps, one for each row: MariaDB tells its plan only between two.
SCAN = "SELECT SLEEP(0.2) FROM orders o WHERE o.total > 3"


class Looking:
    def __init__(self, monitor):
        self.monitor = monitor

    async def now(self):
        (diagnosis,) = (await self.monitor.sample(timeout=30)).values()
        return diagnosis.now

    async def at(self, session):
        return await inspect_session(self.monitor, await self.now(), session.id)

    async def explained(self, sql):
        found = await inspect_sample(self.monitor, await self.now(), sql, "shop")
        await explain(self.monitor, found)
        return found


@pytest.fixture
async def look():
    async with contextlib.AsyncExitStack() as stack:

        def looking(server):
            monitor = Monitor([target_of(server)], Advisors([]))
            stack.push_async_callback(monitor.close)
            return Looking(monitor)

        yield looking


def running(server, sql, state="User sleep", user="app"):
    session = server.session(user)
    session.start(sql)
    wait_for(lambda: state in (server.state_of(session) or ""))
    return session


def warnings(found):
    return [text for step in found.plan for text in step.warnings]


async def test_a_running_statement_has_its_whole_text_its_plan_and_its_tables(server, look):
    server.sql("CREATE INDEX by_email ON customers (email)")
    server.sql("INSERT INTO customers (name, email) SELECT 'more', n FROM numbers")
    server.sql("ANALYZE TABLE customers")
    sql = (
        "SELECT SLEEP(0.2), c.name, o.note FROM customers c STRAIGHT_JOIN orders o ON o.total = c.id"
        f" WHERE LOWER(c.email) LIKE 'cust%' AND c.name <> '{'x' * 70_000}'"
    )
    found = await look(server).at(running(server, sql))
    assert found.statement == sql
    assert found.explained is None
    assert [(step.depth, step.title, step.is_scan) for step in found.plan[1:]] == [
        (1, "customers c", True),
        (1, "orders o", True),
    ]
    assert "LOWER() around email keeps index by_email from being used" in found.plan[1].warnings[0]
    assert found.plan[2].warnings == ("missing index: none begins with total",)
    assert [str(table.name) for table in found.tables] == ["shop.customers", "shop.orders"]
    assert "KEY `by_customer`" in found.tables[1].definition
    assert found.tables[1].data_bytes > 0
    assert bool(found.memory) != ("memory" in found.unavailable)
    if server.version == "mariadb":
        assert "performance_schema is off" in found.unavailable["client"].reason
    else:
        assert {"name": "_client_name", "value": "pymysql"} in found.client


async def test_an_emoji_and_a_password(server, look):
    looking = look(server)
    emoji = running(server, f"{SCAN} AND '😀' <> ''")
    found = await looking.at(emoji)
    assert found.statement.startswith(f"{SCAN} AND '") and found.statement.endswith("' <> ''")
    assert found.plan
    found = await looking.at(running(server, f"{SCAN} AND '{'x' * 2000}' <> 'mysql://me:hunter2@db/'"))
    assert "<secret>" in found.statement
    assert "hunter2" not in repr(found)
    assert explainable(found) is None


async def test_sessions_without_a_plan_say_why(server, look):
    looking = look(server)
    holder = server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET total = 1 WHERE id = 7")
    found = await looking.at(holder)
    assert not found.plan and ("plan" in found.unavailable or "statement" in found.unavailable)

    waiter = running(server, "UPDATE orders SET total = 2 WHERE id = 7", "pdating")
    found = await looking.at(waiter)
    if server.version == "mariadb":
        assert "did not answer" in found.unavailable["plan"].reason
    else:
        assert "PRIMARY" in found.plan[1].access

    alter = running(server, "ALTER TABLE orders ADD extra INT", "metadata lock")
    queued = running(server, "SELECT * FROM orders", "metadata lock")
    for session in (alter, queued):
        found = await looking.at(session)
        assert not found.plan and "plan" in found.unavailable
        assert "total" in found.tables[0].columns
    await explain(looking.monitor, found)
    assert "DDL waits" in found.unavailable["plan"].reason

    seen = await looking.now()
    queued.close()
    wait_for(lambda: queued.id not in [row["id"] for row in server.records("SHOW PROCESSLIST")])
    with pytest.raises(UsageError, match="has gone"):
        await inspect_session(looking.monitor, seen, queued.id)


@pytest.mark.versions("5.7", "8.4")
async def test_a_pending_flush_costs_only_the_definition(server, look):
    scan = running(server, SCAN)
    running(server, "FLUSH TABLES orders", "table flush", user="backup")
    found = await look(server).at(scan)
    assert found.plan[1].is_scan
    assert found.tables[0].definition is None and "Lock wait timeout" in found.tables[0].error


@pytest.mark.versions("5.7", "9.6")
async def test_without_all_privileges_the_statement_is_explained_instead(server, look):
    looking = look(server.create_user("watcher", "PROCESS, SELECT ON *.*"))
    found = await looking.at(running(server, SCAN))
    assert "ALL ON *.*" in found.unavailable["plan"].reason
    await explain(looking.monitor, found)
    assert warnings(found) == ["missing index: none begins with total"]
    assert "plan" not in found.unavailable


async def test_explaining_writes_nothing(server, look):
    server.sql("CREATE TABLE plain (n INT) ENGINE=MyISAM")
    looking = look(server)
    for table in ("numbers", "plain"):
        server.sql(
            f"CREATE FUNCTION into_{table}() RETURNS INT DETERMINISTIC"
            f" BEGIN INSERT INTO {table} VALUES (-1); RETURN 1; END"
        )
        sql = f"SELECT * FROM orders WHERE id = (SELECT n FROM (SELECT into_{table}() AS n) d)"
        await looking.explained(sql)
        assert server.value(f"SELECT COUNT(*) FROM {table} WHERE n = -1") == 0
    if server.version != "mariadb":
        server.sql(f"EXPLAIN FORMAT=TRADITIONAL {sql}")
        assert server.value("SELECT COUNT(*) FROM plain") > 0, "a plain EXPLAIN does write"

    found = await looking.explained("UPDATE orders SET note = 'x' WHERE state = 'new'")
    assert found.explained == "SELECT * FROM orders WHERE state = 'new'"
    assert warnings(found) == ["missing index: none begins with state"]
    assert not warnings(await looking.explained("DELETE FROM orders WHERE customer_id = ABS(-3)"))
    assert server.value("SELECT COUNT(*) FROM orders WHERE note IS NULL") == 1000


async def test_an_explain_that_outlasts_its_deadline_is_ended_on_the_server(mysql84, look, monkeypatch):
    monkeypatch.setattr(explaining, "DEADLINE", 2.0)
    found = await look(mysql84).explained(
        "SELECT /*+ MAX_EXECUTION_TIME(900000) */ * FROM (SELECT SLEEP(250) AS n) d WHERE n = 0"
    )
    assert "no plan came" in found.unavailable["plan"].reason
    wait_for(lambda: "SLEEP(250)" not in str(mysql84.sql("SHOW FULL PROCESSLIST")), timeout=30)


async def test_half_a_statement_is_not_explained_and_nothing_is_when_read_only(mysql84, look):
    with pytest.raises(UsageError, match="cannot be explained"):
        await look(mysql84).explained("SELECT * FROM orders WHERE id IN (1" + ", 1" * 340)
    with pytest.raises(UsageError, match="read-only"):
        await look(dataclasses.replace(target_of(mysql84), read_only=True)).explained(SCAN)


async def test_earlier_statements_are_of_this_transaction_alone(server, sandbox, look):
    if server.version == "mariadb":
        server = sandbox.start("mariadb", {"performance_schema": "ON"})
        session = server.session()
        session.run("BEGIN")
        session.run("SELECT * FROM numbers LIMIT 1")
        assert "events_statements_history" in (await look(server).at(session)).unavailable["earlier"].sql
        server.sql("UPDATE performance_schema.setup_consumers SET enabled = 'YES'")
    before = ("BEGIN", "UPDATE products SET stock = 1 WHERE id = 1")
    scripts = {
        "begin": ((*before, "COMMIT", "SELECT 1"), ("BEGIN", "UPDATE orders SET total = 1 WHERE id = 1")),
        "commit": (
            ("SET autocommit = 0", *before, "COMMIT"),
            ("UPDATE orders SET total = 1 WHERE id = 2", "SAVEPOINT s", "ROLLBACK TO s"),
        ),
        "ddl": (
            ("SET autocommit = 0", *before, "CREATE TABLE made (n INT)"),
            ("UPDATE orders SET total = 1 WHERE id = 3",),
        ),
        "autocommit": ((*before, "COMMIT", "UPDATE orders SET total = 1 WHERE id = 4"), ()),
    }
    sessions = {name: server.session() for name in scripts}
    for name, (outside, inside) in scripts.items():
        for statement in (*outside, *inside):
            sessions[name].run(statement)
    sessions["autocommit"].start("UPDATE orders SET total = SLEEP(200) WHERE id = 5")
    started = server.value("SELECT UNIX_TIMESTAMP()")
    wait_for(lambda: server.value("SELECT UNIX_TIMESTAMP()") >= started + 2)
    looking = look(server)
    for name, (_, inside) in scripts.items():
        found = await looking.at(sessions[name])
        assert found.session.transaction
        assert tuple(row["text"] for row in found.earlier) == inside, name


@pytest.mark.versions(*MYSQL_8_PLUS)
async def test_row_locks_are_listed_by_transaction_and_only_while_they_are_few(server, look):
    looking = look(server)
    holder = server.session()
    holder.run(
        "CREATE TABLE big (n INT PRIMARY KEY)"
        " SELECT a.n * 20 + b.n AS n FROM numbers a, numbers b WHERE b.n < 13"
    )
    holder.run("BEGIN")
    holder.run("INSERT INTO numbers VALUES (5000)")
    waiter = running(server, "DELETE FROM numbers WHERE n = 5000", "updating")
    for session, waiting in ((holder, 0), (waiter, 1)):
        locks = [lock for lock in (await looking.at(session)).locks if lock["kind"] == "rows of PRIMARY"]
        assert [(lock["data"], lock["waiting"]) for lock in locks] == [("5000", waiting)]

    other = server.session()
    other.run("BEGIN")
    other.run("SELECT COUNT(n) FROM big FOR UPDATE")
    found = await looking.at(holder)
    assert "would stall the server" in found.unavailable["locks"].reason
    assert {lock["kind"].split(",")[0] for lock in found.locks} == {"metadata"}
