"""A clock that starts at Unix time and then never jumps."""

import time

# CLOCK_BOOTTIME goes on counting while a laptop sleeps, so rates across a sleep stay true.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_OFFSET = time.time() - time.clock_gettime(_STEADY)


def now() -> float:
    return round(_OFFSET + time.clock_gettime(_STEADY), 3)


def wall() -> float:
    return round(time.time(), 3)
