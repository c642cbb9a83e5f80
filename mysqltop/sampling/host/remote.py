"""A Linux machine behind SSH, read with sh, head, grep and df: nothing is installed there."""

import re
import shlex
from collections.abc import Mapping, Sequence

from mysqltop.connect.route import Shell
from mysqltop.parsing import procfs
from mysqltop.sampling import clock
from mysqltop.sampling.host.machine import MachineSample, Processes, Request, Sample, Stamp
from mysqltop.sampling.host.proof import PROGRAMS

# Every tick goes over the link, so only lines that begin with a number or one of these are sent.
_WANTED = (
    "==> |[ 0-9]|max|cpu |some |Mem|Swap|pswp|VmRSS|VmSwap|size |c_min |c_max |demand_metadata_"
    "|(total_)?(in)?active_file |slab_reclaimable |nr_periods |nr_throttled "
)


def _show(paths: Sequence[str]) -> str:
    # With /dev/null there are always several files, which is when head prints their names.
    return f"head -n 100000 /dev/null {shlex.join(paths)}"


def _titled(title: str, command: str) -> str:
    return f"printf '\\n==> %s <==\\n' {shlex.quote(title)}; {command}"


class RemoteMachine:
    source = "ssh"

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._page_size = 4096

    async def _run(self, *commands: str) -> dict[str, str]:
        script = "{\n" + "\n".join(commands) + "\n} </dev/null 2>/dev/null; true"
        parts = re.split(r"^==> (.*) <==$\n?", await self._shell.run(script), flags=re.MULTILINE)
        return {title: text for title, text in zip(parts[1::2], parts[2::2], strict=True) if text.strip()}

    async def processes(self, pid_file: str) -> Processes:
        names = " ".join(f"-e {name}" for name in PROGRAMS)
        files = await self._run(
            _titled("hostname", "uname -n"),
            _titled("system", "uname -s"),
            _titled("page", "getconf PAGESIZE"),
            _titled("cpus", "grep -c '^cpu[0-9]' /proc/stat"),
            _show(["/proc/uptime"]),
            f'for f in $(grep -lx {names} /proc/[0-9]*/comm); do head /dev/null "${{f%comm}}stat"; done',
        )
        self._page_size = int(procfs.first_number(files.get("page")) or 4096)
        pids = [int(found[1]) for path in files if (found := re.fullmatch(r"/proc/(\d+)/stat", path))]
        ages = {pid: age for pid in pids if (age := procfs.process_age(files, pid)) is not None}
        cpus = int(procfs.first_number(files.get("cpus")) or 0) or None
        return Processes(files.get("hostname", "").strip(), files.get("system", "").strip(), cpus, ages)

    async def files(self, paths: Sequence[str]) -> procfs.Files:
        # The server names some of these, and a pipe or a device would never end.
        regular = f'set --; for f in {shlex.join(paths)}; do [ -f "$f" ] && set -- "$@" "$f"; done'
        return await self._run(regular, f'{_show([])} "$@"')

    async def libraries(self, pid: int) -> str:
        found = await self._run(_titled("maps", f"grep -E 'malloc|libc[-.]|ld-musl' /proc/{pid}/maps"))
        return found.get("maps", "")

    async def resolve(self, paths: Sequence[str]) -> Mapping[str, str]:
        found = await self._run(
            ":", *(_titled(p, f"[ -e {shlex.quote(p)} ] && readlink -f {shlex.quote(p)}") for p in paths)
        )
        return {path: real.strip("\n") for path, real in found.items()}

    async def sample(self, request: Request) -> Sample:
        paths = (*procfs.MACHINE_FILES, *procfs.EXTRA_FILES, *request.paths)
        files = await self._run(
            f"{_show(paths)} | grep -E '^({_WANTED})'",
            *(_titled(f"df {path}", f"df -Pk {shlex.quote(path)}") for path in request.directories),
        )
        stamp = Stamp(clock.wall(), clock.now())
        room = {
            path: (int(sizes[1]) * 1024, int(sizes[2]) * 1024)
            for path in request.directories
            if (sizes := re.search(r" \d+ +(\d+) +(\d+) +\d+% ", files.get(f"df {path}", "")))
        }
        figures = procfs.machine(files, self._page_size) | procfs.extras(files)
        machine = MachineSample(stamp, figures, procfs.disks(files))
        return Sample(stamp, machine, procfs.process(files, request.pid), files, room)

    async def scheduling(self, pid: int) -> tuple[str, str]:
        found = await self._run(
            _titled("stats", "cat /proc/[0-9]*/stat | cut -d' ' -f1-30"),
            _titled("threads", f"grep '' /dev/null /proc/{pid}/task/*/schedstat"),
        )
        return found.get("stats", ""), found.get("threads", "")
