"""The checks of settings, on real servers: they fire, their advice runs, and it clears them."""

import re

import pytest

from mysqltop.advice.loader import BUILT_IN
from mysqltop.advice.rules.check import Check, named
from mysqltop.advice.variables import spelling
from mysqltop.api.testing import examine, history
from mysqltop.config.yaml_reader import load_yaml
from mysqltop.model.host import Host
from mysqltop.model.memory import Memory
from mysqltop.sandbox import MYSQL_8_PLUS, VERSIONS, wait_for
from mysqltop.sandbox.replication import catch_up, change_source, control
from tests.advice.looking import checks, diagnose, lasting, look, options_of, unfolded
from tests.advice.test_checks_without_servers import behind, latch
from tests.support.watching import watch

MYSQL = ("5.7", *MYSQL_8_PLUS)

# A check, the versions that can show it, and the options that make it fire.
MISTAKES = [
    ("restore-settings-left-on", VERSIONS, {}),
    ("commit-not-durable", VERSIONS, {"innodb_flush_log_at_trx_commit": 2}),
    ("doublewrite-off", VERSIONS, {"innodb_doublewrite": "OFF"}),
    ("binlog-not-synced", VERSIONS, {"sync_binlog": 0}),
    ("page-checksums-off", MYSQL, {"innodb_checksum_algorithm": "none"}),
    ("binlog-errors-ignored", MYSQL, {"binlog_error_action": "IGNORE_ERROR"}),
    ("sql-mode-lax", VERSIONS, {"sql_mode": "NO_ENGINE_SUBSTITUTION"}),
    ("innodb-strict-off", VERSIONS, {"innodb_strict_mode": "OFF"}),
    ("default-engine-unsafe", VERSIONS, {"default_storage_engine": "MyISAM"}),
    ("shared-tablespace", VERSIONS, {"innodb_file_per_table": "OFF"}),
    ("stats-not-persistent", VERSIONS, {"innodb_stats_persistent": "OFF", "innodb_stats_on_metadata": "ON"}),
    (
        "cold-restart",
        VERSIONS,
        {"innodb_buffer_pool_dump_at_shutdown": 0, "innodb_buffer_pool_load_at_startup": 0},
    ),
    ("adaptive-flushing-off", VERSIONS, {"innodb_adaptive_flushing": "OFF"}),
    ("dirty-limit-low", VERSIONS, {"innodb_max_dirty_pages_pct": 20}),
    ("flush-method-no-fsync", VERSIONS, {"innodb_flush_method": "O_DIRECT_NO_FSYNC"}),
    ("fdatasync-off", MYSQL_8_PLUS, {"innodb_use_fdatasync": "OFF"}),
    ("session-buffers-large", VERSIONS, {"join_buffer_size": "16M", "sort_buffer_size": "32M"}),
    ("statement-binlog", VERSIONS, {"binlog_format": "STATEMENT"}),
    ("binlog-never-expires", ("5.7", "mariadb"), {"expire_logs_days": 0}),
    ("binlog-never-expires", ("8.0", "8.4"), {"binlog_expire_logs_seconds": 0}),
    ("binlog-never-expires", ("9.6",), {"binlog_expire_logs_auto_purge": "OFF"}),
    ("binlog-checksum-off", VERSIONS, {"binlog_checksum": "NONE"}),
    ("primary-read-only", VERSIONS, {"read_only": "ON"}),
    ("replica-skips-errors", VERSIONS, {"slave_skip_errors": "1062"}),
    ("local-infile-on", VERSIONS, {"local_infile": "ON"}),
    ("performance-schema-off", VERSIONS, {"performance_schema": "OFF"}),
    ("slow-log-blind", VERSIONS, {"slow_query_log": "OFF"}),
    ("general-log-on", VERSIONS, {"general_log": "ON"}),
    ("warnings-hidden", MYSQL, {"log_error_verbosity": 1}),
    ("warnings-hidden", ("mariadb",), {"log_warnings": 0}),
]


async def findings_on(server):
    return unfolded(lasting(await look(server), 0))


def assert_no_contradiction(findings):
    advised = {}
    for finding in findings.values():
        for name, value in (line for fix in finding.fix for line in options_of(fix).items()):
            assert advised.setdefault(name, value) == value, f"{finding.id} disagrees about {name}"


def assert_names_exist(findings, frame):
    names = {*frame.latest["variables"].pairs, *frame.latest["status"].pairs}
    families = r"\b(?:innodb|binlog|replica|slave|log|rpl|sync|query|expire)_[a-z_]+\b"
    for finding in findings.values():
        words = (
            finding.title,
            *finding.evidence,
            *(f"{f.text} {f.sql} {f.undo} {f.risk}" for f in finding.fix),
        )
        assert set(re.findall(families, " ".join(words))) <= names, finding.id
        assert "?" not in " ".join(words), finding.id


async def test_a_stock_server_gets_a_few_calm_notes(server):
    frame = await look(server)
    findings = diagnose(lasting(frame))
    assert 1 <= len(findings) <= 8
    assert {id: f.severity for id, f in findings.items()} == dict.fromkeys(findings, "info")
    assert_names_exist(findings, frame)
    assert_no_contradiction(findings)


async def test_taking_the_advice_mends_a_server_with_every_mistake(sandbox, version):
    mistakes = [(id, options) for id, versions, options in MISTAKES if version in versions]
    options = {name: value for _, options in mistakes for name, value in options.items()}
    server = sandbox.start(version, options, replication=True)
    frame = await look(server)
    found = unfolded(lasting(frame, 0))
    expected = {id for id, _ in mistakes}
    assert expected <= set(found)
    assert_no_contradiction(found)
    assert_names_exist(found, frame)
    assert diagnose(lasting(frame, 0))["restore-settings-left-on"].folded == (
        "commit-not-durable",
        "doublewrite-off",
    )

    online = {fix.sql: fix for id in expected for fix in found[id].fix if fix.sql}
    for statement in online:
        server.sql(statement)
    needs_restart = {id for id in expected if any(fix.restart for fix in found[id].fix)}
    assert expected & set(await findings_on(server)) == needs_restart - {"restore-settings-left-on"}

    for fix in online.values():
        server.sql(fix.undo)
    assert await findings_on(server) == found

    server.restart({k: v for id in expected for fix in found[id].fix for k, v in options_of(fix).items()})
    left = await findings_on(server)
    assert not expected & set(left)
    assert set(left) <= set(found), "one piece of advice brought on another finding"


async def take_advice(server, id):
    finding = (await findings_on(server))[id]
    server.sql(next(fix.sql for fix in finding.fix if fix.sql))
    assert id not in await findings_on(server)
    return finding


async def test_the_advice_for_a_replica_and_its_source(sandbox, version):
    source, replica = sandbox.start_pair(version, {}, {"slave_exec_mode": "IDEMPOTENT"})
    catch_up(replica, source)
    replica.sql("SET GLOBAL read_only = OFF")
    assert (await take_advice(replica, "replica-writable")).severity == "warning"
    spelt = "replica" if version in MYSQL_8_PLUS else "slave"
    assert (await take_advice(replica, "replica-idempotent")).fix[
        0
    ].sql == f"SET GLOBAL {spelt}_exec_mode = 'STRICT'"
    if version == "mariadb":
        replica.sql("SET GLOBAL gtid_strict_mode = OFF")
        await take_advice(replica, "gtid-not-strict")
    else:
        replica.sql("SET GLOBAL super_read_only = OFF")
        await take_advice(replica, "replica-super-writable")
    assert not {"primary-read-only", "binlog-off", "replica-not-crash-safe"} & set(await findings_on(replica))

    source.create_user("blind", "SELECT ON shop.*")
    catch_up(replica, source)
    assert "primary-read-only" not in await findings_on(replica.url_for("blind")), "it cannot see the channel"

    source.sql("SET GLOBAL read_only = ON")
    finding = await take_advice(source, "primary-read-only")
    assert finding.severity == "warning"
    assert finding.fix[0].manual

    control(replica, "STOP")
    replica.sql("SET GLOBAL read_only = OFF")
    assert "replica-writable" not in await findings_on(replica), "it may have been promoted"
    if version != "mariadb":
        change_source(replica, auto_position=0)
        fix = (await findings_on(replica))["replica-not-crash-safe"].fix[0]
        replica.restart(options_of(fix))
        assert "replica-not-crash-safe" not in await findings_on(replica)


async def test_semi_sync_that_fell_back(sandbox, version):
    word = "source" if version in MYSQL_8_PLUS else "master"
    plugin = {} if version == "mariadb" else {"plugin_load_add": f"semisync_{word}.so"}
    options = {f"rpl_semi_sync_{word}_enabled": "ON", f"rpl_semi_sync_{word}_timeout": 1}
    server = sandbox.start(version, plugin | options, replication=True)
    server.sql("UPDATE orders SET note = 'x' WHERE id = 1")
    finding = (await findings_on(server))["semisync-degraded"]
    assert f"Rpl_semi_sync_{word}_status = OFF" in finding.evidence
    assert "with 0 replicas" in finding.title


async def test_mistakes_that_only_a_restart_mends(sandbox, version):
    off = {"skip_log_bin": None} if version in MYSQL_8_PLUS else {}
    server = sandbox.start(version, {"innodb_force_recovery": 1, "secure_file_priv": "", **off})
    found = await findings_on(server)
    advice = options_of(found["force-recovery"].fix[0]) | options_of(found["binlog-off"].fix[0])
    assert found["file-access-unrestricted"].fix[0].restart
    server.options.pop("skip_log_bin", None)
    server.restart(advice | {"secure_file_priv": server.tmpdir})
    assert not {"force-recovery", "binlog-off", "file-access-unrestricted"} & set(await findings_on(server))


@pytest.mark.versions(*MYSQL_8_PLUS)
async def test_disabled_redo(server):
    server.sql("ALTER INSTANCE DISABLE INNODB REDO_LOG")
    try:
        assert (await take_advice(server, "redo-disabled")).severity == "critical"
    finally:
        server.sql("ALTER INSTANCE ENABLE INNODB REDO_LOG")


async def test_an_empty_sql_mode(server):
    server.sql("SET GLOBAL sql_mode = ''")
    assert (await take_advice(server, "sql-mode-lax")).fix[0].undo == "SET GLOBAL sql_mode = ''"


async def test_prepared_statements_near_their_limit(server):
    server.sql("SET GLOBAL max_prepared_stmt_count = 10")
    session = server.session()
    for index in range(9):
        session.run(f"PREPARE s{index} FROM 'SELECT 1'")
    assert (await take_advice(server, "prepared-near-limit")).title.startswith("9 of the 10 ")


async def test_connections_near_their_limit(server):
    sessions = [server.session() for _ in range(30)]
    server.sql(f"SET GLOBAL max_connections = {server.status('Threads_connected') + 4}")
    finding = (await findings_on(server))["connections-near-limit"]
    assert not any(fix.sql for fix in finding.fix), "raising the limit is never advised"
    for session in sessions:
        session.close()
    assert "connections-near-limit" not in await findings_on(server)


# What only cloud services, forks, plugins and other releases have.
ELSEWHERE = {
    "aurora_version",
    "binlog_space_limit",
    "max_binlog_total_size",
    "ndb_connectstring",
    "group_replication_group_name",
    "innodb_data_file_buffering",
}


async def test_no_name_in_a_check_is_misspelt(mysql57, mysql80, mariadb):
    mysql57.sql("SET GLOBAL innodb_monitor_enable = 'buffer_LRU%'")
    frames = [await look(server) for server in (mysql57, mysql80, mariadb)]
    unknown = set()
    for path in (BUILT_IN / "checks").glob("*.yaml"):
        for node in load_yaml(path).items():
            spec = node.entries()
            inputs = Check(spec, named(spec, "thresholds")).inputs
            unknown |= {name for source, name in inputs if not any(spelling(f, name, source) for f in frames)}
    assert unknown <= ELSEWHERE


@pytest.mark.versions("5.7", "mariadb")
async def test_inserts_that_queue_for_the_auto_increment_lock(server):
    server.sql("CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, n INT)")
    holder, bulk, single = server.session(), server.session(), server.session()
    holder.run("BEGIN")
    holder.run("SELECT * FROM numbers WHERE n = 500 FOR UPDATE")
    bulk.start("INSERT INTO log (n) SELECT n FROM numbers ORDER BY n")
    waiting = "SELECT COUNT(*) FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'"
    wait_for(lambda: server.value(waiting) == 1, every=0.2)
    single.start("INSERT INTO log (n) VALUES (0)")
    wait_for(lambda: server.value(waiting) == 2, every=0.2)
    async with watch(server) as watching:
        finding = await watching.finding("autoinc-table-lock")
    assert options_of(finding.fix[0]) == {"innodb_autoinc_lock_mode": "2"}


async def test_advice_for_made_up_trouble_runs_on_real_settings(sandbox, version):
    server = sandbox.start(version, {"innodb_buffer_pool_size": "256M"}, replication=True)
    tight = {"host": Host(memory_total=512 << 20), "memory": Memory(reported=300 << 20)}
    cases = [
        ("adaptive-hash-contention", VERSIONS, "innodb_adaptive_hash_index = ON", latch("adaptive hash")),
        (
            "change-buffer-contention",
            ("5.7", "8.0"),
            "innodb_change_buffering = 'all'",
            latch("change buffer"),
        ),
        ("replica-single-threaded", VERSIONS, "slave_parallel_workers = 1", behind(90)),
        ("replica-no-writeset", ("8.0",), "slave_parallel_workers = 4", behind(90, source_uuid="a")),
        ("memory-overcommitted", VERSIONS, "innodb_buffer_pool_size = 268435456", tight),
        ("plaintext-allowed", MYSQL_8_PLUS, "require_secure_transport = OFF", {}),
    ]

    def findings(id, sections):
        variables = dict(server.sql("SHOW GLOBAL VARIABLES")) | {"bind_address": "*"}
        source = history(name="db0:3306", variables=variables | {"server_uuid": "a"}, seconds=0)
        return examine(checks()[id], history(variables=variables, sections=sections, seconds=0), source)

    for id, versions, setting, sections in cases:
        if version in versions:
            server.sql(f"SET GLOBAL {setting}")
            [finding] = findings(id, sections)
            server.sql(finding.fix[0].sql)
            wait_for(lambda id=id, sections=sections: not findings(id, sections), what=id)
