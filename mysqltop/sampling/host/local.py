"""This machine, through /proc and psutil. Every read runs in a thread: a dead NFS mount can hang it."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from mysqltop.parsing import procfs
from mysqltop.sampling import clock
from mysqltop.sampling.host.machine import MachineSample, Processes, Request, Sample, Stamp
from mysqltop.sampling.host.proof import PROGRAMS

T = TypeVar("T")

SHARED_FOR = 0.45
"""Targets that ask within this many seconds of each other get the same sample."""
_LONGEST_FILE = 16 * 2**20
_shared: dict[object, tuple[float, Any]] = {}
_idle_threads: list[SimpleQueue[Any]] = []
"""Each by the queue that it waits on."""
os.register_at_fork(after_in_child=_idle_threads.clear)


def _work_on(jobs: SimpleQueue[tuple[Future[Any], Callable[[], object]]]) -> None:
    while True:
        future, work = jobs.get()
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        del future, work
        _idle_threads.append(jobs)


def _start(work: Callable[[], T]) -> Future[T]:
    """Run `work` in a daemon thread: unlike an executor's, one that hangs lets the program end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # Now no waiter can cancel it for the others.
    try:
        jobs = _idle_threads.pop()
    except IndexError:
        jobs = SimpleQueue()
        threading.Thread(target=_work_on, args=(jobs,), name="host", daemon=True).start()
    jobs.put((future, work))
    return future


async def _in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_start(work))


def _recent(key: object) -> Any:
    until, value = _shared.get(key, (0.0, None))
    return value if clock.now() < until else None


def _share(key: object, value: T, seconds: float = SHARED_FOR) -> T:
    if len(_shared) > 1000:
        _shared.clear()
    _shared[key] = (clock.now() + seconds, value)
    return value


def read_files(paths: Sequence[str]) -> dict[str, str]:
    files = {}
    for path in paths:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                data = bytearray()
                while len(data) < _LONGEST_FILE and (more := os.read(descriptor, 16384)):
                    data += more
                files[path] = data.decode(errors="replace")
            finally:
                os.close(descriptor)
    return files


def _processes(pid_file: str) -> Processes:
    import psutil

    def servers(pids: Sequence[int]) -> dict[int, float]:
        started = {}
        for pid in pids:
            with suppress(psutil.Error, ValueError, OverflowError):
                if (process := psutil.Process(pid)).name() in PROGRAMS:
                    started[pid] = process.create_time()
        return started

    named = procfs.first_number(read_files([pid_file]).get(pid_file))
    # The pid file may be of another server than the one that we talk to, such as one in a container.
    everyone = _recent("servers") or _share("servers", [servers(psutil.pids())], seconds=5)
    started = everyone[0] | servers([named] if isinstance(named, int) else [])
    ages = {pid: clock.wall() - at for pid, at in started.items()}
    return Processes(os.uname().nodename, os.uname().sysname, psutil.cpu_count(), ages)


def _machine() -> MachineSample:
    stamp = Stamp(clock.wall(), clock.now())
    if sys.platform != "linux":
        return portable_machine(stamp)
    files = read_files((*procfs.MACHINE_FILES, *procfs.EXTRA_FILES))
    figures = procfs.machine(files, os.sysconf("SC_PAGE_SIZE")) | procfs.extras(files)
    return MachineSample(stamp, figures, procfs.disks(files))


def portable_machine(stamp: Stamp) -> MachineSample:
    """Read a machine that has no /proc. Its swapping is left out: macOS counts file paging as that."""
    import psutil

    figures: procfs.Figures = {}
    disks = []
    with suppress(OSError, psutil.Error):
        times, memory, swap = psutil.cpu_times(), psutil.virtual_memory(), psutil.swap_memory()
        kinds = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
        figures |= procfs.cpu_seconds(*(getattr(times, kind, 0.0) for kind in kinds))
        figures |= {"load": round(os.getloadavg()[0], 2), "memory_total": memory.total}
        figures |= {"memory_available": memory.available, "swap_total": swap.total, "swap_used": swap.used}
    with suppress(OSError, ValueError, NotImplementedError):
        disks = [
            (name, *counters[:6], getattr(counters, "busy_time", None))
            for name, counters in psutil.disk_io_counters(perdisk=True, nowrap=False).items()
        ]
    return MachineSample(stamp, figures, disks)


def _sample(request: Request) -> Sample:
    import psutil

    machine = _recent("machine") or _share("machine", _machine())
    stamp = Stamp(clock.wall(), clock.now())
    files = read_files(request.paths)
    # psutil would walk every mapping of the process to find its swapped size.
    figures = procfs.process(files, request.pid)
    if not psutil.LINUX:
        with suppress(psutil.Error):
            process = psutil.Process(request.pid)
            figures = {"cpu": sum(process.cpu_times()[:2]), "resident": process.memory_info().rss}
    room = {}
    for directory in request.directories:
        with suppress(OSError):
            usage = psutil.disk_usage(directory)
            room[directory] = (usage.used, usage.free)
    return Sample(stamp, machine, figures, files, room)


def _scheduling(pid: int) -> tuple[str, str]:
    def read(directory: str, name: str) -> dict[str, str]:
        with suppress(OSError):
            return read_files([f"{directory}/{id}/{name}" for id in os.listdir(directory) if id.isdecimal()])  # noqa: PTH208
        return {}

    stats = _recent("stats") or _share("stats", "".join(read("/proc", "stat").values()))
    return stats, "".join(f"{path}:{text}" for path, text in read(f"/proc/{pid}/task", "schedstat").items())


class LocalMachine:
    source = "local"

    async def processes(self, pid_file: str) -> Processes:
        return await _in_thread(lambda: _processes(pid_file))

    async def files(self, paths: Sequence[str]) -> procfs.Files:
        return await _in_thread(lambda: read_files(paths))

    async def libraries(self, pid: int) -> str:
        return "".join((await self.files([f"/proc/{pid}/maps"])).values())

    async def resolve(self, paths: Sequence[str]) -> Mapping[str, str]:
        return await _in_thread(lambda: {p: os.path.realpath(p) for p in paths if os.access(p, os.F_OK)})

    async def sample(self, request: Request) -> Sample:
        reading: Future[Sample] = _recent(request) or _share(request, _start(lambda: _sample(request)))
        return reading.result() if reading.done() else await asyncio.wrap_future(reading)

    async def scheduling(self, pid: int) -> tuple[str, str]:
        return await _in_thread(lambda: _scheduling(pid))
