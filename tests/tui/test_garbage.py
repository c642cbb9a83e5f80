"""The console seldom collects cycles, so what it does all night must make none."""

import asyncio
import contextlib
import gc
import math
import weakref
from collections import Counter

import pytest

from mysqltop import garbage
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


@pytest.mark.parametrize(
    ("growth", "uncollected_for", "idle_for", "due"),
    [
        (100, 100, math.inf, False),
        (100, 1000, math.inf, True),
        (300_000, 5, math.inf, True),
        (300_000, 1000, 1, False),
        (2_000_000, 5, 1, True),
    ],
)
def test_a_collection_waits_until_the_keys_rest_unless_much_has_piled_up(
    growth, uncollected_for, idle_for, due
):
    assert garbage.is_due(growth, uncollected_for, idle_for) == due


async def test_cycles_that_pile_up_are_collected(monkeypatch):
    monkeypatch.setattr(garbage, "LOOK_EVERY", 0)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    collected = asyncio.Event()

    class Cycle:
        def __init__(self):
            self.itself = self

    async with garbage.collecting_seldom():
        weakref.finalize(Cycle(), collected.set)
        for _ in range(garbage.GROWTH + 1000):
            Cycle()
        assert not collected.is_set()
        await asyncio.wait_for(collected.wait(), 60)
    assert gc.isenabled()
