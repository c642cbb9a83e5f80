"""A clock that starts at Unix time and then never jumps."""

import time

# CLOCK_BOOTTIME goes on counting while a laptop sleeps, so rates across a sleep stay true.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_OFFSET = time.time_ns() - time.clock_gettime_ns(_STEADY)


def now() -> float:
    return (_OFFSET + time.clock_gettime_ns(_STEADY)) // 1_000_000 / 1000


def wall() -> float:
    return time.time_ns() // 1_000_000 / 1000
