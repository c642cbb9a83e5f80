import asyncio
import dataclasses
import itertools
import json
import stat

import msgspec
import pytest

from mysqltop.actions import run
from mysqltop.actions.log import log_path
from mysqltop.actions.offer import Offer, Step, enable_offer, fix_offer, kill_offer
from mysqltop.actions.run import perform
from mysqltop.api import Fix
from mysqltop.errors import UsageError
from mysqltop.model.flush_checklist import flush_checklist
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.prepared import Prepared
from tests.support.watching import target_of, watch

SLEEP = "SELECT SLEEP(200)"


def holder_of(server, row=7):
    session = server.session()
    session.run("BEGIN")
    session.run(f"UPDATE orders SET state = 'held' WHERE id = {row}")
    return session


def connected(server, session):
    return any(row["id"] == session.id for row in server.records("SHOW PROCESSLIST"))


async def seeing(watching, session, condition=lambda seen: True):
    def ready(now):
        seen = now.sessions.by_id.get(session.id)
        return seen and condition(seen) and "kill_procedures" in now.frame.latest

    return await watching.snapshot(ready)


async def results(watching, offer):
    return [(outcome.result, outcome.reason) for outcome in await perform(watching.monitor, offer)]


async def test_a_kill_is_run_logged_and_marked(server):
    holder, marks = holder_of(server), []
    async with watch(server) as watching:
        watching.monitor.subscribe(lambda update: marks.extend(m for m in update.marks if m.kind == "action"))
        now = await seeing(watching, holder, lambda seen: seen.transaction)
        assert await results(watching, fix_offer(now, Fix("End it", f"KILL {holder.id}"))) == [("done", "")]
        await watching.until(lambda _: marks)
    wait_for(lambda: not connected(server, holder))
    assert [mark.text for mark in marks] == [f"Done: KILL {holder.id}"]
    entry = json.loads(log_path().read_text())
    assert (entry["server"], entry["sql"], entry["result"]) == (server.name, f"KILL {holder.id}", "done")
    assert stat.S_IMODE(log_path().stat().st_mode) == 0o600


@pytest.mark.parametrize("next_statements", [(), ("BEGIN", "UPDATE orders SET state = 'held' WHERE id = 8")])
async def test_a_session_that_has_left_its_transaction_is_spared(server, next_statements):
    holder = holder_of(server)
    async with watch(server) as watching:
        now = await seeing(watching, holder, lambda seen: seen.transaction and seen.transaction.rows_modified)
        offer = kill_offer(now, [holder.id], "session")
        for statement in ("COMMIT", *next_statements):
            holder.run(statement)
        assert await results(watching, offer) == [("skipped", f"session {holder.id} has moved on")]
    assert holder.value("SELECT 1") == 1


async def test_only_the_statement_that_was_shown_is_cancelled(server):
    stays, moves, goes = sessions = [server.session() for _ in range(3)]
    running = [session.start(SLEEP) for session in sessions]
    async with watch(server) as watching:
        now = await watching.snapshot(lambda now: sum(s.statement == SLEEP for s in now.sessions.all) == 3)
        offer = kill_offer(now, [session.id for session in sessions], "statement")
        server.sql(f"KILL QUERY {moves.id}")
        running[1].exception(60)
        following = moves.start("SELECT SLEEP(201)")
        goes.close()
        await seeing(watching, moves, lambda seen: "201" in (seen.statement or ""))
        wait_for(lambda: not connected(server, goes))
        assert await results(watching, offer) == [
            ("done", ""),
            ("skipped", f"session {moves.id} has moved on"),
            ("skipped", f"session {goes.id} has gone"),
        ]
    running[0].exception(60)
    assert (stays.value("SELECT 1"), following.done()) == (1, False)


@pytest.mark.versions("8.0", "8.4", "mariadb")
async def test_a_prepared_statement_is_cancelled_by_its_text_too(sandbox, version):
    server = sandbox.start(version, {"performance_schema": "ON"})
    seconds = itertools.count(200)
    (client,) = server.load(lambda _: Prepared(f"SELECT SLEEP({next(seconds)})")).sessions
    async with watch(server) as watching:
        now = await seeing(watching, client, lambda seen: seen.statement == SLEEP)
        offer = kill_offer(now, [client.id], "statement")
        assert await results(watching, offer) == [("done", "")]
        await seeing(watching, client, lambda seen: "201" in (seen.statement or ""))
        assert await results(watching, offer) == [("skipped", f"session {client.id} has moved on")]


async def test_a_busy_client_can_be_ended_whatever_it_is_doing(mysql84):
    (client,) = mysql84.load(lambda chance: f"SELECT {chance.random()}", pause=0.01).sessions
    async with watch(mysql84) as watching:
        offer = kill_offer(await seeing(watching, client), [client.id], "connection")
        assert await results(watching, offer) == [("done", "")]
    wait_for(lambda: not connected(mysql84, client))


async def test_nothing_is_run_on_a_server_that_has_restarted(sandbox):
    server = sandbox.start("mariadb")
    async with watch(server) as watching:
        now = await watching.snapshot(lambda now: (now.server.uptime or 0) > 4)
        server.restart()
        offer = Offer(now, (Step("SET GLOBAL max_connections = 33"),))
        assert await results(watching, offer) == [("skipped", "the server has restarted")]
        assert server.value("SELECT @@max_connections") != 33
        server.stop()
        successor = sandbox.start("mariadb", port=server.port)
        assert await results(watching, offer) == [("skipped", "another server now answers at this address")]
        assert successor.value("SELECT @@max_connections") != 33


async def test_a_read_only_target_is_never_changed(mysql84):
    async with watch(dataclasses.replace(target_of(mysql84), read_only=True)) as watching:
        with pytest.raises(UsageError, match="read-only"):
            await perform(watching.monitor, Offer(watching.now, (Step("SET GLOBAL max_connections = 33"),)))
    assert mysql84.value("SELECT @@max_connections") != 33


async def test_no_kill_is_offered_for_the_servers_threads_or_ours(mysql84):
    async with watch(mysql84) as watching:
        now = await watching.snapshot(lambda now: {"system", "monitor"} <= {s.role for s in now.sessions.all})
    for session in (each for each in now.sessions.all if each.role != "client"):
        with pytest.raises(UsageError, match="No kill is offered"):
            fix_offer(now, Fix("A plugin's idea", f" kill connection {session.id};"))
    with pytest.raises(UsageError, match="judgement"):
        fix_offer(now, Fix("Skip it", "SET GLOBAL sql_replica_skip_counter = 1", manual=True))


async def test_a_kill_works_when_there_is_no_room_for_another_connection(mysql84):
    url = mysql84.create_user("watcher", "ALL ON *.*")
    mysql84.sql("ALTER USER watcher WITH MAX_USER_CONNECTIONS 2")
    holder = holder_of(mysql84)
    async with watch(url) as watching:
        now = await seeing(watching, holder, lambda seen: seen.transaction)
        assert await results(watching, kill_offer(now, [holder.id], "session")) == [("done", "")]
        assert (await watching.ticks()).state == "up"


async def test_a_refused_kill_says_why(mysql84):
    holder = holder_of(mysql84)
    async with watch(mysql84.create_user("watcher", "PROCESS ON *.*")) as watching:
        now = await seeing(watching, holder, lambda seen: seen.transaction)
        ((result, reason),) = await results(watching, kill_offer(now, [holder.id], "session"))
    assert (result, "not owner" in reason) == ("failed", True)


@pytest.mark.versions("5.7", "8.4", "mariadb")
@pytest.mark.parametrize("provider", ["rds", "az"])
async def test_the_providers_procedure_stands_in_for_kill(server, provider):
    """Procedures of the providers' names and signatures, on a real server."""
    procedures = {f"mysql.{provider}_kill": "KILL id", f"mysql.{provider}_kill_query": "KILL QUERY id"}
    url = server.create_user("watcher", "PROCESS ON *.*", "EXECUTE ON *.*")
    session = server.session()
    session.start(SLEEP)
    try:
        for name, body in procedures.items():
            server.sql(f"CREATE PROCEDURE {name}(id BIGINT) {body}")
        async with watch(server) as watching:
            (step,) = kill_offer(await seeing(watching, session), [session.id], "session").steps
            assert step.sql == f"KILL {session.id}"
        async with watch(url) as watching:
            now = await seeing(watching, session, lambda seen: seen.statement)
            for scope, name in zip(("statement", "connection"), reversed(procedures), strict=True):
                offer = kill_offer(now, [session.id], scope)
                assert offer.steps[0].sql == f"CALL {name}({session.id})"
                assert await results(watching, offer) == [("done", "")]
        wait_for(lambda: not connected(server, session))
    finally:
        for name in procedures:
            server.sql(f"DROP PROCEDURE IF EXISTS {name}")


@pytest.mark.versions("5.7", "8.0", "8.4", "9.6")
async def test_counters_are_turned_on_and_off_again(server):
    enabled = "SELECT name FROM information_schema.innodb_metrics WHERE status = 'enabled'"
    before = server.sql(enabled)
    async with watch(server) as watching:
        now = await watching.ticks(2)
        unavailable = [line.missing for line in flush_checklist(watching.diagnosis.window) if line.missing]
        offer = enable_offer(now, unavailable)
        assert {result for result, _ in await results(watching, offer)} == {"done"}
        assert len(server.sql(enabled)) > len(before)
        await results(watching, Offer(now, tuple(Step(step.undo) for step in offer.steps)))
    assert server.sql(enabled) == before


async def test_no_password_reaches_the_log(mysql84):
    async with watch(mysql84) as watching:
        now = await watching.ticks(1)
        steps = (
            Step("CREATE USER u IDENTIFIED BY 'hunter2'"),
            Step("ALTER USER u u IDENTIFIED BY 'hunter2'"),
        )
        outcomes = await perform(watching.monitor, Offer(now, steps))
    assert [outcome.result for outcome in outcomes] == ["done", "failed"]
    assert "hunter2" not in log_path().read_text() + "".join(map(str, outcomes))


@pytest.mark.versions("8.4", "mariadb")
@pytest.mark.parametrize(
    ("scope", "left"), [("statement", "is still running"), ("connection", "is still connected")]
)
async def test_a_kill_that_is_accepted_but_misses_is_not_called_done(server, monkeypatch, scope, left):
    monkeypatch.setattr(run, "GONE_WITHIN", 0.2)
    session = server.session()
    session.start(SLEEP)
    async with watch(server) as watching:
        now = await seeing(watching, session, lambda seen: seen.statement)
        (step,) = kill_offer(now, [session.id], scope).steps
        ((result, reason),) = await results(
            watching, Offer(now, (msgspec.structs.replace(step, sql="DO 0"),))
        )
    assert (result, reason.endswith(f"session {session.id} {left}")) == ("sent", True)


async def test_an_action_that_times_out_leaves_a_borrowed_connection_to_the_sampler(mysql84):
    url = mysql84.create_user("watcher", "ALL ON *.*")
    mysql84.sql("ALTER USER watcher WITH MAX_USER_CONNECTIONS 2")
    holder = mysql84.session()
    holder.run("SELECT GET_LOCK('held', 0)")
    async with watch(url) as watching:
        now = await watching.snapshot(lambda now: len(now.frame.tick.own_sessions) == 2)
        async with watching.monitor.connection(watching.name) as borrowed:
            waits = asyncio.create_task(borrowed.query("DO GET_LOCK('held', 200)"))
            await asyncio.to_thread(wait_for, lambda: mysql84.state_of(borrowed) == "User lock")
            queued = asyncio.create_task(borrowed.query("SET GLOBAL max_connections = 33"))
            await asyncio.sleep(0)
            assert waits.cancel() and queued.cancel()
            await asyncio.wait([waits, queued])
        holder.close()
        assert (await borrowed.query("SELECT 7")).rows == [(7,)]
        assert (await watching.ticks()).frame.tick.own_sessions == now.frame.tick.own_sessions
    assert mysql84.value("SELECT @@max_connections") != 33
