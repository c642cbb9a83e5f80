import asyncio

import pytest

from mysqltop.api import Query, Source
from mysqltop.errors import ServerError
from mysqltop.sampling.sampler import INTERRUPTED
from tests.support.watching import reading, threads_of, watch


def hanging(server, name, **options):
    """A source whose read waits until the server's test sessions are closed."""
    server.session().run(f"SELECT GET_LOCK('{name}', 0)")
    query = Query(f"SELECT /*+ MAX_EXECUTION_TIME(200000) */ GET_LOCK('{name}', 200)")
    return Source(name, (query,), **options)


def asking(server, name):
    return [row for row in threads_of(server, "watcher") if name in (row["info"] or "")]


async def test_a_hanging_source_is_not_asked_again_and_the_others_go_on(mysql84):
    later = Source("later", (Query("SELECT 1"),), blocks_on="replication", order=99)
    url = mysql84.create_user("watcher", "ALL ON *.*")
    async with watch(url, advisors=reading(hanging(mysql84, "hangs", order=3), later)) as watching:
        await watching.until(lambda now: "hangs" in now.frame.failures)
        began = watching.now.clock
        # Long enough for the watchdog to have looked at the silent connection.
        await watching.until(lambda now: now.clock > began + 4 and now.frame.age("later") == 0)
        assert [row["time"] >= 4 for row in asking(mysql84, "hangs")] == [True]
        mysql84.close_sessions()
        await watching.until(lambda now: "hangs" in now.frame.latest and "hangs" not in now.frame.failures)


async def test_a_read_whose_connection_went_no_longer_counts_as_hanging(mysql84):
    async with watch(mysql84.create_user("watcher", "ALL ON *.*")) as watching:
        watching.monitor.request(watching.name, hanging(mysql84, "once"))
        await watching.until(lambda now: now.frame.unanswered == ["once"])
        mysql84.sql(f"KILL {asking(mysql84, 'once')[0]['id']}")
        now = await watching.snapshot(lambda now: not now.frame.unanswered)
    assert now.frame.failures["once"] == INTERRUPTED


@pytest.mark.parametrize("kinds", [("innodb", "tables"), (None, "innodb")])
async def test_a_server_is_not_stalled_because_both_connections_hang_in_other_reads(sandbox, kinds):
    server = sandbox.start("8.4")  # A young one, whose restarts are told by its connection ids.
    sources = [hanging(server, f"hangs{n}", blocks_on=kind, order=90 + n) for n, kind in enumerate(kinds)]
    names = {source.name for source in sources}
    url = server.create_user("watcher", "ALL ON *.*")
    async with watch(url, advisors=reading(*sources, beside="server-stalled")) as watching:
        first = await watching.snapshot(lambda now: names <= now.frame.failures.keys(), 30)
        await watching.until(lambda now: now.clock > first.clock + 2 and now.frame.age("sessions") == 0, 30)
        now = await watching.snapshot(lambda now: now.state == "up")
        assert {row["id"] for row in threads_of(server, "watcher")} == set(now.frame.tick.own_sessions)
        assert len(now.frame.tick.own_sessions) == 3
        assert (await watching.ticks(4)).frame.tick.own_sessions == now.frame.tick.own_sessions
        finding = await watching.finding("server-stalled", lambda finding: "reads hang" in finding.title)
        assert "disk" in finding.fix[0].text
        server.close_sessions()
        await watching.until(lambda now: names <= now.frame.latest.keys())
        await watching.until(lambda now: len(now.frame.tick.own_sessions) == 2)
        assert (await watching.ticks()).frame.tick.started == first.frame.tick.started


async def test_the_status_is_read_while_one_connection_hangs_and_the_other_is_slow(mysql84):
    slow = [Source(f"slow{n}", (Query("SELECT SLEEP(0.2)"),), blocks_on="tables") for n in range(40)]
    hangs = hanging(mysql84, "hangs", blocks_on=None, order=90)
    async with watch(mysql84, advisors=reading(hangs, *slow)) as watching:
        await watching.until(
            lambda now: len(now.frame.tick.own_sessions) == 3 and now.frame.age("status") == 0, 30
        )


async def test_a_spare_connection_that_hangs_too_is_kept_and_not_replaced(mysql84):
    sources = [
        hanging(mysql84, "hangs0", blocks_on="innodb", order=90),
        hanging(mysql84, "hangs1", blocks_on=None, order=91),
        hanging(mysql84, "hangs2", blocks_on=None, order=92),
    ]
    async with watch(mysql84.create_user("watcher", "ALL ON *.*"), advisors=reading(*sources)) as watching:
        await watching.until(lambda _: len(asking(mysql84, "hangs")) == 3, 30)
        (spare,) = asking(mysql84, "hangs2")
        mysql84.sql(f"KILL {asking(mysql84, 'hangs0')[0]['id']}")
        assert spare["id"] in (await watching.ticks(6)).frame.tick.own_sessions


async def test_the_spare_connection_is_never_lent_for_an_action(mysql84):
    sources = [hanging(mysql84, "hangs0", order=90), hanging(mysql84, "hangs1", blocks_on=None, order=91)]
    url = mysql84.create_user("watcher", "ALL ON *.*")
    mysql84.sql("ALTER USER watcher WITH MAX_USER_CONNECTIONS 3")
    async with watch(url, advisors=reading(*sources)) as watching:
        await watching.until(lambda now: len(now.frame.unanswered) == 2)
        await watching.until(lambda now: len(now.frame.tick.own_sessions) == 3)
        with pytest.raises(ServerError, match="max_user_connections"):
            async with watching.monitor.connection(watching.name):
                pass


@pytest.mark.parametrize("another_read_hangs", [False, True])
async def test_a_server_is_not_stalled_because_this_machine_is_too_busy_to_ask(
    mysql84, monkeypatch, another_read_hangs
):
    free = asyncio.Event()
    async with watch(mysql84) as watching:
        await watching.until(lambda now: "status" in now.frame.previous)
        if another_read_hangs:
            watching.monitor.request(watching.name, hanging(mysql84, "once"))
            await watching.until(lambda now: now.frame.unanswered)

        async def turn():
            if "_fast_round" in asyncio.current_task().get_coro().__qualname__:
                await free.wait()

        monkeypatch.setattr(watching.monitor.pace, "turn", turn)
        assert (await watching.snapshot(lambda now: now.frame.age("status") > 4)).state == "up"
        free.set()
        await watching.until(lambda now: now.frame.age("status") == 0)
