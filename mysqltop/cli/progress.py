"""Showing on stderr how far long work on a recording has got."""

import sys
import time
from typing import Self

QUIET_START = 1.0


class Progress:
    """Shows a percentage. A terminal gets one line that is redrawn; a log gets a line every ten seconds."""

    def __init__(self, doing: str, start: float, end: float) -> None:
        self._doing, self._start, self._length = doing, start, max(end - start, 1e-9)
        self._terminal = sys.stderr.isatty()
        self._due = time.monotonic() + QUIET_START
        self._shown = False

    def __call__(self, clock: float) -> None:
        if (now := time.monotonic()) < self._due:
            return
        self._due, self._shown = now + (0.2 if self._terminal else 10), True
        line = f"mysqltop: {self._doing}, {min(max((clock - self._start) / self._length, 0), 1):.0%}"
        print(line, end="\r" if self._terminal else "\n", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown and self._terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
