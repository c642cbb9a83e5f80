"""Very many waiters or locks: the blocker is named, and nothing is sent that would stall others."""

import resource

import pytest

from mysqltop.sandbox import wait_for
from mysqltop.sandbox.incidents.locks.actors import NOTE, PAY, holding, waiting_for_row
from tests.support.watching import watch

WAITERS = 1000


def asked(now, source):
    reading = now.frame.latest.get(source)
    return reading and (reading.query, len(reading.rows))


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_a_thousand_waiters_on_one_row(sandbox, version):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))
    options = {"max_connections": 2000, "innodb_lock_wait_timeout": 600, "innodb_deadlock_detect": "OFF"}
    server = sandbox.start(version, options)
    holder = holding(server, "BEGIN", PAY)
    for _ in range(WAITERS):
        server.session().start(NOTE)
    wait_for(lambda: server.status("Innodb_row_lock_current_waits") >= WAITERS - 10)
    async with watch(server, interval=1) as watching:
        finding = await watching.finding(
            "row-lock-wait", lambda finding: len(finding.victims) >= WAITERS - 10
        )
        now = watching.now
    server.kill()
    assert (finding.sessions, finding.fix[0].sql) == ((holder.id,), f"KILL {holder.id}")
    assert "shop.orders (PRIMARY)" in finding.title
    if version == "8.4":
        query, rows = asked(now, "row_lock_waits")
        assert query == "heads" and rows <= WAITERS
    else:
        assert not {"transactions", "row_lock_waits", "row_locks"} & now.frame.latest.keys()


async def test_very_many_row_locks(mysql84):
    mysql84.sql(
        "CREATE TABLE big (id INT PRIMARY KEY) "
        "SELECT a.n * 1000 + b.n AS id FROM numbers a, numbers b WHERE a.n <= 20"
    )
    holder = holding(mysql84, "BEGIN", "SELECT COUNT(*) FROM big FOR UPDATE")
    waiter = waiting_for_row(mysql84, "DELETE FROM big WHERE id = 5005")
    async with watch(mysql84) as watching:
        now = await watching.snapshot(lambda now: now.locks.waits and now.locks.waits[0].data)
    [wait] = now.locks.waits
    assert (wait.waiter, wait.root, wait.object, wait.data) == (waiter.id, holder.id, "shop.big", "5005")
    assert asked(now, "row_locks") == ("heads", 1)
