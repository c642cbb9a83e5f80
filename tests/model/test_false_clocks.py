"""Ages that the server reports wrongly, or not at all."""

from datetime import datetime, timedelta

import pytest

from mysqltop.cli.main import main
from mysqltop.model.replication.lag import _heartbeat_age
from mysqltop.sandbox import wait_for
from tests.support.watching import watch

DAY = 86_400


@pytest.mark.parametrize("shift", [-DAY, DAY])
async def test_set_timestamp_falsifies_no_age(server, shift):
    runner, holder = server.session(), server.session()
    for session in (runner, holder):
        session.run(f"SET TIMESTAMP = UNIX_TIMESTAMP() + {shift}")
    holder.run("BEGIN")
    holder.run("SELECT * FROM products WHERE id = 1 FOR UPDATE")
    runner.start("SELECT SLEEP(100)")
    async with watch(server) as watching:
        await watching.ticks(2)
        now = await watching.snapshot(lambda s: shift > 0 or s.sessions.by_id[runner.id].seconds >= 1)
    for session in (now.sessions.by_id[runner.id], now.sessions.by_id[holder.id]):
        assert 0 <= session.seconds < 90
    assert 0 <= now.sessions.by_id[holder.id].transaction.seconds < 90


async def test_set_timestamp_on_mariadb_with_performance_schema(sandbox):
    server = sandbox.start("mariadb", {"performance_schema": "ON"})
    runner = server.session()
    runner.run(f"SET TIMESTAMP = UNIX_TIMESTAMP() - {DAY}")
    runner.start("SELECT SLEEP(100)")
    async with watch(server) as watching:
        now = await watching.snapshot(lambda s: "true_ages" in s.frame.latest)
    assert now.sessions.by_id[runner.id].seconds < 90


@pytest.mark.versions("8.4")
async def test_a_statement_that_worked_first_has_waited_only_since(server):
    gate, holder, late = server.session(), server.session(), server.session()
    gate.run("SELECT GET_LOCK('b', 0)")
    holder.run("BEGIN")
    holder.run("SELECT * FROM products LIMIT 1")
    altering = server.session()
    altering.start("ALTER TABLE products COMMENT 'x'")
    wait_for(lambda: "metadata" in server.state_of(altering))
    async with watch(server) as watching:
        late.start("SELECT SLEEP(4), GET_LOCK('b', 100)")
        now = await watching.snapshot(lambda s: late.id in s.locks.by_waiter)
    assert now.locks.by_waiter[late.id].seconds <= now.sessions.by_id[late.id].seconds - 3
    assert now.locks.by_waiter[altering.id].at_most, "it was not seen to begin"


def heartbeat_age(true_age, writer_hours, estimate, replica_hours=2):
    utc = datetime(2026, 3, 1, 12)
    row = {
        "ts": (utc + timedelta(hours=writer_hours, seconds=-true_age)).isoformat(),
        "utc_now": str(utc),
        "local_now": str(utc + timedelta(hours=replica_hours)),
    }
    return _heartbeat_age(row, estimate)


@pytest.mark.parametrize("hours", [-12, -8, -3.5, 0, 1, 2, 5.5, 5.75, 9, 14])
@pytest.mark.parametrize("lag", [0.5, 45, 1800, 7300])
def test_a_heartbeat_from_any_time_zone_gives_the_lag(hours, lag):
    assert heartbeat_age(lag, hours, estimate=int(lag)) == pytest.approx(lag)


@pytest.mark.parametrize(("hours", "lag"), [(0, 200), (0, 5000), (2, 200), (9, 200)])
def test_a_heartbeat_still_shows_lag_that_the_replica_misses(hours, lag):
    assert heartbeat_age(lag, hours, estimate=0) == pytest.approx(lag)


def test_snapshot_does_not_give_a_statements_age_as_its_wait(mysql84, capsys):
    holder, altering = mysql84.session(), mysql84.session()
    holder.run("BEGIN")
    holder.run("SELECT * FROM products LIMIT 1")
    altering.start("ALTER TABLE products COMMENT 'x'")
    wait_for(
        lambda: any(
            "metadata" in (r["state"] or "") and r["time"] >= 4 for r in mysql84.records("SHOW PROCESSLIST")
        )
    )
    main(["snapshot", "--no-defaults", "--interval=0.2", mysql84.url])
    said = capsys.readouterr().out
    assert "longest at most" in said and "may have worked first" in said and "has waited" not in said
