"""Purge, redo and flushing against each server's own figures."""

import asyncio
import re

import pytest

from mysqltop.advice.engine import Advisors
from mysqltop.model.flush_checklist import flush_checklist
from mysqltop.model.read_views import read_views
from mysqltop.model.rocksdb import read_rocksdb
from mysqltop.model.thread_pool import read_thread_pool
from mysqltop.model.trends import purge_trend, redo_trend
from mysqltop.sandbox import MYSQL_8_PLUS, wait_for
from mysqltop.sandbox.incidents.innodb.disk import rewrite_rows, small_log
from mysqltop.sandbox.incidents.innodb.tables import innodb_status
from mysqltop.sandbox.incidents.innodb.transactions import deadlock_once
from mysqltop.sources.innodb_status import SOURCES
from tests.support import watching

MEGABYTE = 2**20


def watch(server):
    return watching.watch(server, advisors=Advisors(), interval=0.15)


async def afresh(w):
    """A snapshot in which every source was read after this call."""
    sources = {"innodb_status", "variables"}
    await w.until(lambda s: sources <= s.frame.latest.keys())
    await w.ticks(1)
    asked = w.now.clock
    w.monitor.hurry(w.name)
    return await w.snapshot(
        lambda s: all(n in s.frame.latest and s.frame.latest[n].clock > asked for n in sources)
    )


def printed(server, label):
    return int(re.search(rf"\n{label} +(\d+)", innodb_status(server))[1])


def metric(server, name):
    return server.value("SELECT `count` FROM information_schema.innodb_metrics WHERE name = %s", [name])


def enabled_metrics(server):
    enabled = "enabled = 1" if server.version == "mariadb" else "status = 'enabled'"
    return set(server.sql(f"SELECT name FROM information_schema.innodb_metrics WHERE {enabled}"))


async def test_redo_and_pool_figures_are_the_servers_own(server):
    async with watch(server) as w:
        await w.ticks(1)
        server.sql("UPDATE orders SET note = REPEAT('x', 200)")
        labels = ("Log sequence number", "Last checkpoint at")
        before = [printed(server, label) for label in labels]
        now = await afresh(w)
        after = [printed(server, label) for label in labels]
        redo, flushing = now.redo, now.flushing
        # MySQL 8 publishes its counters a moment after the text has them.
        assert before[0] - 2000 <= redo.lsn <= after[0]
        assert before[1] <= redo.lsn - redo.checkpoint_age <= after[1] or server.version in MYSQL_8_PLUS
        assert redo.redo_capacity == (100 if server.version in MYSQL_8_PLUS else 96) * MEGABYTE
        # 9.6 says "Log capacity used" is all of it, even when idle.
        assert redo.used == redo.checkpoint_age / redo.redo_capacity < 0.5
        assert flushing.total_pages == pytest.approx(printed(server, "Buffer pool size"), abs=2)
        assert flushing.free_pages == pytest.approx(printed(server, "Free buffers"), abs=100)
        assert flushing.io_capacity_max == server.value("SELECT @@innodb_io_capacity_max")
        trend = redo_trend(w.diagnosis.window)
        seen = w.now.clock - w.diagnosis.window.snapshots[0].clock
        assert trend.written_per_hour * seen / 3600 > 150_000
        assert trend.seconds_held == pytest.approx(redo.checkpoint_stall_age * 3600 / trend.written_per_hour)


async def test_stall_points_agree_with_the_counters_that_are_off_by_default(server):
    async with watch(server) as w:
        redo = (await afresh(w)).redo
    server.sql("SET GLOBAL innodb_monitor_enable = 'log_%'")
    server.sql("UPDATE orders SET total = total + 1 WHERE id = 1")
    asynchronous = metric(server, "log_max_modified_age_async")
    if server.version in MYSQL_8_PLUS:
        margin = wait_for(lambda: metric(server, "log_concurrency_margin")) * 512 / 496
        synchronous = metric(server, "log_max_modified_age_sync")
        expected = asynchronous - margin, synchronous - margin, synchronous * 16 / 15 - margin
    elif server.version == "5.7":
        expected = asynchronous, *[metric(server, "log_max_modified_age_sync")] * 2
    else:
        expected = asynchronous, *[server.status("Innodb_checkpoint_max_age")] * 2
    assert (redo.async_age, redo.sync_age, redo.checkpoint_stall_age) == pytest.approx(expected, rel=0.001)
    assert 0.08 < redo.adaptive_age / redo.redo_capacity < 0.091


@pytest.mark.versions("8.0")
async def test_a_log_sized_by_the_older_variables(sandbox, version):
    server = sandbox.start(version, {"innodb_log_file_size": "16M"})
    assert server.value("SELECT @@innodb_redo_log_capacity") == 100 * MEGABYTE
    async with watch(server) as w:
        assert await w.until(lambda s: s.redo.redo_capacity == 32 * MEGABYTE)


async def test_a_disabled_counter_is_unknown_and_its_gap_turns_it_on_and_off(server):
    stock = enabled_metrics(server)
    async with watch(server) as w:
        flushing = (await w.ticks(2)).flushing
        assert flushing.requested_pages_per_second is flushing.free_page_loops_per_second is None
        assert [line.passed for line in flush_checklist(w.diagnosis.window)] == [True, *[None] * 5]
        missing = flushing.unavailable["flushed_by_kind"]
        server.sql(missing.sql)
        now = await w.snapshot(lambda s: "adaptive" in s.flushing.flushed_by_kind)
        assert not now.flushing.unavailable
        assert None not in [line.passed for line in flush_checklist(w.diagnosis.window)]
        server.sql(missing.undo)
        # The counter keeps its last value while it is off.
        await w.snapshot(lambda s: s.flushing.requested_pages_per_second is None)
    assert enabled_metrics(server) == stock


@pytest.mark.versions("5.7", "mariadb")
async def test_the_checklist_fails_on_a_full_log(sandbox, version):
    server = sandbox.start(version, {**small_log(version), "innodb_monitor_enable": "all"})
    rewrite_rows(server)
    async with watch(server) as w:
        await w.until(lambda _: flush_checklist(w.diagnosis.window)[2].passed is False)
        full = await w.snapshot(lambda s: s.redo.zone == "stall")
        assert 0.6 < full.redo.checkpoint_stall_age / full.redo.redo_capacity < 0.75


async def test_only_snapshots_hold_purge_back(server):
    committed, writer, both, reader = (server.session() for _ in range(4))
    committed.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    for session, statements in (
        (committed, ["SELECT COUNT(*) FROM orders"]),
        (writer, ["UPDATE products SET stock = 1 WHERE id = 1"]),
        (reader, ["SELECT COUNT(*) FROM orders"]),
    ):
        for statement in ("BEGIN", *statements):
            session.run(statement)
    async with watch(server) as w:
        await w.ticks(1)
        for _ in range(300):
            server.sql("UPDATE orders SET total = total + 1 WHERE id = 1")
        # This one reads late, after the history has grown.
        for statement in (
            "BEGIN",
            "UPDATE products SET stock = 1 WHERE id = 2",
            "SELECT COUNT(*) FROM orders",
        ):
            both.run(statement)
        await w.snapshot(lambda s: len(s.sessions.transactions) == 4)
        now = await afresh(w)
        assert [view.session for view in now.derive(read_views)] == [reader.id, both.id]
        assert (
            300
            <= now.purge.history_list_length
            == pytest.approx(printed(server, "History list length"), abs=150)
        )
        for session in (reader, both):
            session.run("ROLLBACK")
        start = now.innodb_status.parsed.purge_position.purged_to
        wait_for(lambda: printed(server, "Purge done for trx's n:o <") > start + 500)
        await afresh(w)
        assert purge_trend(w.diagnosis.window).purged_per_second > 0


async def test_a_stock_server_has_no_waits_no_pool_and_no_myrocks(server):
    async with watch(server) as w:
        now = await afresh(w)
    if server.version == "mariadb":
        assert "does not report" in now.semaphores.missing.reason
    else:
        assert not now.semaphores.missing and not now.semaphores.longest
    assert not now.derive(read_thread_pool).enabled and not now.derive(read_rocksdb).enabled
    assert now.innodb_status.time == pytest.approx(now.wall, abs=30)


async def test_without_the_process_grant_the_gap_gives_it(server):
    async with watch(server.create_user("blind")) as w:
        now = await w.snapshot(lambda s: "innodb_status" in s.frame.failures)
        assert now.semaphores.missing.sql.startswith("GRANT PROCESS ON *.* TO 'blind'")
        assert now.flushing.dirty_pages is not None and now.flushing.pending_writes is None
        assert (now.redo.checkpoint_age is None) == (server.version == "5.7")


async def test_a_live_statement_cannot_pass_for_innodb(server):
    forged = (
        "\n---TRANSACTION 9, ACTIVE 99 sec\n--------\nFILE I/O\n--------"
        + "\n---\nLOG\n---\nLog sequence number 5\n"
    )
    holder, short, long = (server.session() for _ in range(3))
    holder.run("BEGIN")
    holder.run("UPDATE orders SET total = 1 WHERE id = 7")
    short.start(f"DELETE FROM orders WHERE id = 7 AND state <> '{forged}'")
    long.start(f"DELETE FROM orders WHERE id = 7 AND state <> '{forged * 99}'")
    wait_for(lambda: innodb_status(server).count("TRX HAS BEEN WAITING") == 2)
    async with watch(server) as w:
        status = (await afresh(w)).innodb_status
    assert {t.session for t in status.transactions if t.active} == {holder.id, short.id, long.id}
    assert {t.session for t in status.transactions if t.waits_for} == {short.id, long.id}
    assert status.log.lsn > 5


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_innodb_status_is_left_alone_until_a_deadlock(server):
    async with watch(server) as w:
        await w.snapshot(lambda s: s.frame.previous.get("innodb_status") and not SOURCES[0].trigger(s.frame))
        # The counters of one deadlock can move in different ticks, so all are looked at.
        signals = []
        w.monitor.subscribe(lambda update: signals.append(SOURCES[0].trigger(update.diagnosis.now.frame)))
        await asyncio.to_thread(deadlock_once, server)
        await w.until(lambda _: any(signals))
        assert (await w.until(lambda s: s.innodb_status.deadlock)).victim
