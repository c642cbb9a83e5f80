"""Letting the baselines of several runs overlap, without one's trouble disturbing another's.

One run at a time has the turn, in which it may keep the CPUs busy, and it does so at a lower priority than
those that are watched. Only root may raise a priority again, so for other users the turn lasts a whole run.
"""

import contextlib
import fcntl
import os
import sys

import psutil

LOWER_BY = 10
CAN_OVERLAP = sys.platform == "linux" and os.geteuid() == 0


class Turn:
    """A lock file that the runs share. The turn ends with the process at the latest."""

    def __init__(self, path):
        self._file = path.open("a")
        self._priority = os.getpriority(os.PRIO_PROCESS, 0)

    def take(self):
        fcntl.flock(self._file, fcntl.LOCK_EX)
        if CAN_OVERLAP:
            _set_priority(self._priority + LOWER_BY)

    def give_back(self):
        if CAN_OVERLAP:
            _set_priority(self._priority)
            fcntl.flock(self._file, fcntl.LOCK_UN)


def _set_priority(priority):
    """Set it for every thread of this process and of those that it started."""
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            for thread in process.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PROCESS, thread.id, priority)
