"""Full garbage collections, kept away from the keys: in a large fleet one takes a third of a second.

Neither sampling nor drawing makes reference cycles, so they find only closed dialogs and connections.
"""

import asyncio
import gc
import time
from collections.abc import Callable

EVERY = 900.0
IDLE = 60.0
_SMALL_AND_OFTEN = (200, 0)
"""A fleet frees as much as it makes, so by Python's own thresholds young objects would pile up."""
_NEVER = 2**31 - 1


async def collect_when_idle(last_key: Callable[[], float]) -> None:
    """Run full collections while no key is pressed, and leave only young objects to Python."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*_SMALL_AND_OFTEN, _NEVER)
    try:
        while True:
            await asyncio.sleep(EVERY)
            while (wait := last_key() + IDLE - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            gc.collect()
    finally:
        gc.set_threshold(*thresholds)
