"""The machine that mysqltop runs on misbehaves."""

import signal
import time

from mysqltop.sampling import clock
from tests.faults.observers import create_accounts, eventually, observing


async def test_the_clock_jumps(sandbox, mysql84, monkeypatch):
    create_accounts(mysql84)
    mysql84.load("SELECT 1")
    async with observing(sandbox, mysql84) as observers:
        updates = []
        observers.monitor.subscribe(updates.append)
        for jump in (-7200, 86400):
            monkeypatch.setattr(clock, "wall", lambda jump=jump: round(time.time() + jump, 3))
            seen = len(updates)
            await observers.monitor.until(lambda _, seen=seen: len(updates) > seen + 3, 60)
            await observers.keys_work()
    clocks = [update.tick.clock for update in updates]
    assert clocks == sorted(clocks)
    assert all(update.diagnosis.now.server.queries_per_second > 1 for update in updates)
    assert not {"gap", "restart"} & {mark.kind for update in updates for mark in update.marks}


async def test_the_workstation_sleeps(sandbox, mysql84):
    """Nothing runs for a while, and then both clocks are found to have moved on."""
    create_accounts(mysql84)
    async with observing(sandbox, mysql84) as observers:
        marks = []
        observers.monitor.subscribe(lambda update: marks.extend(mark.kind for mark in update.marks))
        observers.recorder.send_signal(signal.SIGSTOP)
        time.sleep(11)  # The sleep itself: it stops the console's event loop too.
        observers.recorder.send_signal(signal.SIGCONT)
        await eventually(lambda: "gap" in marks and "gap" in observers.marks())
        await observers.see_all_well()
        await observers.keys_work()
        for kinds in (marks, observers.marks()):
            assert (kinds.count("gap"), kinds.count("restart")) == (1, 0)
        assert all(episode.id != "server-stalled" for episode in observers.monitor.episodes.ended)
