"""Garbage collection for the commands that sample all night.

Neither sampling nor drawing makes reference cycles, so a collection finds only closed dialogs and
connections. Python's own would take 4% of a large fleet's CPU, and a third of a second at any moment.
"""

import asyncio
import gc
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

LOOK_EVERY = 5.0
EVERY = 900.0
IDLE = 60.0
"""Seconds without a key."""
GROWTH, MOST_GROWTH = 200_000, 1_000_000
"""Objects made and not freed since the last collection. Above the second, the keys are not waited for."""


def is_due(growth: int, uncollected_for: float, idle_for: float) -> bool:
    return growth > MOST_GROWTH or (idle_for >= IDLE and (growth > GROWTH or uncollected_for >= EVERY))


async def _collect(last_key: Callable[[], float]) -> None:
    collected_at = time.monotonic()
    while True:
        await asyncio.sleep(LOOK_EVERY)
        now = time.monotonic()
        if is_due(gc.get_count()[0], now - collected_at, now - last_key()):
            gc.collect()
            collected_at = now


@asynccontextmanager
async def collecting_seldom(last_key: Callable[[], float] = lambda: -math.inf) -> AsyncIterator[None]:
    """Take over from Python's collector. What has been built so far is never looked at again."""
    gc.freeze()
    gc.disable()
    collecting = asyncio.create_task(_collect(last_key))
    try:
        yield
    finally:
        collecting.cancel()
        gc.enable()
