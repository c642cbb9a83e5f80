"""The sections behind the views, from real servers. Each `sample` reads every source."""

import contextlib
from pathlib import Path

import pytest

from mysqltop import capabilities
from mysqltop.advice.engine import Advisors
from mysqltop.export.document import document
from mysqltop.model.error_log import read_error_log
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF
from mysqltop.model.settings import counters, read_origins
from mysqltop.model.tables import NOT_ASKED, read_tables
from mysqltop.model.users import read_users, totals
from mysqltop.model.workload import TOO_MANY_TABLES, read_table_io, read_waits
from mysqltop.monitor import Monitor
from mysqltop.readings import Frame, Reading, Tick
from mysqltop.sandbox import MYSQL_8_PLUS
from mysqltop.sources import schema
from mysqltop.sources.origins import SOURCES as ORIGINS
from mysqltop.sources.settings import NOT_SETTINGS
from mysqltop.sources.tables import ON_REQUEST
from tests.support.watching import target_of, watch


@contextlib.asynccontextmanager
async def sampling(server, **options):
    monitor = Monitor([target_of(server)], Advisors([]), **options)

    async def sample(*requests):
        for source in requests:
            monitor.request(server.name, source)
        return (await monitor.sample(timeout=60))[server.name].now

    sample.monitor = monitor
    try:
        yield sample
    finally:
        await monitor.close()


@pytest.fixture
def instrumented(server, sandbox):
    return sandbox.start("mariadb", {"performance_schema": "ON"}) if server.version == "mariadb" else server


async def test_work_is_counted_by_table_event_and_account_since_the_last_reading(instrumented):
    server = instrumented
    server.session("batch").run("UPDATE products SET stock = stock + 1")
    async with sampling(server) as sample:
        await sample()
        report = server.session("report")
        for _ in range(5):
            report.run("SELECT SUM(total) FROM orders")
        report.run("DELETE FROM order_lines WHERE id <= 30")
        now = await sample()
        exported = document(sample.monitor.moment)["servers"][0]
    assert not now.frame.failures

    io = now.derive(read_table_io)
    tables = {table.name: table for table in io.tables}
    assert set(tables) == {"shop.orders", "shop.order_lines"}
    assert tables["shop.orders"].read_per_second * io.seconds == pytest.approx(5000, abs=10)
    assert tables["shop.order_lines"].deleted_per_second * io.seconds == pytest.approx(30)
    assert "io/table/sql/handler" in [event.name for event in now.derive(read_waits).events]

    users = now.derive(read_users)
    by_user = {client.user: client for client in totals(users.accounts, "user")}
    assert (by_user["report"].connections, by_user["batch"].statements_per_second) == (1, 0)
    assert by_user["report"].connects_per_second > 0
    assert by_user["report"].rows_examined_per_second * users.seconds == pytest.approx(5030, abs=10)
    assert sum(host.connections for host in totals(users.accounts, "host")) == sum(
        client.connections for client in users.accounts
    )
    assert {row["name"] for row in exported["table_io"]} == set(tables)
    assert exported["wait_events"] and exported["accounts"] and exported["ddl"] == []


async def test_the_offered_statement_brings_latches_into_view(instrumented):
    async with sampling(instrumented) as sample:
        await sample()
        missing = (await sample()).derive(read_waits).unavailable["latches"]
        instrumented.sql(missing.sql)
        assert (await sample()).derive(read_waits).missing, "totals since start-up are no rates"
        instrumented.session().run("UPDATE products SET stock = stock + 1")
        waits = (await sample()).derive(read_waits)
        assert not waits.unavailable
        assert any(event.name.startswith("synch/") for event in waits.events)
        instrumented.sql(missing.undo)
        await sample()
        assert (await sample()).derive(read_waits).unavailable == {"latches": missing}


async def test_without_performance_schema_each_view_says_so(mariadb):
    async with sampling(mariadb) as sample:
        await sample()
        now = await sample()
    assert now.derive(read_table_io).missing == now.derive(read_waits).missing == PERFORMANCE_SCHEMA_OFF
    users = now.derive(read_users)
    assert users.unavailable["statements_per_second"] == PERFORMANCE_SCHEMA_OFF
    assert users.accounts[0].connections and users.accounts[0].load is None


async def test_costly_summaries_stand_down(mysql84, monkeypatch):
    async with sampling(mysql84) as sample:
        await sample()
        monkeypatch.setattr(capabilities, "MAX_TABLES", 3)
        monkeypatch.setattr(capabilities, "MAX_CONNECTIONS", 1)
        now = await sample()
    assert not {"table_io", "wait_events", "account_statements"} & set(now.frame.latest)
    assert now.derive(read_table_io).missing == now.derive(read_waits).missing == TOO_MANY_TABLES
    assert "costly" in now.derive(read_users).unavailable["statements_per_second"].reason


async def test_settings_have_their_source_and_counters_their_rate(server):
    async with sampling(server) as sample:
        await sample()
        server.sql("SET GLOBAL long_query_time = 3")
        now = await sample()
    origins = now.derive(read_origins)
    if server.version == "5.7":
        assert "5.7" in origins.missing.reason
    else:
        assert origins.by_name["long_query_time"].kind == "SET"
        assert origins.by_name["port"].kind in ("command line", "option file")
        assert "max_error_count" not in origins.by_name
    status = {counter.name: counter for counter in counters(now.frame, "status")}
    assert status["Questions"].per_second > 0
    assert status["Threads_running"].per_second is None
    assert status["Innodb_buffer_pool_pages_flushed"].per_second is not None


async def test_a_new_source_and_a_new_log_entry_are_noticed_unasked(mysql84):
    async with watch(mysql84, advisors=Advisors([])) as w:
        await w.until(lambda now: "origins" in now.frame.latest and "error_log" in now.frame.latest)
        mysql84.sql("SET GLOBAL max_error_count = 77")
        mysql84.sql("SET GLOBAL log_error_verbosity = 3")
        mysql84.load("SET @variables_are_read_sooner = 1")
        with pytest.raises(Exception, match="Access denied"):
            mysql84.session("report", password="wrong")
        origin = await w.until(lambda now: now.derive(read_origins).by_name.get("max_error_count"))
        assert origin.account.startswith("root@") and origin.time
        await w.until(lambda now: "denied for user" in str(now.derive(read_error_log).entries[:5]))


@pytest.mark.parametrize(
    ("name", "is_a_setting"),
    [
        ("gtid_mode", True),
        ("gtid_executed_compression_period", True),
        *((name, False) for name in sorted(NOT_SETTINGS)),
    ],
)
def test_origins_are_read_again_for_any_setting_but_not_for_state(name, is_a_setting):
    def variables(clock, value):
        return Reading("variables", clock, clock, ("variable_name", "value"), [(name, value)])

    frame = Frame.first(Tick("db", 1, 1, (variables(1, "0"), Reading("origins", 1, 1))))
    frame = frame.advance(Tick("db", 2, 2, (variables(2, "1"),)))
    assert ORIGINS[0].trigger(frame) is is_a_setting


async def test_the_error_log_holds_no_password_and_after_redaction_no_text(server):
    if server.version not in MYSQL_8_PLUS:
        async with sampling(server) as sample:
            assert (await sample()).derive(read_error_log).missing.remedy.startswith("read ")
        return
    server.sql("SET GLOBAL log_error_verbosity = 3, event_scheduler = ON")
    server.sql(
        "CREATE EVENT noisy ON SCHEDULE AT NOW() DO SIGNAL SQLSTATE '45000'"
        " SET MESSAGE_TEXT = 'order 4711 at mysql://me:hunter2@db/'"
    )
    async with sampling(server) as sample:
        while "4711" not in str(entries := (await sample()).derive(read_error_log).entries):
            pass
    assert "hunter2" not in str(entries)
    assert entries == sorted(entries, key=lambda entry: -entry.time)
    async with sampling(server, redact=True) as sample:
        entries = (await sample()).derive(read_error_log).entries
    assert {entry.message for entry in entries} == {None}
    assert "Error" in {entry.level for entry in entries}


async def test_sizes_and_spare_indexes_are_read_on_request(server):
    server.sql(
        "CREATE TABLE `odd``name` (id INT PRIMARY KEY, a INT, b INT, c INT, t VARCHAR(40), KEY a (a),"
        " KEY ab (a, b), KEY ab_twin (a, b), UNIQUE only_c (c), KEY cb (c, b), KEY again (id),"
        " FULLTEXT words (t), KEY t5 (t(5)))"
    )
    server.sql("INSERT INTO `odd``name` SELECT n, n, n, n, '' FROM numbers")
    server.sql("SELECT * FROM `odd``name` FORCE INDEX (a) WHERE a = 4")
    async with sampling(server) as sample:
        assert (await sample()).derive(read_tables).missing == NOT_ASKED
        now = await sample(*ON_REQUEST)
    assert not now.frame.failures
    tables = now.derive(read_tables)
    assert {"shop.orders", "shop.odd`name"} <= {table.name for table in tables.sizes}
    assert [table.bytes for table in tables.sizes] == sorted((t.bytes for t in tables.sizes), reverse=True)
    spare = {index.name: index for index in tables.spare_indexes if index.table == "shop.odd`name"}
    assert {name: index.covered_by for name, index in spare.items() if index.covered_by} == {
        "a": "ab (a, b)",
        "ab_twin": "ab (a, b)",
        "again": "PRIMARY (id)",
    }
    unused = {name for name, index in spare.items() if index.unused}
    assert unused == (set() if server.version == "mariadb" else {"ab_twin", "again", "cb", "t5"})
    for index in spare.values():
        server.sql(index.drop)


@pytest.mark.versions("8.4", "mariadb")
async def test_an_index_that_the_optimizer_ignores_covers_none(server):
    hidden = "IGNORED" if server.version == "mariadb" else "INVISIBLE"
    server.sql(f"CREATE INDEX wider ON orders (customer_id, state) {hidden}")
    async with sampling(server) as sample:
        tables = (await sample(*ON_REQUEST)).derive(read_tables)
    assert tables.sizes and not any(index.covered_by for index in tables.spare_indexes)


@pytest.mark.versions("5.7", "mariadb")
async def test_of_many_tables_only_the_chosen_are_opened(version, sandbox):
    server = sandbox.start(version)
    server.sql("CREATE TABLE t (n INT PRIMARY KEY) ENGINE=MEMORY")
    # Such a table is its definition file alone, so thousands are made in a moment.
    for number in range(12_000):
        Path(server.datadir, "shop", f"t{number}.frm").hardlink_to(Path(server.datadir, "shop", "t.frm"))
    async with sampling(server) as sample:
        await sample()
        before = server.status("Opened_table_definitions")
        tables = (await sample(*ON_REQUEST)).derive(read_tables)
    assert len(tables.sizes) == schema.MAX_DEFINITIONS
    assert "only 1,000 tables" in tables.unavailable["sizes"].reason
    assert server.status("Opened_table_definitions") - before < 6 * schema.MAX_DEFINITIONS
