"""All the work is seen, and none of it twice, on real servers."""

import asyncio
import contextlib

import pymysql
import pytest

from mysqltop.api.database_time import read_changes, read_failures, read_period, statement_key
from mysqltop.model.database_time.period import merge
from mysqltop.monitor import Monitor
from mysqltop.parsing.digest_text import comment_tags, without_execute
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.prepared import Prepared
from tests.support.watching import target_of

STATEMENTS = (
    "select distinct id, now(), cast(id as char), substr(note, 1), null, -5 from orders where id <> 3",
    "SELECT o.id FROM `orders` o JOIN customers c ON c.id = o.customer_id WHERE o.id IN (1, 2, 3) /* x */",
    "SELECT /*!40001 SQL_NO_CACHE */ * FROM `orders`",
    "SELECT COUNT(*) FROM orders WHERE note IS NOT NULL AND NOW() > CURRENT_TIMESTAMP - INTERVAL 1 DAY",
    "INSERT INTO customers (name, email) VALUES ('a', NULL), ('b''s', 'c')",
    "UPDATE orders SET total = total + 1.5e0, note = 'żółw' WHERE id = 7",
    "SELECT @a := MAX(id) FROM orders",
)


@pytest.fixture(scope="module")
def servers(module_sandbox):
    started = {}

    def get(version):
        if version not in started:
            started[version] = module_sandbox.start(version, {"performance_schema": "ON"})
        return started[version]

    return get


@contextlib.asynccontextmanager
async def sampling(server, **how):
    """Gives a function that takes a sample and returns its snapshot. The marks gather in its `marks`."""
    monitor = Monitor([target_of(server)], **how)

    async def sample():
        return (await monitor.sample())[server.name].now

    sample.marks = []
    monitor.subscribe(lambda update: sample.marks.extend(update.marks))
    try:
        while read_period(await sample()).missing:
            pass
        yield sample
    finally:
        await monitor.close()


def test_a_statement_has_one_key_as_sent_and_as_a_digest(servers, version):
    server = servers(version)
    server.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")
    with server.session() as session:
        # A statement is counted only after its answer has been sent.
        for statement in (*STATEMENTS, "DO 0"):
            session.run(statement)
    listed = server.sql("SELECT digest_text FROM performance_schema.events_statements_summary_by_digest")
    keys = {statement_key("shop", without_execute(text)) for (text,) in listed}
    assert [each for each in STATEMENTS if statement_key("shop", each) not in keys] == []
    assert len({statement_key("shop", each) for each in STATEMENTS}) == len(STATEMENTS)


@pytest.mark.parametrize("close", [False, True])
async def test_prepared_statements_are_counted_once(servers, version, close):
    server = servers(version)
    lookup = Prepared("SELECT state FROM orders WHERE total = ?", (7,), close=close)
    with server.session() as session:
        session.execute(lookup)
        async with sampling(server) as sample:
            await sample()
            for _ in range(40):
                session.execute(lookup)
            period = read_period(await sample())
    executed = [
        each.work.calls
        for each in period.statements.values()
        if each.kind == "rest" or (each.text.startswith("SELECT") and "total" in each.text)
    ]
    # Each summary is read a moment after the last, and scaled to the period.
    assert len(executed) == 1 and 20 < executed[0] < 80
    is_named = any(each.key == statement_key("shop", lookup.sql) for each in period.statements.values())
    assert is_named == (version == "9.6" or (version != "mariadb" and not close))


@pytest.mark.versions("5.7", "8.0", "8.4", "9.6", "mariadb")
async def test_a_running_prepared_statement_has_its_text(servers, version):
    server = servers(version)
    load = server.load(lambda _: Prepared("SELECT SLEEP(?) FROM products WHERE id = 1", (600,), close=True))
    executing = (
        "SELECT id FROM information_schema.processlist WHERE command = 'Execute' AND state = 'User sleep'"
    )
    [(id,)] = wait_for(lambda: server.sql(executing))
    try:
        async with sampling(server) as sample:
            await sample()
            now = await sample()
            assert "FROM products" in now.sessions.by_id[id].statement
            assert any("FROM products" in each.text for each in read_period(now).samples)
    finally:
        server.sql(f"KILL {id}")
        load.stop()


@pytest.mark.versions("8.4", "mariadb")
async def test_a_long_statement_counts_while_it_runs_and_not_again_when_it_ends(servers, version):
    server = servers(version)
    with server.session() as session:
        async with sampling(server) as sample:
            running = session.start("SELECT SLEEP(600) FROM products WHERE id = 1")
            periods = []
            while not any(each.oldest >= 4 for period in periods for each in period.statements.values()):
                await asyncio.sleep(1)
                periods.append(read_period(await sample()))
            before_its_end = merge(periods).total.seconds
            server.sql(f"KILL QUERY {session.id}")
            wait_for(running.done)
            periods.append(read_period(await sample()))
    [work] = [each.work for each in merge(periods).statements.values() if "SLEEP" in each.text.upper()]
    assert before_its_end >= 2 and work.calls == 1
    assert 2 <= work.seconds < work.call_seconds + 2


@pytest.mark.versions("5.7", "8.4")
@pytest.mark.parametrize("redact", [False, True])
async def test_failures_are_named_and_their_messages_do_not_survive_redaction(servers, version, redact):
    server = servers(version)
    with server.session() as session:
        async with sampling(server, redact=redact) as sample:
            for statement in (
                *["INSERT INTO customers (id, name) VALUES (77, 'hush-hush')"] * 5,
                "CREATE USER somebody IDENTIFED BY 'hunter2'",
            ):
                with pytest.raises(pymysql.Error):
                    session.run(statement)
            session.run("DO 0")
            now = await sample()
    failures = {each.number: each for each in read_failures(now).recent}
    assert failures[1062].account.startswith("app@") and 1064 in failures
    assert failures[1062].key in read_period(now).statements
    assert (failures[1062].message is None) == redact
    secrets = ("hunter2", "hush-hush", "entry '77'") if redact else ("hunter2",)
    rows = [(name, row) for name, reading in now.frame.latest.items() for row in reading.rows]
    assert [each for each in rows if any(secret in str(each) for secret in secrets)] == []


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_changes_reach_the_timeline(servers, version):
    server = servers(version)
    server.sql("ALTER TABLE products ADD INDEX by_stock (stock)")
    async with sampling(server) as sample:
        server.sql("ALTER TABLE products DROP INDEX by_stock")
        server.sql("SET GLOBAL sort_buffer_size = 65536")
        server.create_user("newcomer", "SELECT ON shop.*")
        with server.session("newcomer", program_name="notebook") as session:
            for _ in range(2):
                session.run("SELECT MIN(stock) FROM products")
            session.run("DO 0")
            await sample()
            now = await sample()
    told = "\n".join(mark.text for mark in sample.marks if mark.kind in ("change", "variable"))
    assert "ALTER TABLE products DROP INDEX by_stock" in told and "ADD INDEX" not in told
    assert "sort_buffer_size changed from" in told and ("(set by root@" in told) == (version == "8.4")
    assert "New account newcomer@" in told and "New program notebook" in told
    assert "ew statement" in told
    assert any("ADD INDEX by_stock" in str(change) for change in read_changes(now).all)


@pytest.mark.parametrize(
    ("statement", "tags"),
    [
        ("SELECT 1 /*action='show',controller='a%2Fb',traceparent='00-5b'*/", "action=show,controller=a/b"),
        ("/*application:Shop,controller:carts,request_id:9f*/ SELECT 1", "application=Shop,controller=carts"),
        ("SELECT /*+ NO_ICP(t) */ /*!40001 SQL_NO_CACHE */ 1 /* plain words */", ""),
    ],
)
def test_tags_are_read_from_comments(statement, tags):
    assert comment_tags(statement) == tags
