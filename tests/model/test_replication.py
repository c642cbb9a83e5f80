"""The replication section beside each real server's own figures."""

import asyncio
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from mysqltop.model.replication.syntax import change_source_statement
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology import arrange, clock_skew, errant_gtids, true_lag, unreceived_transactions
from mysqltop.sandbox import VERSIONS, Sandbox, wait_for
from mysqltop.sandbox.incidents.replication import NEW_ORDER, last_gtid, parallel_workers, unlogged
from mysqltop.sandbox.replication import catch_up, change_source, channel_status, control, replicate
from mysqltop.store.redact import redact_frames
from tests.support.replicas import watch, windows
from tests.support.watching import target_of, threads_of

pytestmark = pytest.mark.server


def semi_sync(version):
    if version == "mariadb":
        return {"rpl_semi_sync_master_enabled": "ON", "rpl_semi_sync_slave_enabled": "ON"}
    words = ("master", "slave") if version in ("5.7", "8.0") else ("source", "replica")
    return {
        "plugin_load": ";".join(f"semisync_{word}.so" for word in words),
        **{f"rpl_semi_sync_{word}_enabled": "ON" for word in words},
    }


@pytest.fixture(
    scope="module", params=[pytest.param(v, marks=pytest.mark.xdist_group(f"pair-{v}")) for v in VERSIONS]
)
def pair(request):
    """A semi-synchronous source and its replica with four workers. Tests leave them replicating."""
    version = request.param
    with Sandbox() as sandbox:
        source, replica = sandbox.start_pair(version, semi_sync(version), parallel_workers(version))
        source.sql(NEW_ORDER)
        catch_up(replica, source)
        yield source, replica


def channel_of(snapshot):
    return snapshot.replication.channels[0]


def executed(server):
    variable = "gtid_current_pos" if server.version == "mariadb" else "gtid_executed"
    return server.value(f"SELECT @@global.{variable}").replace("\n", "")


async def test_a_healthy_pair(pair):
    source, replica = pair
    async with watch(replica, source, interval=0.1) as watching:
        now = await watching.snapshot(
            lambda s: s.replication.channels and channel_of(s).lag_basis == "caught up"
        )
        channel, own = channel_of(now), channel_status(replica)
        assert (now.replication.role, now.frame.failures) == ("replica", {})
        assert set(now.replication.unavailable) == (
            {"heartbeat_age"} if channel.heartbeat_age is None else set()
        )
        assert (channel.name, channel.source, channel.user) == ("", source.name, "repl")
        assert (channel.receiver, channel.applier, channel.error) == ("running", "running", None)
        assert (channel.reported_lag, channel.lag, channel.unapplied_transactions) == (0, 0, 0)
        assert (channel.heartbeat_period, channel.net_timeout, channel.uses_gtids) == (30, 60, True)
        assert str(channel.read_position) == f"{own['source_log_file']}:{own['read_source_log_pos']}"
        assert now.replication.gtid_executed == channel.executed == executed(source)
        threads = {row["id"] for row in threads_of(replica, "system user")}
        assert len({worker.session for worker in channel.workers} & threads) == 4
        assert now.replication.semi_sync.replica_active

        primary = watching.monitor.moment[source.name].now.replication
        assert (primary.role, primary.gtid_executed) == ("primary", executed(source))
        assert [(one.host, one.port, one.user) for one in primary.replicas] == [
            (replica.host, replica.port, "repl")
        ]
        assert (primary.semi_sync.source_active, primary.semi_sync.clients, primary.semi_sync.timeout) == (
            True,
            1,
            10,
        )
        assert [(node.name, node.depth) for node in arrange(windows(watching))] == [
            (source.name, 0),
            (replica.name, 1),
        ]
        assert errant_gtids(replica.name, windows(watching)) == ""


async def test_a_stopped_applier_has_a_backlog_and_only_the_source_tells_its_lag(pair):
    source, replica = pair
    control(replica, "STOP", "SQL_THREAD")
    async with watch(replica, source, interval=0.1) as watching:
        for _ in range(3):
            source.sql(NEW_ORDER)
        channel = channel_of(await watching.snapshot(lambda s: channel_of(s).unapplied_transactions == 3))
        assert (channel.reported_lag, channel.lag) == (None, None)
        assert "lag" in watching.now.replication.unavailable
        if source.version != "mariadb":
            assert channel.unapplied == replica.value(
                "SELECT GTID_SUBTRACT(%s, @@global.gtid_executed)", [executed(source)]
            )
        await watching.until(lambda s: (true_lag(s.name, channel_of(s), windows(watching)) or 0) > 0.3)
        assert unreceived_transactions(channel, watching.monitor.moment[source.name].now) == 0

        replica.sql((await watching.finding("replication-stopped")).fix[0].sql)
        await watching.snapshot(lambda s: channel_of(s).lag == 0)


async def test_the_workers_own_error_survives_redaction_and_the_offered_skip_works(pair):
    source, replica = pair
    source.sql("CREATE TABLE people (email VARCHAR(60) PRIMARY KEY)")
    catch_up(replica, source)
    secret = "INSERT INTO people VALUES ('hunter2'' for key ''x; hunter2')"
    unlogged(replica, secret)
    source.sql(secret)
    async with watch(replica, interval=0.1) as watching:
        finding = await watching.finding("replication-error")
        error = channel_of(watching.now).errors[0]
        assert (error.code, error.gtid) == (1062, last_gtid(source))
        assert "Duplicate entry 'hunter2" in channel_of(watching.now).error

        (frame,) = redact_frames([watching.now.frame], watching.monitor.sources)
        assert "hunter2" not in repr(frame)
        redacted = channel_of(Snapshot(frame)).errors[0]
        assert (redacted.code, redacted.gtid) == (error.code, error.gtid)
        assert "shop.people; Duplicate entry ? for key" in redacted.message

        assert finding.fix[-1].manual
        for statement in finding.fix[-1].text.partition(": ")[2].split("; "):
            replica.sql(statement)
        await watching.cleared("replication-error")
    catch_up(replica, source)


async def test_a_missing_grant_is_named_and_is_enough(pair):
    _, replica = pair
    replica.sql("SET sql_log_bin = 0")
    async with watch(replica.create_user("watcher", "PROCESS ON *.*"), interval=0.1) as watching:
        assert watching.now.replication.role is None
        replica.sql(watching.now.replication.missing.sql)
    replica.sql("SET sql_log_bin = 1")
    async with watch(replica.url_for("watcher"), interval=0.1) as watching:
        now = await watching.snapshot(lambda s: s.replication.channels)
        assert channel_of(now).receiver == "running"
        if replica.version != "mariadb":
            assert "GRANT SELECT ON performance_schema" in now.replication.unavailable["workers"].sql


async def test_statements_are_in_the_servers_words_and_quote_the_channel(pair, module_sandbox):
    _, replica = pair
    name = "eu-west 1's"
    change_source(replica, name, host=replica.host, port=module_sandbox.port(), user="repl")
    async with watch(replica, interval=0.1) as watching:
        finding = await watching.finding("replication-stopped", lambda finding: finding.key == name)
        replica.sql(change_source_statement(watching.now.server, name, "HEARTBEAT_PERIOD", "2"))
        replica.sql(finding.fix[0].sql)
        await watching.finding("replication-stopped", lambda finding: "cannot connect" in finding.title)
        replica.sql(finding.fix[0].undo)
        now = await watching.snapshot(lambda s: s.replication.channel(name).receiver == "stopped")
        assert now.replication.channel(name).heartbeat_period == 2
        assert now.replication.channel("").receiver == "running"
    control(replica, "RESET", "ALL", name)


async def test_a_standalone_server_is_seldom_asked(server):
    async with watch(server, interval=0.05) as watching:
        await watching.ticks(3)
        assert watching.now.replication.role == "standalone"
        assert watching.now.cluster.kind is None
        asked = []
        watching.monitor.subscribe(lambda update: asked.extend(r.source for r in update.tick.readings))
        await watching.ticks(5)
        ours = [name for name in asked if name.startswith(("replica_", "written", "group_", "keyless"))]
        assert sorted(ours) == sorted({"replica_status", "written"} & set(ours))


async def test_long_tagged_sets_with_gaps_arrive_whole(sandbox):
    server = sandbox.start("8.4", replication=True)
    uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
    odd = "".join(f":{number}" for number in range(1, 6000, 2))
    server.sql("SET GLOBAL gtid_purged = %s", [f"+{uuid}{odd}:nightly:1-4:6"])
    server.sql(NEW_ORDER)
    async with watch(server) as watching:
        replication = watching.now.replication
    assert "\n" in server.value("SELECT @@global.gtid_executed")
    assert replication.gtid_executed == executed(server)
    assert replication.gtid_gaps == uuid + "".join(f":{n}" for n in range(2, 5999, 2)) + ":nightly:5"


@pytest.mark.versions("5.7", "8.4")
async def test_without_gtids_or_performance_schema(sandbox, version):
    options = {"gtid_mode": "OFF", "performance_schema": "OFF"}
    source, replica = (sandbox.start(version, options, replication=True) for _ in range(2))
    replicate(replica, source, auto_position=0)
    source.sql(NEW_ORDER)
    wait_for(lambda: replica.value("SELECT COUNT(*) FROM orders") == 1001)
    control(replica, "STOP", "SQL_THREAD")
    async with watch(replica, source, interval=0.1) as watching:
        source.sql(NEW_ORDER)
        await watching.until(lambda s: (true_lag(s.name, channel_of(s), windows(watching)) or 0) > 0.3)
        channel = channel_of(watching.now)
        assert channel.behind and channel.unapplied_transactions is None
        assert errant_gtids(replica.name, windows(watching)) is None
        control(replica, "START")
        await watching.until(lambda s: true_lag(s.name, channel_of(s), windows(watching)) == 0)
        if version == "5.7":
            assert watching.now.replication.unavailable["workers"] == PERFORMANCE_SCHEMA_OFF
        else:
            assert channel_of(watching.now).heartbeat_period == 30 and channel_of(watching.now).workers


@pytest.mark.parametrize(("version", "skew"), [("5.7", 90), ("5.7", -90), ("8.4", 90)])
async def test_clock_skew_is_not_lag(sandbox, version, skew, monkeypatch):
    with monkeypatch.context() as patch:
        replica = sandbox.start(version, parallel_workers(version), replication=True)
        patch.setenv("LD_PRELOAD", str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))))
        patch.setenv("FAKETIME", f"{-skew:+}")
        patch.setenv("FAKETIME_FORCE_MONOTONIC_FIX", "0")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        source = sandbox.start(version, replication=True)
    replicate(replica, source)
    holder = replica.session("report")
    holder.run("BEGIN")
    holder.run("SELECT * FROM orders WHERE id = 7 FOR UPDATE")
    async with watch(replica, source, interval=0.1) as watching:
        source.sql("UPDATE orders SET state = 'paid' WHERE id = 7")
        await watching.until(lambda s: (true_lag(s.name, channel_of(s), windows(watching)) or 0) > 1)
        now, peers = watching.now, windows(watching)
        assert clock_skew(now, peers[source.name].now) == pytest.approx(skew, abs=3)
        assert true_lag(now.name, channel_of(now), peers) < 30
        assert channel_of(now).lag < 30, "the replica alone is not fooled either"


@pytest.mark.parametrize(("version", "utc"), [("mariadb", []), ("5.7", ["--utc"])])
async def test_pt_heartbeat(sandbox, version, utc, monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    source, replica = sandbox.start_pair(version)
    source.sql("CREATE DATABASE `per-cona`")
    dsn = f"h={source.host},P={source.port},u=root,p={source.password}"
    command = ["pt-heartbeat", "--update", "--create-table", "-D", "per-cona", "--interval", "0.1", *utc]
    tool = sandbox.spawn(
        [*command, "--no-version-check", dsn], env=dict(os.environ), stderr=subprocess.STDOUT
    )
    wait_for(lambda: replica.sql("SELECT 1 FROM information_schema.tables WHERE table_name = 'heartbeat'"))
    target = replace(target_of(replica), heartbeat_table="per-cona.heartbeat")
    async with watch(target, interval=0.2) as watching:

        def beating(snapshot):
            return channel_of(snapshot).lag_basis == "heartbeat table" and channel_of(snapshot).lag < 2

        await watching.snapshot(beating)
        control(replica, "STOP", "SQL_THREAD")
        stopped = channel_of(
            await watching.snapshot(lambda s: channel_of(s).applier == "stopped" and channel_of(s).lag > 1)
        )
        assert stopped.reported_lag is None and stopped.lag < 60

        tool.terminate()
        control(replica, "START")
        await asyncio.to_thread(catch_up, replica, source)
        dead = channel_of(
            await watching.snapshot(
                lambda s: channel_of(s).lag_basis == "caught up" and channel_of(s).heartbeat_table_age > 1
            )
        )
        assert dead.lag == 0, "a dead pt-heartbeat is not lag"
