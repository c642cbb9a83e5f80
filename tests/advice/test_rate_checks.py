"""The checks that need minutes of history, on real readings with other clocks."""

import pytest

from mysqltop.api.testing import examine
from mysqltop.sandbox import MYSQL_8_PLUS, VERSIONS, wait_for
from tests.advice.looking import checks, diagnose, lasting, look, minute_between, minute_of, unfolded
from tests.advice.test_checks_on_servers import MYSQL, assert_names_exist, assert_no_contradiction

# A check, its versions, the settings it needs, how real counters are made to grow, and other figures.
TROUBLES = [
    (
        "buffer-pool-small",
        VERSIONS,
        "",
        {"Innodb_buffer_pool_reads": 500, "Innodb_buffer_pool_read_requests": 9000},
        {"Innodb_buffer_pool_pages_free": 3},
    ),
    ("free-page-waits", VERSIONS, "", {"Innodb_buffer_pool_wait_free": 5}, {}),
    ("lru-flushing-behind", VERSIONS, "", {"buffer_LRU_get_free_loops": 500}, {}),
    ("log-buffer-small", VERSIONS, "", {"Innodb_log_waits": 5, "Innodb_log_writes": 50}, {}),
    ("deadlocks-undetected", VERSIONS, "innodb_deadlock_detect = OFF", {"Innodb_row_lock_waits": 1}, {}),
    ("thread-concurrency-set", MYSQL, "innodb_thread_concurrency = 8", {"Innodb_row_lock_waits": 5}, {}),
    ("connections-refused", VERSIONS, "", {"Connection_errors_max_connections": 1}, {}),
    ("failed-connects", VERSIONS, "", {"Aborted_connects": 5, "Connections": 10}, {}),
    (
        "thread-cache-small",
        VERSIONS,
        "thread_cache_size = 0",
        {"Threads_created": 20, "Connections": 30},
        {},
    ),
    ("table-cache-small", VERSIONS, "", {"Table_open_cache_overflows": 20}, {"Open_tables": 4000}),
    (
        "definition-cache-small",
        VERSIONS,
        "",
        {"Opened_table_definitions": 9},
        {"Open_table_definitions": 2000},
    ),
    ("open-files-near-limit", VERSIONS, "", {}, {"Open_files": 10_000_000}),
    (
        "tmp-limit-mismatch",
        ("5.7", "mariadb"),
        "tmp_table_size = 67108864",
        {"Created_tmp_disk_tables": 50},
        {},
    ),
    (
        "tmp-limit-mismatch",
        MYSQL_8_PLUS,
        "tmp_table_size = 67108864, GLOBAL internal_tmp_mem_storage_engine = MEMORY",
        {"Created_tmp_disk_tables": 50},
        {},
    ),
    ("binlog-cache-spill", VERSIONS, "", {"Binlog_cache_disk_use": 5, "Binlog_cache_use": 10}, {}),
    (
        "slow-log-flood",
        VERSIONS,
        "slow_query_log = ON, GLOBAL log_queries_not_using_indexes = ON",
        {"Slow_queries": 50},
        {},
    ),
    ("deadlocks-unlogged", VERSIONS, "", {"lock_deadlocks": 0.1}, {}),
    ("read-committed-scaling", ("5.7",), "tx_isolation = 'READ-COMMITTED'", {}, {"Threads_running": 64}),
    ("query-cache-on", ("mariadb",), "query_cache_type = ON", {}, {"Threads_running": 64}),
    ("doublewrite-small", ("8.0",), "", {"Innodb_dblwr_pages_written": 5000}, {}),
    ("io-capacity-high", ("8.4", "9.6"), "", {"Innodb_pages_written": 9000}, {}),
    (
        "log-writer-threads",
        MYSQL_8_PLUS,
        "innodb_log_writer_threads = {unsuited}",
        {"Innodb_log_writes": 500},
        {},
    ),
]


async def test_each_fires_and_its_advice_clears_it_at_once(server):
    server.sql("SET GLOBAL innodb_monitor_enable = 'buffer_LRU%'")
    troubles = [trouble for trouble in TROUBLES if server.version in trouble[1]]
    cpus = lasting(await look(server), 0).now.host.usable_cpus
    unsuited = "ON" if cpus < (32 if server.value("SELECT @@log_bin") else 5) else "OFF"
    for setting in filter(None, (trouble[2] for trouble in troubles)):
        server.sql("SET GLOBAL " + setting.format(unsuited=unsuited))
    before = await look(server)
    ids = {trouble[0] for trouble in troubles}
    assert not ids & set(unfolded(lasting(before))), "the settings alone are no trouble"

    found, windows = {}, {}
    for id, _, _, rates, status in troubles:
        windows[id] = lasting(before, rates=rates, status=status)
        found |= diagnose(windows[id], [id])
        if rates:
            assert not diagnose(lasting(before, 30, rates=rates, status=status), [id]), "a burst is no habit"
    assert set(found) == ids
    assert_names_exist(found, before)
    assert_no_contradiction(found)

    online = {id: fix for id in ids for fix in found[id].fix if fix.sql}
    for statement in {fix.sql for fix in online.values()}:
        server.sql(statement)
    after = await look(server)
    for id, _, _, rates, status in troubles:
        if id in online:
            assert not diagnose(lasting(after, 10, windows[id], rates=rates, status=status), [id]), id
    if resizing := online.get("buffer-pool-small"):
        wait_for(lambda: resizing.sql.endswith(str(server.value("SELECT @@innodb_buffer_pool_size"))))


async def test_trouble_that_outlasts_the_advice_comes_back(mysql84):
    rates = {"Innodb_buffer_pool_wait_free": 5}
    window = lasting(await look(mysql84), rates=rates)
    mysql84.sql(diagnose(window)["free-page-waits"].fix[0].sql)
    window = lasting(await look(mysql84), 70, window, rates=rates)
    assert "innodb_lru_scan_depth = 4096" in diagnose(window)["free-page-waits"].fix[0].sql


async def test_the_redo_log_is_sized_by_the_variable_in_force(sandbox, version):
    old_style = {} if version == "9.6" else {"innodb_log_file_size": "24M"}
    server = sandbox.start(version, old_style)
    server.sql("SET GLOBAL innodb_monitor_enable = 'log_%'")
    frame = await look(server)
    assert "redo-small" not in diagnose(lasting(frame, rates={"Innodb_os_log_written": 500_000}))
    lsn = {"5.7": "log_lsn_current", "mariadb": "Innodb_lsn_current"}.get(
        version, "Innodb_redo_log_current_lsn"
    )
    checkpoint = {"5.7": "log_lsn_last_checkpoint", "mariadb": "Innodb_lsn_last_checkpoint"}
    rates = dict.fromkeys((lsn, checkpoint.get(version, "Innodb_redo_log_checkpoint_lsn")), 50_000)
    window = lasting(frame, rates=rates)
    [fix] = diagnose(window)["redo-small"].fix
    assert fix.restart == (version == "5.7")
    if fix.restart:
        assert "innodb_log_file_size=128M" in fix.text
        server.restart({"innodb_log_file_size": "128M"})
        server.sql("SET GLOBAL innodb_monitor_enable = 'log_%'")
    else:
        assert fix.undo.endswith(f" = {window.now.redo.redo_capacity}")
        server.sql(fix.sql)
    if version in MYSQL_8_PLUS:
        wait_for(lambda: server.status("Innodb_redo_log_capacity_resized") == 256 << 20)
    assert "redo-small" not in diagnose(lasting(await look(server), rates=rates))


async def test_a_checkpoint_that_stays_near_the_stall(mysql84):
    frame = await look(mysql84)
    redo = lasting(frame, 0).now.redo
    far_ahead = frame.status("Innodb_redo_log_checkpoint_lsn") + int(redo.checkpoint_stall_age * 0.99)
    frame = lasting(frame, 0, status={"Innodb_redo_log_current_lsn": far_ahead}).now.frame
    rates = {"Innodb_os_log_written": 1e6, "Innodb_pages_written": frame.setting("innodb_io_capacity_max")}
    rates |= {"Innodb_redo_log_current_lsn": 1e6, "Innodb_redo_log_checkpoint_lsn": 1e6}
    window = lasting(frame, rates=rates)
    assert {"checkpoint-pressure", "io-capacity-low", "flush-checklist", "redo-small"} <= set(
        unfolded(window)
    )
    found = diagnose(window)
    assert "redo-small" in found["checkpoint-pressure"].folded
    assert not {"flush-checklist", "io-capacity-high"} & set(found)
    assert_no_contradiction(found)
    assert_names_exist(unfolded(window), frame)
    assert "checkpoint-pressure" not in diagnose(lasting(frame, 30))


async def test_real_reconnections_and_table_cache_overflows(server):
    server.sql("SET GLOBAL thread_cache_size = 0, GLOBAL table_open_cache = 16")
    for index in range(40):
        server.sql(f"CREATE TABLE t{index} (id INT PRIMARY KEY)")
    before = await look(server)
    for index in range(130):
        with server.session() as session:
            session.run("SELECT 1 FROM " + ", ".join(f"t{(index + offset) % 40}" for offset in range(20)))
    after = await look(server)
    found = diagnose(minute_between(before, after))
    assert {"thread-cache-small", "table-cache-small"} <= set(found)


async def test_timed_mutexes_on_a_busy_server(mysql84):
    assert "wait-instruments-on" not in diagnose(lasting(await look(mysql84), rates={"Questions": 5000}))
    mysql84.sql(
        "UPDATE performance_schema.setup_instruments SET enabled = 'YES', timed = 'YES'"
        " WHERE name LIKE 'wait/synch/%'"
    )
    frame = await look(mysql84)
    assert "wait-instruments-on" not in diagnose(lasting(frame))
    mysql84.sql(diagnose(lasting(frame, rates={"Questions": 5000}))["wait-instruments-on"].fix[0].sql)
    assert "wait-instruments-on" not in diagnose(lasting(await look(mysql84), rates={"Questions": 5000}))


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_history_that_outruns_purge(server):
    frame = await look(server)
    name = "Innodb_history_list_length" if server.version == "mariadb" else "trx_rseg_history_len"
    rates = {name: 5000, "trx_rseg_history_len": 5000}
    window = lasting(frame, rates=rates)
    for fix in diagnose(window)["purge-unbounded"].fix:
        if fix.sql:
            server.sql(fix.sql)
    assert "purge-unbounded" not in diagnose(lasting(await look(server), rates=rates))


@pytest.mark.versions("5.7", "8.4")
async def test_statements_that_join_without_an_index_or_spill_are_named(server):
    session = server.session()
    session.run("SET big_tables = 1")
    join = "SELECT COUNT(*) FROM products p JOIN customers c ON c.id + 0 = p.stock + 0 WHERE p.id < 3"
    spill = "SELECT state, COUNT(*) FROM orders WHERE id < 9 GROUP BY state, total"
    found = diagnose(await minute_of(server, lambda: [session.run(sql) for sql in (join, spill) * 50]))
    assert "JOIN `customers`" in found["full-joins"].statement
    assert "GROUP BY" in found["tmp-tables-spill"].statement
    assert not any(fix.sql for id in ("full-joins", "tmp-tables-spill") for fix in found[id].fix)


async def test_our_own_statements_are_not_blamed(server):
    window = await minute_of(server, lambda: None)
    for id in ("full-joins", "tmp-tables-spill"):
        assert not examine(checks()[id], window, thresholds={"per_second": 0})
