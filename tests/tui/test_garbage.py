"""The console seldom collects cycles, so what it does all night must make none."""

import asyncio
import contextlib
import gc
import math
import time
from collections import Counter

import pytest

from mysqltop.tui import garbage
from tests.tui.driving import live, replayed, tour


@contextlib.contextmanager
def cycles():
    """By type, what only the collector could have freed."""
    found = Counter()
    gc.collect()
    gc.disable()
    try:
        yield found
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        found.update(type(each).__name__ for each in gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


BULK = {"Strip", "Row", "View", "Page", "Snapshot", "Window", "Frame", "Reading"}


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_drawing_every_panel_leaves_no_cycles(size):
    async with replayed("db1", "db2", size=size) as screen:
        with cycles() as found:
            for _ in range(2):
                await tour(screen)
                await screen.console.run_command("earlier")
    assert not BULK & found.keys(), found


async def test_live_ticks_leave_no_cycles(mysql84):
    async with live(mysql84, interval=0.1) as screen:
        with cycles() as found:
            await screen.until(lambda: len(screen.console.view.window.snapshots) > 12)
    assert not BULK & found.keys(), found


async def test_a_full_collection_waits_until_the_keys_rest(monkeypatch):
    monkeypatch.setattr(garbage, "EVERY", 0)
    monkeypatch.setattr(garbage, "IDLE", 0.01)
    looks, collected, before = [], asyncio.Event(), gc.get_threshold()

    def last_key():
        looks.append(collected.is_set())
        return time.monotonic() + 0.01 if len(looks) < 4 else -math.inf

    monkeypatch.setattr(gc, "collect", collected.set)
    task = asyncio.create_task(garbage.collect_when_idle(last_key))
    await asyncio.wait_for(collected.wait(), 60)
    task.cancel()
    await asyncio.wait([task])
    assert looks[:4] == [False] * 4
    assert gc.get_threshold() == before
