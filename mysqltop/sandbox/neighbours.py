"""Other programs on the server's host that take its CPUs or its disk. Each ends by itself."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from mysqltop.sandbox.box import Sandbox

MAX_SECONDS = 120

_SPIN = "while time.monotonic() < end: pass"
_WRITE = """
file, block = os.open(f"written-{os.getpid()}", os.O_WRONLY | os.O_CREAT), os.urandom(32 << 20)
while time.monotonic() < end:
    os.pwrite(file, block, 0)
    os.fsync(file)
"""


def take_cpus(sandbox: Sandbox, name: str, processes: int) -> Callable[[], None]:
    """Start processes with this name that spin, and return what stops them."""
    return _start(sandbox, name, processes, _SPIN)


def take_disk(sandbox: Sandbox, name: str, processes: int) -> Callable[[], None]:
    """Start processes with this name that each keep rewriting 32 MB, and return what stops them."""
    return _start(sandbox, name, processes, _WRITE)


def _start(sandbox: Sandbox, name: str, processes: int, loop: str) -> Callable[[], None]:
    program = sandbox.directory / name  # A process is named after the link that it was started by.
    program.symlink_to(Path(sys.executable).resolve())
    script = f"import os, time\nend = time.monotonic() + {MAX_SECONDS}\n{loop}"
    command = [str(program), "-I", "-S", "-c", script]
    started: list[subprocess.Popen[bytes]] = [
        sandbox.spawn(command, cwd=sandbox.directory) for _ in range(processes)
    ]

    def stop() -> None:
        for process in started:
            process.kill()

    return stop
