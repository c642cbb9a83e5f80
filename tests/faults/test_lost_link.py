"""A link dies silently, at each point of a tick, and new connections work."""

import asyncio
import math

import pytest

from mysqltop.api import Query, Source
from mysqltop.sampling import source_reader, watchdog
from tests.faults.link import Link
from tests.support.watching import reading, watch

STATUS, KEEP_ALIVE, QUICK_READ, OTHER_READ = "GLOBAL STATUS", "DO 0", "quick_read", "other_read"
SOURCES = (
    Source(QUICK_READ, (Query(f"SELECT '{QUICK_READ}'"),), blocks_on=None, order=90),
    # So that the two connections fall silent more than a tick apart.
    Source("pause", (Query("SELECT SLEEP(0.6)"),), blocks_on="tables", order=91),
    Source(OTHER_READ, (Query(f"SELECT '{OTHER_READ}'"),), blocks_on="tables", order=92),
)
NAMES = {source.name for source in SOURCES}


@pytest.fixture
def link(sandbox, mariadb, monkeypatch):
    # Each silent connection must be looked at when its own time has come, and no source may rest.
    monkeypatch.setattr(watchdog, "CHECK_EVERY", math.inf)
    monkeypatch.setattr(source_reader, "SLOW", math.inf)
    with Link(mariadb, sandbox.port()) as link:
        yield link


def watch_through(link, server):
    url = f"mysql://root:{server.password}@127.0.0.1:{link.port}?ssl-mode=DISABLED"
    return watch(url, advisors=reading(*SOURCES, beside="server-stalled"))


def has_read_all(now):
    return now.frame.latest.keys() >= NAMES and not NAMES & now.frame.failures.keys()


@pytest.mark.parametrize(
    ("points", "lost"),
    [
        pytest.param((STATUS,), 1, id="only the first connection"),
        pytest.param((STATUS, KEEP_ALIVE), 2, id="between two ticks"),
        pytest.param((STATUS, OTHER_READ), 2, id="in the status and in another read"),
        pytest.param((QUICK_READ, KEEP_ALIVE), 2, id="after the status"),
        pytest.param((QUICK_READ, OTHER_READ), 2, id="both in other reads"),
        pytest.param((OTHER_READ,), 1, id="only the second connection"),
    ],
)
async def test_lost_connections_are_replaced_and_the_server_is_not_blamed(link, mariadb, points, lost):
    told = []

    def mended(now):
        told.extend(watching.diagnosis.findings)
        sessions = set(now.frame.tick.own_sessions)
        replaced = len(sessions) == 2 and len(set(first.own_sessions) - sessions) >= lost
        return replaced and now.frame.age("status") == 0 and has_read_all(now)

    async with watch_through(link, mariadb) as watching:
        first = (await watching.snapshot(has_read_all)).frame.tick
        link.lose_connections_at(*points)
        now = await watching.snapshot(mended)
    assert now.frame.tick.started == first.started
    assert not [finding.title for finding in told if "hang" in finding.title]
    assert all(any("network" in fix.text for fix in finding.fix) for finding in told)


async def test_a_failover_is_noticed_through_the_spare_connection(link, mariadb, sandbox):
    async with watch_through(link, mariadb) as watching:
        first = await watching.snapshot(lambda now: has_read_all(now) and now.server.uptime > 5)
        successor = await asyncio.to_thread(sandbox.start, "mariadb")
        link.server_port = successor.port
        link.lose_connections_at(QUICK_READ, OTHER_READ)
        told = await watching.snapshot(lambda now: now.frame.tick.started != first.frame.tick.started)
        assert told.frame.previous.get("status") is None, "no rate spans the two servers"
        now = await watching.snapshot(lambda now: has_read_all(now) and len(now.frame.tick.own_sessions) == 2)
    assert now.frame.setting("port") == successor.port
    assert now.frame.tick.started == told.frame.tick.started
