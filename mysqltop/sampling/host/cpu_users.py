"""Find which processes use a busy host's CPUs, and how long mysqld's threads wait for one."""

from collections import defaultdict

from mysqltop.parsing import procfs
from mysqltop.readings import Frame, Reading, Row
from mysqltop.sampling import clock
from mysqltop.sampling.host.machine import Machine
from mysqltop.sources.host import CPU_USER_COLUMNS

SOURCE = "host_cpu_users"
EVERY = 2.5
MAX_NAMES = 8


def _others_are_busy(frame: Frame) -> bool:
    """Whether other processes fill the CPUs. Only then is it worth reading every process."""
    user, system, steal, idle = (
        frame.rate(f"cpu_{kind}", "host") or 0 for kind in ("user", "system", "steal", "idle")
    )
    busy = user + system + steal
    has_clients = (frame.rate("Questions") or 0) > 2 * len(frame.tick.readings) or (
        frame.status("Threads_running") or 0
    ) > 3
    return busy > 6 * idle and (frame.rate("cpu", "host_process") or 0) < 0.7 * busy and has_clients


class CpuUsers:
    def __init__(self) -> None:
        self._clock = 0.0
        self._processes: dict[int, tuple[str, float]] = {}
        self._waits: dict[str, float] = {}

    async def read(self, machine: Machine, pid: int, frame: Frame) -> list[Reading]:
        """Return rates since the last look. The row without a name has mysqld's waiting, in threads."""
        seconds = clock.now() - self._clock
        if seconds < EVERY:
            return []
        if not _others_are_busy(frame):
            self._processes, self._waits = {}, {}
            return [_reading([])] if SOURCE in frame.latest and frame.latest[SOURCE].rows else []
        stats, schedstats = await machine.scheduling(pid)
        before, waited = self._processes, self._waits
        self._processes, self._waits = procfs.cpu_by_process(stats), procfs.run_queue_seconds(schedstats)
        seconds, self._clock = clock.now() - self._clock, clock.now()
        if not before:
            return []
        by_name: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
        for other, (name, cpu) in self._processes.items():
            if other != pid and (used := cpu - before.get(other, (name, 0.0))[1]) > 0:
                by_name[name].append((used / seconds, other))
        named = [
            (name, len(each), max(each)[1], round(sum(cpu for cpu, _ in each), 2))
            for name, each in by_name.items()
        ]
        rows: list[Row] = [
            row for row in sorted(named, key=lambda row: -row[3])[:MAX_NAMES] if row[3] >= 0.05
        ]
        if waited:
            waiting = sum(max(wait - waited.get(thread, 0.0), 0) for thread, wait in self._waits.items())
            rows.append(("", len(self._waits), pid, round(waiting / seconds, 2)))
        return [_reading(rows)]


def _reading(rows: list[Row]) -> Reading:
    return Reading(SOURCE, clock.wall(), clock.now(), CPU_USER_COLUMNS, rows)
