"""A moment is the same live, played through and jumped to."""

import asyncio
import random

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.export.document import document
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Pipeline
from mysqltop.store.moments import moment_at
from mysqltop.store.open import open_past
from mysqltop.store.output import FileOutput
from mysqltop.store.recorder import Recorder
from mysqltop.store.rewind import Rewind
from tests.store.recorded import block_an_order
from tests.support.watching import Watch, target_of


async def follow(servers, path, story):
    """Record while the story unfolds. Gives each live moment by its clock, and the two pasts."""
    monitor, live, rewind = Monitor([target_of(server) for server in servers], interval=0.4), {}, Rewind()
    recorder = Recorder(FileOutput(path), print)
    for listener in (recorder.append, rewind.append, lambda u: live.update({u.tick.clock: monitor.moment})):
        monitor.subscribe(listener)
    try:
        async with monitor:
            watching = Watch(monitor, list(monitor.targets)[-1])
            await watching.snapshot()
            await watching.ticks(3)
            await story(watching)
    finally:
        recorder.close()
    return live, [open_past(path), rewind]


def figures(moment):
    """By name, since a recording lists its servers in the order in which they first answered."""
    return {server["name"]: server for server in document(moment)["servers"]}


def check(live, pasts):
    clocks = list(live)
    expected = {clock: figures(moment) for clock, moment in live.items()}
    for past in pasts:
        advisors = load_advisors(user=False)
        for clock in (*random.Random(0).sample(clocks, 8), *clocks):
            assert figures(moment_at(past, clock, advisors)) == expected[clock]
        assert not advisors.problems
    pipeline = Pipeline(load_advisors(user=False))
    for tick in pasts[0].ticks():
        assert pipeline.add(tick).diagnosis.findings == live[tick.clock][tick.server].findings


@pytest.mark.versions("5.7", "8.4")
async def test_one_server_through_an_incident(server, tmp_path):
    async def story(watching):
        culprit, _ = await asyncio.to_thread(block_an_order, server)
        await watching.finding("row-lock-wait")
        culprit.run("ROLLBACK")
        await watching.cleared("row-lock-wait")

    check(*await follow([server], tmp_path / "r", story))


async def test_a_fleet_whose_findings_depend_on_peers(sandbox, tmp_path):
    source, replica = sandbox.start_pair("8.4")

    async def story(watching):
        with source.load("UPDATE orders SET total = total + 1 WHERE id = 1"):
            replica.sql("SET GLOBAL read_only = OFF")
            replica.sql("CREATE DATABASE errant")
            await watching.finding("errant-gtid")
            await watching.ticks(4)

    check(*await follow([source, replica], tmp_path / "r", story))
