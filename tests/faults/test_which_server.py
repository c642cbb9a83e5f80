"""One address, several servers: readings are never merged, and no action reaches the wrong one."""

import asyncio
import json

import pytest

from mysqltop.actions import explain as explaining
from mysqltop.actions.explain import explain, inspect_sample
from mysqltop.actions.offer import Offer, Step, kill_offer
from mysqltop.actions.run import perform
from mysqltop.actions.session import inspect_session
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.api import Query, Source
from mysqltop.cli.main import main
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
from mysqltop.errors import UsageError
from mysqltop.readings import ServerIdentity
from mysqltop.sampling import watchdog
from mysqltop.store.rewind import Rewind
from tests.faults.proxies import FIRST_SESSION_ID, Balancer, Proxy
from tests.support.watching import reading, threads_of, watch

pytestmark = pytest.mark.versions("8.4", "mariadb")


@pytest.fixture
def other(shared_servers, version, server):
    """A second server, with the same password."""
    with shared_servers.borrow(version) as other:
        yield other


@pytest.fixture
def impatient():
    return load_advisors(settings=AdviceSettings(thresholds={"row-lock-wait": {"seconds": 1}}), user=False)


def lock_wait(server):
    holder = server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'held' WHERE id = 7")
    server.load("UPDATE orders SET note = 'waits' WHERE id = 7")
    return holder


def twin_on(other, server):
    """Bring both servers to the same next session id, and return the session that gets it on `other`."""
    ahead, behind = server.session(), other.session()
    for each, count in ((server, behind.id - ahead.id), (other, ahead.id - behind.id)):
        for _ in range(count):
            each.session().close()
    return other.session()


async def command(capsys, *words):
    status = await asyncio.to_thread(main, [*words, "--no-defaults", "--interval=0.1"])
    return status, capsys.readouterr().out


async def test_behind_a_load_balancer_one_server_is_read_and_killed_on(server, other, impatient):
    innocent, holder = twin_on(other, server), lock_wait(server)
    assert innocent.id == holder.id
    async with Balancer([server, other]) as balancer, watch(balancer.url(), advisors=impatient) as watching:
        assert (await watching.finding("row-lock-wait")).sessions == (holder.id,)
        assert f":{server.port} is shown" in (await watching.finding("several-servers")).title
        first = watching.now.frame.tick
        balancer.servers.reverse()
        balancer.cut_connections()
        now = await watching.snapshot(
            lambda now: len(set(now.frame.tick.own_sessions) - set(first.own_sessions)) == 2
        )
        assert (now.frame.tick.identity, now.frame.tick.started) == (first.identity, first.started)
        assert set(now.frame.tick.own_sessions) <= {row["id"] for row in threads_of(server, "root")}
        for _ in balancer.servers:  # Whichever's turn it is.
            assert (await inspect_session(watching.monitor, now, holder.id)).session.transaction
        (outcome,) = await perform(watching.monitor, kill_offer(now, [holder.id], "session"))
    assert outcome.result == "done"
    assert holder.id not in {row["id"] for row in server.records("SHOW PROCESSLIST")}
    assert innocent.value("SELECT 1") == 1


@pytest.mark.versions("mariadb")
@pytest.mark.parametrize(("kind", "words"), [(Balancer, "several servers"), (Proxy, "a proxy")])
async def test_snapshot_and_doctor_say_so(server, other, capsys, kind, words):
    async with kind([server, other]) as between:
        status, output = await command(
            capsys, "snapshot", between.url(), "--format=json", "--fail-on=warning"
        )
        (document,) = json.loads(output)["servers"]
        (finding,) = [each for each in document["findings"] if each["id"] == "several-servers"]
        assert status == 1 and words in finding["title"].lower()
        _, output = await command(capsys, "doctor", between.url())
    assert words in " ".join(output.split()) and "own host and port" in output


@pytest.mark.versions("mariadb")
async def test_a_balancer_that_never_gives_our_server_again_costs_only_new_connections(server, other):
    holder = lock_wait(server)
    async with Balancer([server]) as balancer, watch(balancer.url()) as watching:
        now = await watching.snapshot(lambda now: now.locks.waits and len(now.frame.tick.own_sessions) == 2)
        balancer.servers = [other]
        server.sql(f"KILL {now.frame.tick.own_sessions[0]}")
        await watching.finding("several-servers")
        later = await watching.snapshot(lambda now: now.frame.age("status") == 0)
        assert later.frame.tick.identity == now.frame.tick.identity
        (outcome,) = await perform(watching.monitor, kill_offer(later, [holder.id], "session"))
        assert outcome.result == "done"
        server.sql(f"KILL {later.frame.tick.own_sessions[0]}")
        await watching.finding("failover")


async def test_a_failover_is_told_as_one(server, other, impatient):
    holder, past = lock_wait(server), Rewind()
    async with Balancer([server]) as balancer, watch(balancer.url(), advisors=impatient) as watching:
        await watching.finding("row-lock-wait")
        before = watching.now
        found = await inspect_sample(watching.monitor, before, "SELECT * FROM orders", "shop")
        watching.monitor.subscribe(past.append)
        await watching.ticks(1)
        balancer.servers = [other]
        balancer.cut_connections()
        title = (await watching.finding("failover")).title
        await watching.until(lambda now: now.frame.setting("port") == other.port)
        assert f":{other.port} now answers in place of " in title and title.endswith(f":{server.port}")
        assert not {each.id for each in watching.diagnosis.findings} & {"server-stalled", "several-servers"}

        (outcome,) = await perform(watching.monitor, kill_offer(before, [holder.id], "connection"))
        await explain(watching.monitor, found, before)
    assert (outcome.result, outcome.reason) == ("skipped", "another server now answers at this address")
    assert "another server" in found.unavailable["plan"].reason
    assert not [packet for packet in balancer.sent if b"\x03KILL" in packet or b"\x03EXPLAIN" in packet]
    marks = past.marks
    kinds = [mark.kind for mark in marks]
    assert kinds.count("failover") == 1 and not {"restart", "variable"} & set(kinds)
    assert [mark.unseen for mark in marks if (mark.kind, mark.id) == ("ended", "row-lock-wait")] == [True]
    assert {tick.identity.port for tick in past.ticks()} == {str(server.port), str(other.port)}


@pytest.mark.versions("mariadb")
async def test_a_new_server_id_is_no_other_server(server):
    async with watch(server) as watching:
        first = await watching.snapshot(lambda now: len(now.frame.tick.own_sessions) == 2)
        server.sql("SET GLOBAL server_id = 7")
        now = await watching.snapshot(lambda now: now.frame.setting("server_id") == 7)
        assert [each.result for each in await perform(watching.monitor, Offer(now, (Step("DO 1"),)))] == [
            "done"
        ]
        tick = (await watching.ticks()).frame.tick
    assert not tick.other_servers and not tick.is_failover_from(first.frame.tick)


@pytest.mark.versions("mariadb")
async def test_through_a_proxy_no_action_runs(server):
    holder = lock_wait(server)
    async with Proxy([server]) as proxy, watch(proxy.url()) as watching:
        assert "actions are off" in (await watching.finding("several-servers")).title
        await watching.until(lambda now: now.locks.waits and len(now.frame.tick.own_sessions) == 2)
        now = await watching.ticks()
        own = now.frame.tick.own_sessions
        assert max(own) < FIRST_SESSION_ID and {now.sessions.by_id[id].role for id in own} == {"monitor"}
        for action in (
            perform(watching.monitor, kill_offer(now, [holder.id], "session")),
            inspect_session(watching.monitor, now, holder.id),
        ):
            with pytest.raises(UsageError, match=r"a proxy.*server's own host and port"):
                await action
    assert holder.value("SELECT 1") == 1


@pytest.mark.versions("8.4")
async def test_through_a_proxy_a_hanging_read_is_not_sent_again(server, other, monkeypatch):
    monkeypatch.setattr(watchdog, "SUSPECT_AFTER", 0.5)
    for each in (server, other):
        each.session().run("SELECT GET_LOCK('hangs', 0)")
    hangs = Source("hangs", (Query("SELECT /*+ MAX_EXECUTION_TIME(200000) */ GET_LOCK('hangs', 200)"),))
    async with Proxy([server, other]) as proxy, watch(proxy.url(), advisors=reading(hangs)) as watching:
        await watching.until(lambda now: now.frame.unanswered)
        await watching.ticks(4)
    assert sum(b"GET_LOCK" in packet for packet in proxy.sent) == 1


@pytest.mark.versions("8.4")
async def test_the_kill_of_our_own_explain_does_not_follow_a_failover(server, other, monkeypatch):
    monkeypatch.setattr(explaining, "DEADLINE", 3.0)
    slow = "SELECT /*+ MAX_EXECUTION_TIME(900000) */ * FROM (SELECT SLEEP(250) AS n) d WHERE n = 0"
    async with Balancer([server]) as balancer, watch(balancer.url()) as watching:
        now = await watching.snapshot(lambda now: len(now.frame.tick.own_sessions) == 2)
        found = await inspect_sample(watching.monitor, now, slow, "shop")
        running = asyncio.create_task(explain(watching.monitor, found))
        await watching.until(lambda _: any(b"\x03EXPLAIN" in packet for packet in balancer.sent))
        balancer.servers = [other]
        for id in now.frame.tick.own_sessions:
            server.sql(f"KILL {id}")
        await running
    assert "may still run it: another server" in found.unavailable["plan"].reason
    assert not [packet for packet in balancer.sent if b"\x03KILL" in packet]


def test_variables_from_another_server_than_the_login_reached_reveal_a_proxy():
    route = Route(Target())
    ours, theirs = (ServerIdentity(name, "3306", "/data/", "1") for name in ("db1", "db2"))
    route.follow(ours)
    route.check_variables(ours)
    assert not route.proxied
    route.check_variables(theirs)
    assert (route.proxied, route.identity, route.other_servers) == (True, ours, (theirs,))
