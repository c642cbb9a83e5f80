"""Whatever befalls the server or the link, both observers tell the truth and recover unaided.

How soon they tell it is measured in tests/benchmarks/faults.py.
"""

import asyncio
import contextlib

import pymysql
import pytest

from tests.faults.link import Link
from tests.faults.observers import ACCOUNTS, connections, create_accounts, eventually, observing
from tests.support.watching import threads_of


@pytest.fixture
def server(sandbox):
    server = sandbox.start("8.4", {"max_connections": 20})
    create_accounts(server)
    return server


def kill_ours(server):
    for row in threads_of(server, *ACCOUNTS):
        with contextlib.suppress(pymysql.Error):
            server.sql(f"KILL {row['id']}")


async def two_connections_each(server):
    await eventually(lambda: connections(server) == [2, 2])


async def test_a_frozen_server(sandbox, server):
    async with observing(sandbox, server) as observers:
        server.freeze()
        await observers.see(lambda now: now.state == "stalled", on_screen="stalled")
        await observers.keys_work()
        # Long enough for the watchdog to try a connection of its own.
        await observers.see(lambda now: now.wall - now.frame.tick.since > 6)
        (finding,) = observers.live.findings
        assert (finding.id, finding.severity) == ("server-stalled", "critical")
        assert "Last seen" in finding.evidence[0]
        server.thaw()
        await observers.see_all_well()
        await two_connections_each(server)
        assert "restart" not in observers.marks()


async def test_a_server_that_is_killed_restarted_and_replaced_by_another_version(sandbox, server):
    async with observing(sandbox, server) as observers:
        server.kill()
        await observers.see(lambda now: now.state == "down", on_screen="cannot be reached")
        await observers.keys_work()
        await asyncio.to_thread(server.restart)
        await observers.see_all_well()
        await observers.see(lambda now: now.server.queries_per_second is not None, on_screen="restarted")
        assert observers.marks().count("restart") == 1

        server.stop()
        successor = await asyncio.to_thread(sandbox.start, "mariadb", port=server.port)
        create_accounts(successor)
        await observers.see(lambda now: now.server.flavor == "mariadb", on_screen="MariaDB")
        await observers.see_all_well()
        await two_connections_each(successor)


async def test_killed_connections_and_a_full_server(sandbox, server):
    async with observing(sandbox, server) as observers:
        old = set(observers.live.now.frame.tick.own_sessions)
        kill_ours(server)
        await observers.see(lambda now: not old & set(now.frame.tick.own_sessions))
        await observers.see_all_well()

        with contextlib.suppress(pymysql.Error):
            for _ in range(30):
                server.session()
        await observers.see(lambda now: now.server.connections >= 20, on_screen="connections")

        server.sql("SET GLOBAL max_connections = 10")
        kill_ours(server)
        await observers.see(lambda now: now.state == "down", on_screen="too many connections")
        server.close_sessions()
        await observers.see_all_well()
        await two_connections_each(server)
        assert "restart" not in observers.marks()


async def test_a_revoked_grant_and_a_changed_password(sandbox, server):
    everyone = ", ".join(ACCOUNTS)
    async with observing(sandbox, server) as observers:
        server.sql(f"REVOKE SELECT ON performance_schema.* FROM {everyone}")
        server.sql(f"REVOKE PROCESS ON *.* FROM {everyone}")
        kill_ours(server)
        await observers.see(lambda now: now.state == "up" and "metrics" in now.frame.failures)
        assert observers.live.now.frame.failures["metrics"].grant.startswith("GRANT PROCESS")

        for account in ACCOUNTS:
            server.sql(f"ALTER USER {account} IDENTIFIED BY 'another'")
        kill_ours(server)
        await observers.see(lambda now: now.state == "down", on_screen="access denied")
        await observers.keys_work()

        server.sql(f"GRANT PROCESS ON *.* TO {everyone}")
        server.sql(f"GRANT SELECT ON performance_schema.* TO {everyone}")
        for account in ACCOUNTS:
            server.sql(f"ALTER USER {account} IDENTIFIED BY %s", [server.password])
        await observers.see_all_well()
        await two_connections_each(server)


async def test_a_link_that_is_slow_cut_in_mid_packet_and_half_open(sandbox, server):
    with Link(server, sandbox.port()) as link:
        async with observing(sandbox, server, link.port) as observers:
            link.delay = 0.3
            await observers.see(lambda now: now.frame.latest["status"].took >= 0.3 and now.state == "up")
            await observers.keys_work()
            link.delay = 0

            link.cut_next_answer()
            await eventually(lambda: not link.cut_is_pending)
            await observers.see_all_well()

            # Were new connections let in, a spare one might keep the status coming: see test_lost_link.py.
            link.lets_in.clear()
            link.go_half_open()
            await observers.see(lambda now: now.state == "stalled", on_screen="stalled")
            link.lets_in.set()
            await observers.see_all_well()
            await two_connections_each(server)
            assert "restart" not in observers.marks()
