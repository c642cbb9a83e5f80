"""Ending the console on a signal or a hang-up, even while the event loop is stuck."""

import contextlib
import os
import select
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from mysqltop.text import one_line

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
GRACE_SECONDS = 4.0
"""For the console to close by itself. A plugin that loops is stopped sooner than this."""
CLEANUP_SECONDS = 15.0
"""For what follows: closing connections, ending a save, removing a demo's servers."""


def _stuck_at() -> str:
    """Where the main thread is: in its innermost function that is not Python's or mysqltop's, if any."""
    stack = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
    ours = (str(Path(os.__file__).parent), str(Path(__file__).parents[1]), sys.prefix + "/", "<")
    frame = next((frame for frame in reversed(stack) if not frame.filename.startswith(ours)), stack[-1])
    return one_line(f"{frame.name} ({frame.filename}, line {frame.lineno})")


class ExitWatchdog:
    """A thread that asks the console to exit, and ends the process if that does not happen in time."""

    def __init__(self, terminal: int, ask: Callable[[], object], restore: Callable[[str], object]) -> None:
        """`restore` gives the terminal back and prints a line. Both are called in the watchdog's thread."""
        self.closed = threading.Event()
        """Set once the console has given the terminal back."""
        self._ask, self._restore = ask, restore
        requests, self._requests = os.pipe()
        os.set_blocking(self._requests, False)
        self._poll = select.poll()
        self._poll.register(requests, select.POLLIN)
        # SIGHUP does not reach a process that sudo or nohup stands in front of, so watch the line too.
        if os.isatty(terminal):
            self._poll.register(terminal, select.POLLHUP)
        # The event loop's own signal handlers would wait for the loop.
        for number in SIGNALS:
            signal.signal(number, self.request_exit)
        threading.Thread(target=self._watch, name="exit-watchdog", daemon=True).start()

    def request_exit(self, *_: object) -> None:
        """Start the exit. It takes no lock, so a signal handler or any thread may call it."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._requests, b"x")

    def _watch(self) -> None:
        self._poll.poll()
        with contextlib.suppress(RuntimeError):  # The loop has closed already.
            self._ask()
        if self.closed.wait(GRACE_SECONDS):
            time.sleep(CLEANUP_SECONDS)
        try:
            self._restore(f"mysqltop: ended by force; it was stuck in {_stuck_at()}")
        finally:
            os._exit(os.EX_SOFTWARE)
