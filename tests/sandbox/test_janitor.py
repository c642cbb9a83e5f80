import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from mysqltop.sandbox import wait_for

pytestmark = pytest.mark.server

OWNER = """
import sys
from mysqltop.sandbox import Sandbox
with Sandbox() as sandbox:
    server = sandbox.start("5.7")
    sandbox.spawn(["sh", "-c", "sleep 600 & wait"])
    if sys.argv[1] == "frozen":
        server.freeze()
    print(sandbox.directory, flush=True)
    input()
"""


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        (None, "frozen"),
        (signal.SIGINT, "running"),
        (signal.SIGHUP, "running"),
        (signal.SIGKILL, "running"),
        (signal.SIGKILL, "frozen"),
    ],
)
def test_nothing_is_left_however_the_owner_ends(ending, state):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", OWNER, state], text=True, **pipes) as owner:
        directory = Path(owner.stdout.readline().strip())

        def family():
            found = psutil.Process(owner.pid).children(recursive=True)
            return {"mysqld", "sleep"} <= {process.name() for process in found} and found

        started = wait_for(family)
        assert any(directory.glob("*/data"))
        if ending:
            owner.send_signal(ending)
        else:
            owner.stdin.write("\n")
    wait_for(lambda: all(map(gone, started)) and not directory.exists(), what="the sandbox to vanish")
