"""Leaving nothing behind, however the owner ends.

Everything that a sandbox starts joins the process group of a small process that waits on a pipe from the
owner. The pipe closes even on SIGKILL; the janitor then kills the group and removes the directory.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Janitor:
    """Owns a temporary directory, and the processes that `spawn` starts."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, tempfile.gettempdir()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        assert self._process.stdout
        with self._process.stdout as answer:
            name = answer.readline().removesuffix(b"\n")
        if not name:
            raise OSError(f"cannot make a directory in {tempfile.gettempdir()}")
        self.directory = Path(os.fsdecode(name))
        self._children: list[subprocess.Popen[Any]] = []

    def spawn(self, command: Sequence[str | Path], **popen: Any) -> "subprocess.Popen[Any]":
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        child = subprocess.Popen(command, process_group=self._process.pid, **(quiet | popen))
        self._children.append(child)
        return child

    def clean_up(self) -> None:
        for child in self._children:
            child.kill()
            child.wait()
        assert self._process.stdin
        shutil.rmtree(self.directory, ignore_errors=True)
        # The janitor goes last, with any grandchildren, in case the owner is killed while it cleans up.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process.stdin.close()
        shutil.rmtree(self.directory, ignore_errors=True)


def _clean_up_after_owner(parent: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    directory = Path(tempfile.mkdtemp(prefix="mysqltop-", dir=parent))
    with contextlib.suppress(BrokenPipeError):
        os.write(1, os.fsencode(directory) + b"\n")
    sys.stdin.buffer.read()
    group = os.getpid()
    if os.fork():
        return
    os.setsid()  # Out of the group, to outlive it.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for _ in range(50):
        time.sleep(0.1)  # A dying server may still create a file.
        shutil.rmtree(directory, ignore_errors=True)
        if not directory.exists():
            break


if __name__ == "__main__":
    _clean_up_after_owner(sys.argv[1])
