"""Waiting for conditions, not for seconds."""

import time
from collections.abc import Callable
from typing import TypeVar

from mysqltop.errors import UnreadableError

T = TypeVar("T")


class SandboxError(UnreadableError):
    """A throwaway server could not be installed, started or brought into the wanted state."""


def wait_for(
    condition: Callable[[], T | None], timeout: float = 60, what: str = "", every: float = 0.05
) -> T:
    """Poll the condition, and return its first true value.

    To poll innodb_trx, pass `every=0.2`: the server refreshes that table only after a pause.
    """
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SandboxError(f"waited {timeout:g} s in vain for {what or 'a condition'}")
        time.sleep(every)
    return value
