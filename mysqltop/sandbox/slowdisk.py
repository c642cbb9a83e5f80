"""The switch for slowdisk.c, which delays one server's reads, writes and syncs."""

import hashlib
import subprocess
import sys
from pathlib import Path

from mysqltop.sandbox.cache import cached
from mysqltop.sandbox.install import find_tool
from mysqltop.sandbox.waiting import SandboxError

_SOURCE = Path(__file__).with_suffix(".c")


def _compile(directory: Path) -> None:
    if sys.platform != "linux":
        raise SandboxError("the slow disk works on Linux only")
    library = directory / "slowdisk.so"
    command = [find_tool("cc", "gcc"), "-O2", "-shared", "-fPIC", "-o", library, _SOURCE, "-ldl"]
    done = subprocess.run(list(map(str, command)), capture_output=True, errors="replace")
    if done.returncode:
        raise SandboxError(f"cannot compile the slow disk: {' '.join(done.stderr.split())[:200]}")


class SlowDisk:
    def __init__(self, switch: Path) -> None:
        self._switch = switch
        built = cached("slowdisk/" + hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:12], _compile)
        self.environment = {"LD_PRELOAD": str(built / "slowdisk.so"), "SLOWDISK": str(switch)}

    def delay(self, operations: str, path_part: str, milliseconds: int) -> None:
        """Slow down any of r(ead), w(rite) and s(ync) on the files whose path contains `path_part`."""
        draft = self._switch.with_suffix(".new")
        draft.write_text(f"{operations} {path_part} {milliseconds}\n")
        draft.replace(self._switch)

    def block(self, operations: str, path_part: str) -> None:
        """Hold up these operations until `release`."""
        self.delay(operations, path_part, 0)

    def release(self) -> None:
        self._switch.unlink(missing_ok=True)
