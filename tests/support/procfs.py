"""A directory laid out like /proc and /sys, for conditions that would change the whole machine.

The host's real shell scripts, parsers, model and advisors run on it. The server's readings are real.
"""

import os
import re
import subprocess
from collections import Counter
from types import SimpleNamespace

from msgspec.structs import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Frame
from mysqltop.sampling import clock
from mysqltop.sampling.host import HostReader
from tests.support.watching import target_of

M, G = 2**20, 2**30
PID = 4242
HOST_INCIDENTS = ("swapping", "disk-saturated", "disk-full", "memory-limit")


async def one_tick(server):
    monitor = Monitor([target_of(server)])
    try:
        tick = (await monitor.sample(timeout=60))[server.name].now.frame.tick
    finally:
        await monitor.close()
    return replace(tick, readings=tuple(r for r in tick.readings if r.source in ("status", "variables")))


class LaidOutHost:
    """A healthy 16G machine. Tests change `levels`, and `run` it with counters rising at some rates."""

    def __init__(self, root, tick, monkeypatch):
        self.root, self.tick, self.now = root, tick, tick.clock
        self.frame = Frame.first(tick)
        self.levels = Counter(available=8 * G, resident=4 * G, swap_total=4 * G, disk_free=500 * G)
        self.files = {}
        """By path: text that replaces or adds to what is laid out; None removes a file."""
        self.reader = HostReader(SimpleNamespace(shell=SimpleNamespace(run=self._shell)))
        self.advisors = load_advisors(user=False)
        self.pipeline = Pipeline(self.advisors)
        monkeypatch.setattr(clock, "now", lambda: self.now)

    def set_variables(self, **variables):
        status, old = self.tick.readings
        self.tick = replace(
            self.tick, readings=(status, replace(old, rows=list({**old.pairs, **variables}.items())))
        )

    def _texts(self):
        n, frame = self.levels, self.frame
        started = round((1000 - frame.status("Uptime")) * 100)
        stat = f"{'1 ' * 8}{n['faults']} 0 {n['cpu']}{' 0' * 7} {started} 9"
        free = n["disk_free"] // 1024
        disk = [n["reads"], 0, n["read"] // 512, n["read_ms"], n["writes"], 0, n["written"] // 512]
        disk += [n["write_ms"], 0, n["busy_ms"], 0]
        memory = {"MemTotal": 16 * G, "MemAvailable": n["available"], "SwapCached": 0}
        memory |= {
            "SwapTotal": n["swap_total"],
            "SwapFree": n["swap_total"] - n["swapped"] - n["others_swapped"],
        }
        mounts = (
            "22 1 259:2 / / rw - xfs /dev/nvme0n1p2 rw\n"
            "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
        )
        return {
            "/proc/uptime": "1000.00 1900.00\n",
            "/proc/loadavg": "1.50 1.00 0.50 2/300 999\n",
            "/proc/stat": f"cpu  {n['user']} 0 0 {n['idle']} {n['iowait']} 0 0 0 0 0\ncpu0 1\ncpu1 1\n",
            "/proc/meminfo": "".join(f"{key}: {size // 1024:12} kB\n" for key, size in memory.items()),
            "/proc/vmstat": f"pgpgin 7\npswpin {n['swap_in'] // 4096}\npswpout {n['swap_out'] // 4096}\n",
            "/proc/diskstats": f" 259       2 nvme0n1p2 {' '.join(map(str, disk))}\n   8 0 sda{' 9' * 11}\n",
            "/proc/sys/vm/swappiness": "60\n",
            "/proc/self/mountinfo": mounts,
            f"/proc/{PID}/mountinfo": mounts,
            f"/proc/{PID}/comm": "mysqld\n",
            f"/proc/{PID}/cgroup": "0::/pod/db\n",
            f"/proc/{PID}/maps": "7f00-7f01 r-xp 0 103:02 9 /usr/lib/libc.so.6\n",
            f"/proc/{PID}/stat": f"{PID} (mysqld) S {stat}\n",
            f"/proc/{PID}/status": f"Name:\tmysqld\nNSpid:\t{PID}\nVmRSS:\t{n['resident'] // 1024} kB\n"
            f"VmSwap:\t{n['swapped'] // 1024} kB\n",
            f"/proc/{PID}/root{frame.variable('pid_file')}": f"{PID}\n",
            "/bin/df": f"#!/bin/sh\necho x 0 {1000 * M - free} {free} 1% /\n",
            "/bin/getconf": "#!/bin/sh\necho 4096\n",
        } | self.files

    def _lay_out(self):
        for name, text in self._texts().items():
            path = self.root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if text is not None:
                path.write_text(text() if callable(text) else text)
                path.chmod(0o755)

    async def _shell(self, script):
        moved = re.sub(r"(?<=[ '])(?=/proc/|/sys/)", str(self.root), script)
        path = {"PATH": f"{self.root}/bin:{os.environ['PATH']}"}
        said = subprocess.run(
            ["sh", "-c", moved], env=path, capture_output=True, text=True, check=True
        ).stdout
        return said.replace(str(self.root), "")

    async def run(self, seconds=2, step=1, **rates):
        """The findings about the host, by id, after so many seconds."""
        for _ in range(seconds // step):
            self.now += step
            for name, rate in {"idle": 200, **rates}.items():
                self.levels[name] += rate * step
            self._lay_out()
            fresh = tuple(replace(reading, clock=self.now) for reading in self.tick.readings)
            tick = replace(self.tick, clock=self.now, wall=self.now, readings=fresh)
            tick = replace(tick, readings=(*fresh, *await self.reader.read(self.frame.advance(tick))))
            self.diagnosis = self.pipeline.add(tick).diagnosis
            self.frame = self.diagnosis.now.frame
        assert not [problem for problem in self.advisors.problems if "incidents" in str(problem)]
        return {finding.id: finding for finding in self.diagnosis.findings if finding.id in HOST_INCIDENTS}

    @property
    def host(self):
        return self.diagnosis.now.host
