import pytest

from mysqltop.model.file_io import read_file_io
from mysqltop.model.memory import memory_total
from mysqltop.model.trends import memory_over
from tests.support.watching import watch

M = 2**20
TOTAL = "SELECT SUM(current_number_of_bytes_used) FROM performance_schema.memory_summary_global_by_event_name"


def hold(session, megabytes):
    for piece in range(megabytes):
        session.run(f"SET @piece_{piece} = REPEAT(_binary 'x', {M})")


async def read_again(watching, source):
    """A snapshot in which the source was asked after this call."""
    await watching.ticks(1)
    before = watching.now.frame.latest.get(source)
    watching.monitor.hurry(watching.name)
    return await watching.snapshot(lambda now: now.frame.latest.get(source) is not before)


@pytest.mark.versions("8.0", "8.4", "9.6")
async def test_events_and_areas_add_up_to_the_servers_own_total(server):
    async with watch(server) as watching:
        await watching.ticks(3)
        hold(server.session(), 30)
        memory = (await read_again(watching, "memory_events")).memory
        over_time = memory_over(watching.diagnosis.window)
    assert memory.total == pytest.approx(int(server.value(TOTAL)), rel=0.05)
    assert memory.total == sum(use.bytes for use in memory.events) == sum(use.bytes for use in memory.areas)
    assert memory_total(watching.now.frame) == watching.now.memory.total
    pool = next(use for use in memory.events if use.name == "memory/innodb/buf_buf_pool")
    assert pool.bytes == pytest.approx(memory.buffer_pool, rel=0.1) and pool.growth_per_second == 0
    for seen in (memory, over_time):
        variables = next(use for use in seen.events if "user_var_entry" in use.name)
        assert variables.bytes >= 30 * M and variables.growth_per_second > 0
    assert memory.resident > 30 * M and not memory.unavailable


@pytest.mark.versions("8.0", "8.4", "9.6", "mariadb")
async def test_the_largest_session_comes_first_and_ours_are_left_out(server):
    session = server.session("report")
    hold(session, 30)
    async with watch(server) as watching:
        now = await watching.snapshot(lambda now: now.memory.sessions)
        if server.version != "mariadb":
            events = await watching.until(lambda now: now.memory.sessions[0].events)
            assert "user_var_entry" in events[0].name
    largest = now.memory.sessions[0]
    assert (largest.id, largest.account.partition("@")[0]) == (session.id, "report")
    assert largest.bytes == pytest.approx(30 * M, rel=0.1)
    assert not {each.id for each in now.memory.sessions} & set(now.frame.tick.own_sessions)


async def test_mariadb_without_performance_schema_says_so_and_gives_its_own_count(mariadb):
    async with watch(mariadb) as watching:
        now = await watching.snapshot(lambda now: "memory_sessions" in now.frame.latest)
    assert now.memory.total is None and not now.memory.events
    assert "performance_schema is off" in str(now.memory.unavailable["events"])
    assert now.memory.reported == pytest.approx(mariadb.status("Memory_used"), rel=0.3)
    assert now.derive(read_file_io).missing


@pytest.mark.versions("5.7", "mariadb")
async def test_instruments_that_are_turned_on_late_give_events_but_no_total(sandbox, version):
    server = sandbox.start(version, {"performance_schema": "ON"})
    early = server.session()
    hold(early, 5)
    async with watch(server) as watching:
        off = (await watching.snapshot(lambda now: "memory_events" in now.frame.latest)).memory
        assert off.total is None and not off.events
        server.sql(off.unavailable["events"].sql)
        early.close()  # It frees what was never counted, which can take a counter below zero.
        session = server.session()
        hold(session, 20)
        on = (await read_again(watching, "memory_events")).memory
        assert on.total is None and "after start-up" in on.unavailable["total"].reason
        assert any("user_var_entry" in use.name for use in on.events)
        assert all(use.bytes > 0 for use in on.events)
        await watching.until(lambda now: now.memory.sessions and now.memory.sessions[0].id == session.id)


async def test_a_missing_grant_is_named(mysql84):
    async with watch(mysql84.create_user("viewer", "PROCESS ON *.*")) as watching:
        memory = (await watching.snapshot(lambda now: "memory_events" in now.frame.failures)).memory
    assert memory.missing.sql == "GRANT SELECT ON performance_schema.* TO 'viewer'@'%'"
    assert memory.total is None


@pytest.mark.versions("5.7", "8.4", "9.6")
async def test_the_files_that_commits_write_are_seen(server):
    server.load("UPDATE orders SET total = total + 1 WHERE id = 1", pause=0.01)
    async with watch(server) as watching:
        files = await watching.until(lambda now: now.derive(read_file_io).files)
    redo = next(file for file in files if file.kind == "redo")
    assert redo.written_bytes_per_second > 0 and redo.waiting > 0
    assert not redo.name.startswith("/")
