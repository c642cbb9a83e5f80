from dataclasses import replace

import pytest

from mysqltop.api import Query, Source
from mysqltop.monitor import Monitor
from mysqltop.sampling.policy import LARGE_FLEET
from mysqltop.sandbox import wait_for
from tests.support.watching import reading, target_of, threads_of, watch


async def test_two_connections_that_hold_nothing(server):
    settings = Source("settings", (Query("SELECT @@autocommit, @@lock_wait_timeout, @@time_zone"),))
    url = server.create_user("watcher", "ALL ON *.*")
    async with watch(url, advisors=reading(settings)) as watching:
        now = await watching.snapshot(lambda now: "settings" in now.frame.latest)
        assert list(now.frame.latest["settings"].rows) == [(1, 1, "+00:00")]
        assert {row["id"] for row in threads_of(server, "watcher")} == set(now.frame.tick.own_sessions)
        assert len(now.frame.tick.own_sessions) == 2
    wait_for(lambda: not threads_of(server, "watcher"))


async def test_every_built_in_source_answers_on_a_stock_server(server):
    monitor = Monitor([target_of(server)])
    try:
        await monitor.sample(timeout=60)
        (diagnosis,) = (await monitor.sample(timeout=60)).values()
    finally:
        await monitor.close()
    assert diagnosis.now.frame.failures == {}
    assert monitor.advisors.problems == []


async def test_a_source_cannot_write(server):
    server.sql("SET GLOBAL log_bin_trust_function_creators = 1")
    server.sql("CREATE FUNCTION shop.wipe() RETURNS INT BEGIN DELETE FROM shop.order_lines; RETURN 1; END")
    before = server.value("SELECT COUNT(*) FROM shop.order_lines")
    async with watch(server, advisors=reading(Source("wipe", (Query("SELECT shop.wipe()"),)))) as watching:
        await watching.until(lambda now: "wipe" in now.frame.failures)
    assert server.value("SELECT COUNT(*) FROM shop.order_lines") == before > 0


async def test_the_first_alternative_that_the_server_accepts_answers(mysql84):
    queries = (
        Query("SELECT 1", "not for this server", applies=lambda frame: False),
        Query("SELECT * FROM shop.absent", "newer"),
        Query("SELECT 3", "older"),
    )
    async with watch(mysql84, advisors=reading(Source("mine", queries))) as watching:
        answer = await watching.until(lambda now: now.frame.latest.get("mine"))
    assert (answer.query, list(answer.rows)) == ("older", [(3,)])


async def test_a_missing_grant_comes_with_the_statement_that_mends_it(server):
    url = server.create_user("odd")
    async with watch(url) as watching:
        failure = await watching.until(lambda now: now.frame.failures.get("metrics"))
    assert failure.grant == "GRANT PROCESS ON *.* TO 'odd'@'%'"
    server.sql(failure.grant)
    async with watch(url) as watching:
        assert await watching.until(lambda now: now.frame.metric("trx_rseg_history_len") is not None)


async def test_arguments_stay_text(mysql84):
    hostile = ["x'); DROP TABLE shop.orders; --", "back\\", "{braces}"]
    query = Query("SELECT {values}", arguments=lambda frame: {"values": hostile})
    async with watch(mysql84, advisors=reading(Source("echo", (query,)))) as watching:
        answer = await watching.until(lambda now: now.frame.latest.get("echo"))
    assert list(answer.rows) == [tuple(hostile)]


async def test_a_source_is_dropped_when_its_signal_goes(mysql84):
    wanted = [True]
    source = Source("mine", (Query("SELECT 1"),), when=lambda frame: wanted[0])
    async with watch(mysql84, advisors=reading(source)) as watching:
        await watching.until(lambda now: "mine" in now.frame.latest)
        wanted[0] = False
        now = await watching.snapshot(lambda now: "mine" not in now.frame.latest)
    assert "mine" not in now.frame.failures


@pytest.mark.parametrize("hook", ["when", "applies", "arguments"])
async def test_a_source_that_raises_costs_only_itself(mysql84, hook):
    broken = {hook: lambda frame: 1 / 0}
    query = Query("SELECT 1", **({} if hook == "when" else broken))
    source = Source("mine", (query,), **(broken if hook == "when" else {}))
    async with watch(mysql84, advisors=reading(source)) as watching:
        now = await watching.snapshot(lambda now: "mine" in now.frame.failures)
    assert "ZeroDivisionError" in now.frame.failures["mine"].message
    assert now.state == "up"


async def test_a_slow_source_backs_off_and_shows_its_age(mysql84):
    slow = Source("slow", (Query("SELECT SLEEP(0.7)"),))
    async with watch(mysql84, advisors=reading(slow)) as watching:
        now = await watching.snapshot(lambda now: (now.frame.age("slow") or 0) > 1.5)
    assert now.frame.age("status") == 0


async def test_everything_works_with_room_for_one_connection(server):
    url = server.create_user("watcher", "ALL ON *.*")
    server.sql("ALTER USER watcher WITH MAX_USER_CONNECTIONS 1")
    holder = server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'held' WHERE id = 7")
    server.session().start("UPDATE orders SET note = 'waits' WHERE id = 7")
    async with watch(url) as watching:
        now = await watching.snapshot(lambda now: [wait.root for wait in now.locks.waits] == [holder.id])
    assert len(now.frame.tick.own_sessions) == 1
    assert now.purge.history_list_length is not None


async def test_a_request_is_read_once(mysql84):
    async with watch(mysql84) as watching:
        watching.monitor.request(watching.name, Source("once", (Query("SELECT UUID()"),)))
        first = await watching.until(lambda now: now.frame.latest.get("once"))
        assert (await watching.ticks(3)).frame.latest["once"] is first


async def test_a_changed_variable_leaves_a_mark(mysql84):
    marks = []
    async with watch(mysql84) as watching:
        watching.monitor.subscribe(
            lambda update: marks.extend(m for m in update.marks if m.kind == "variable")
        )
        await watching.until(lambda now: now.server.max_connections)
        mysql84.sql("SET GLOBAL max_connections = 177")
        mysql84.sql("UPDATE shop.orders SET total = total + 1 WHERE id = 1")
        await watching.until(lambda now: marks)
    # Who set it is read a moment later, and is left out if that falls into the next sample.
    told = [mark.text.removesuffix(" (set by root@localhost)") for mark in marks]
    assert told == ["max_connections changed from 151 to 177"]


async def test_a_listener_that_raises_is_not_swallowed(mysql84):
    monitor = Monitor([target_of(mysql84)])
    monitor.subscribe(lambda update: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        async with monitor:
            await monitor.wait()


async def test_servers_come_and_go_while_it_runs(mysql84, mariadb):
    url = mariadb.create_user("watcher", "ALL ON *.*")
    async with watch(mysql84) as watching:
        monitor = watching.monitor
        monitor.add(target_of(url))
        await monitor.until(lambda moment: moment[mariadb.name].now.server.flavor == "mariadb", 60)
        await monitor.remove(mariadb.name)
        assert list(monitor.moment) == [mysql84.name]
        wait_for(lambda: not threads_of(mariadb, "watcher"))


async def test_a_frozen_server_does_not_hold_up_the_others(mysql84, sandbox):
    frozen = sandbox.start("mariadb")
    async with watch(mysql84, frozen) as watching:
        await watching.monitor.until(lambda moment: not moment[frozen.name].now.server.missing, 60)
        frozen.freeze()
        await watching.monitor.until(lambda moment: moment[frozen.name].now.state == "stalled", 60)
        assert (await watching.ticks(3)).frame.age("status") == 0


@pytest.mark.parametrize(
    "blocked", ["UPDATE orders SET note = 'waits' WHERE id = 7", "ALTER TABLE orders FORCE"]
)
async def test_in_a_large_fleet_a_calm_server_is_read_less_until_it_is_in_trouble(mysql84, sandbox, blocked):
    async with watch(mysql84, *absent_fleet(mysql84, sandbox)) as watching:
        await watching.until(lambda now: now.frame.age("status") == 0 and now.sessions.age > 1.5)
        holder = mysql84.session()
        holder.run("BEGIN")
        holder.run("UPDATE orders SET state = 'held' WHERE id = 7")
        mysql84.session().start(blocked)
        await watching.until(lambda now: [root.session for root in now.locks.roots] == [holder.id])

        def fresh_at_every_tick(_):
            return all(past.sessions.age == 0 for past in watching.diagnosis.window.snapshots[-3:])

        await watching.until(fresh_at_every_tick)


def absent_fleet(server, sandbox):
    away = replace(target_of(server), port=sandbox.port())
    return [replace(away, name=f"away{number}") for number in range(LARGE_FLEET)]


async def test_a_fleet_is_read_less_only_while_it_is_large(mysql84, sandbox):
    others = absent_fleet(mysql84, sandbox)
    async with watch(mysql84) as watching:
        for target in others:
            watching.monitor.add(target)
        await watching.until(lambda now: now.frame.age("status") == 0 and now.sessions.age > 1.5)
        await watching.monitor.remove(others[0].name)
        await watching.until(
            lambda _: all(past.sessions.age == 0 for past in watching.diagnosis.window.snapshots[-4:])
        )


@pytest.mark.parametrize(
    "sessions", [Query("SELECT no_such_column"), Query("SELECT 1", applies=lambda frame: False)]
)
async def test_in_a_large_fleet_the_host_is_read_though_the_sessions_are_not(mysql84, sandbox, sessions):
    unreadable = reading(Source("sessions", (sessions,), blocks_on=None))
    async with watch(mysql84, *absent_fleet(mysql84, sandbox), advisors=unreadable) as watching:
        now = await watching.snapshot(lambda now: "host" in now.frame.previous)
    assert now.state == "up" and "sessions" not in now.frame.latest
