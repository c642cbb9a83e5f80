"""Digests by what they cost now."""

import pytest

from mysqltop.model import statements as model
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.readings import Frame, Reading, Tick
from mysqltop.sources import statements as source
from tests.support.watching import target_of

SCAN = "SELECT total, COUNT(*) FROM orders WHERE total > 490 GROUP BY total"


async def between_two_samples(server, work):
    monitor = Monitor([target_of(server)])
    try:
        await monitor.sample()
        await monitor.sample()
        work()
        moment = await monitor.sample()
    finally:
        await monitor.close()
    return next(iter(moment.values())).now.statements


@pytest.mark.versions("5.7", "8.0", "8.4", "9.6")
async def test_only_what_ran_between_two_readings_counts_and_none_of_our_own(server):
    client = server.session()
    for _ in range(20):
        client.run(SCAN)
    client.run("SELECT name FROM products")
    sent = len(client.run(SCAN))

    def work():
        for _ in range(3):
            client.run(SCAN)
        client.run("SELECT SLEEP(0.2), 'never seen before'")

    statements = await between_two_samples(server, work)
    assert len(statements.digests) == 2, [digest.text for digest in statements.digests]
    scan, sleep = sorted(statements.digests, key=lambda digest: "SLEEP" in digest.text.upper())
    assert (sleep.calls, scan.calls, scan.db) == (1, 3, "shop")
    assert sleep.latency >= 0.2
    assert statements.digests[0].load >= statements.digests[1].load
    assert (scan.rows_sent, scan.no_index_share) == (sent, 1)
    assert scan.rows_examined >= 1000 and scan.temp_tables_per_second > 0
    assert sleep.share + scan.share == pytest.approx(1)
    has_samples = server.version != "5.7"
    assert (scan.sample == SCAN, scan.p95 is not None) == (has_samples, has_samples)


async def test_without_performance_schema_the_remedy_is_given(mariadb):
    statements = await between_two_samples(mariadb, lambda: None)
    assert "performance_schema=ON" in str(statements.missing)


def digests(*readings):
    """Each reading is (source, clock, {digest: calls}), of digests that the server has long known."""
    frame = Frame(Tick("db", 0, 0))
    columns = ("db", "digest", *model.COUNTERS, "first_seen", "text")
    for name, clock, calls in readings:
        rows = [("shop", key, *[count] * len(model.COUNTERS), -9999, key) for key, count in calls.items()]
        frame = frame.advance(Tick("db", clock, clock, (Reading(name, clock, clock, columns, rows),)))
    return {digest.digest: digest.calls for digest in Snapshot(frame).statements.digests}


def test_a_digest_that_wakes_is_counted_from_the_last_totals():
    totals = ("digest_totals", 0, {"hourly": 500})
    assert digests(totals, ("digests", 5, {}), ("digests", 10, {"hourly": 501})) == {"hourly": 1}
    newer = ("digest_totals", 9, {"hourly": 501})
    assert digests(totals, ("digests", 5, {}), newer, ("digests", 10, {"hourly": 501})) == {"hourly": 1}


def test_a_digest_with_no_earlier_figures_is_left_out_rather_than_overstated():
    assert digests(("digests", 5, {}), ("digests", 10, {"old": 10**9})) == {}
    full = {str(number): 1 for number in range(source.MAX_DIGESTS)}
    assert digests(("digest_totals", 0, {"old": 1}), ("digests", 5, full), ("digests", 10, {"old": 99})) == {}


def test_emptying_the_digest_table_starts_the_count_again():
    assert digests(("digests", 5, {"a": 100}), ("digests", 10, {"a": 3})) == {"a": 3}
