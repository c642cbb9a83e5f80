"""The operating system under mysqld: CPU, memory, swap, limits and disks."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.section import NEEDS_TWO_READINGS, Section, Unavailable, source_unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.readings import Frame, counter_rate
from mysqltop.sources.host import SOURCES
from mysqltop.sources.memo import once_per_answer

_NOT_REPORTED = Unavailable("this operating system does not report it")
_NO_PRESSURE = Unavailable(
    "the kernel gives no pressure stall information (PSI)", "it needs Linux 4.20, and on some systems psi=1"
)
_NO_ACCESS = Unavailable(
    "mysqld's process may not be inspected", "run mysqltop as root or as mysqld's own user"
)
_NO_DEVICE = Unavailable("the data directory is on no single block device, so all disks are shown")


class Disk(Struct, frozen=True):
    name: str
    holds: tuple[str, ...] = ()
    """Any of data, binlog, redo and tmp."""
    busy: float | None = None
    """The share of the time with a request in flight. A device that works in parallel can do more at 1."""
    reads_per_second: float | None = None
    writes_per_second: float | None = None
    read_bytes_per_second: float | None = None
    written_bytes_per_second: float | None = None
    latency: float | None = None
    """Seconds a request, queueing included; None when none was completed."""
    read_latency: float | None = None
    write_latency: float | None = None


class Volume(Struct, frozen=True):
    """A filesystem that mysqld writes to."""

    holds: tuple[str, ...]
    path: str
    filesystem: str | None
    device: str | None
    total: int
    """What is used plus what mysqld can still use, as df counts."""
    free: int

    @property
    def free_share(self) -> float:
        return self.free / self.total if self.total else 1.0


class CgroupLimits(Struct, frozen=True):
    """Those of mysqld's container or service. None means that there is no such limit."""

    memory: int | None = None
    memory_used: int | None = None
    """Without the file cache, which the kernel gives up before it kills."""
    cpus: float | None = None
    throttled: float | None = None
    """The share of scheduling periods in which the CPU limit held mysqld back."""


class ZfsArc(Struct, frozen=True):
    """ZFS's cache."""

    size: int
    limit: int | None
    metadata_hits_per_second: float | None
    metadata_misses_per_second: float | None


class BusyProcesses(Struct, frozen=True):
    """The processes of one name, other than mysqld."""

    name: str
    """As ps shows it."""
    count: int
    """How many of them used a CPU."""
    pid: int
    """Of the busiest."""
    cpu: float
    """In cores."""


class Host(Section, frozen=True, kw_only=True):
    """The machine under mysqld. Shares (CPU, pressure, busy) run from 0 to 1."""

    source: str | None = None
    """local or ssh."""
    system: str | None = None
    """As uname gives it: Linux, Darwin."""
    pid: int | None = None
    cpus: int | None = None
    load: float | None = None
    cpu_busy: float | None = None
    """The fraction of all CPUs' time that is in use."""
    cpu_user: float | None = None
    cpu_system: float | None = None
    cpu_iowait: float | None = None
    cpu_steal: float | None = None
    cpu_pressure: float | None = None
    """The share of the last ten seconds in which some task waited for it. So for the next two."""
    io_pressure: float | None = None
    memory_pressure: float | None = None
    memory_total: int | None = None
    memory_available: int | None = None
    swap_total: int | None = None
    swap_used: int | None = None
    swap_in_per_second: float | None = None
    """Bytes swapped in a second."""
    swap_out_per_second: float | None = None
    swappiness: int | None = None
    mysqld_cpu: float | None = None
    """In cores."""
    mysqld_resident: int | None = None
    mysqld_swapped: int | None = None
    mysqld_major_faults_per_second: float | None = None
    allocator: str | None = None
    """glibc, jemalloc, tcmalloc, mimalloc or musl."""
    limits: CgroupLimits = CgroupLimits()
    arc: ZfsArc | None = None
    """None without ZFS."""
    disks: Sequence[Disk] = ()
    """The data directory's first."""
    volumes: Sequence[Volume] = ()
    busy_processes: Sequence[BusyProcesses] = ()
    """The busiest first. They are read only while the CPUs are full, and not with mysqld's own work."""

    @property
    def data_disk(self) -> Disk | None:
        return next((disk for disk in self.disks if "data" in disk.holds), None)

    @property
    def data_volume(self) -> Volume | None:
        return next((volume for volume in self.volumes if "data" in volume.holds), None)

    @property
    def filesystem(self) -> str | None:
        """The data directory's file system: ext4, xfs, zfs, btrfs."""
        return self.data_volume.filesystem if self.data_volume else None

    @property
    def usable_memory(self) -> int | None:
        """Bytes of memory of the machine, or of the container if that is less."""
        return min(filter(None, (self.memory_total, self.limits.memory)), default=None)

    @property
    def usable_cpus(self) -> float | None:
        """Number of CPUs of the machine, or of the container if that is less."""
        return min(filter(None, (self.cpus, self.limits.cpus)), default=None)


def _known(frame: Frame, source: str, name: str) -> Any:
    reading = frame.latest.get(source)
    return reading.pairs.number(name) if reading else None


def _text(frame: Frame, name: str) -> str | None:
    value = frame.value("host_facts", name)
    return None if value is None else str(value)


def _share(part: float | None, whole: float | None) -> float | None:
    return None if part is None or not whole else min(part / whole, 1.0)


def available_memory(frame: Frame) -> int | None:
    """Return the bytes that can still be had. Linux counts ZFS's ARC as used, though it shrinks on demand."""
    available, arc, least = (
        _known(frame, "host", n) for n in ("memory_available", "arc_size", "arc_minimum")
    )
    return None if available is None else int(available + max((arc or 0) - (least or 0), 0))


def _volumes(frame: Frame) -> list[Volume]:
    return [
        Volume(
            tuple(row["holds"].split()),
            row["path"],
            row["filesystem"],
            row["device"],
            row["total"],
            row["free"],
        )
        for row in frame.records("host_volumes")
    ]


def _disk(name: str, holds: tuple[str, ...], rates: dict[str, float | None]) -> Disk:
    def latency(*kinds: str) -> float | None:
        requests = sum(rates.get(f"{kind}s") or 0 for kind in kinds)
        return sum(rates.get(f"{kind}_ms") or 0 for kind in kinds) / 1000 / requests if requests else None

    return Disk(
        name,
        holds,
        busy=_share(rates.get("busy_ms"), 1000),
        reads_per_second=rates.get("reads"),
        writes_per_second=rates.get("writes"),
        read_bytes_per_second=rates.get("read_bytes"),
        written_bytes_per_second=rates.get("written_bytes"),
        latency=latency("read", "write"),
        read_latency=latency("read"),
        write_latency=latency("write"),
    )


def _disks(frame: Frame, earlier: Frame | None, volumes: Sequence[Volume]) -> list[Disk]:
    now = frame.latest.get("host_disks")
    if now is None:
        return []
    before = (earlier.latest if earlier else frame.previous).get("host_disks")
    old = {row["name"]: row for row in before.records()} if before else {}
    seconds = now.clock - before.clock if before else 0.0
    disks = []
    for row in now.records():
        name = row.pop("name")
        rates = {key: counter_rate(value, old.get(name, {}).get(key), seconds) for key, value in row.items()}
        holds = tuple(role for volume in volumes if volume.device == name for role in volume.holds)
        disks.append(_disk(name, holds, rates))
    return sorted(disks, key=lambda disk: "data" not in disk.holds)


def disks_since(frame: Frame, earlier: Frame) -> list[Disk]:
    return _disks(frame, earlier, _volumes(frame))


def _unavailable(frame: Frame, figures: dict[str, Any]) -> dict[str, Unavailable]:
    unavailable = {}
    first = "host" not in frame.previous or "host_process" not in frame.previous
    for name, value in figures.items():
        if value is not None:
            continue
        if name.endswith("_pressure"):
            unavailable[name] = _NO_PRESSURE
        elif first and (name.endswith(("_per_second", "_cpu")) or name.startswith("cpu_")):
            unavailable[name] = NEEDS_TWO_READINGS
        else:
            unavailable[name] = (
                _NO_ACCESS if name == "allocator" and figures["system"] == "Linux" else _NOT_REPORTED
            )
    return unavailable


@topic(
    "host",
    sources=SOURCES,
    panel=Panel("host", "Host", "9", "Swap, CPU, pressure and the data directory's disk"),
)
def read_host(snapshot: BaseSnapshot) -> Host:
    frame = snapshot.frame
    if missing := source_unavailable(frame, "host"):
        return Host(missing=missing)
    return replace(_host(frame), age=frame.age("host") or 0.0)


@once_per_answer("host", "host_process", "host_facts", "host_disks", "host_volumes")
def _host(frame: Frame) -> Host:
    def machine(name: str) -> Any:
        return _known(frame, "host", name)

    def process(name: str) -> Any:
        return _known(frame, "host_process", name)

    cpu = {kind: frame.rate(f"cpu_{kind}", "host") for kind in ("user", "system", "iowait", "steal", "idle")}
    all_cpu = sum(filter(None, cpu.values()))
    figures: dict[str, Any] = {
        **{name: _text(frame, name) for name in ("source", "system", "allocator")},
        **{name: _known(frame, "host_facts", name) for name in ("pid", "cpus", "swappiness")},
        **{f"cpu_{kind}": _share(cpu[kind], all_cpu) for kind in ("user", "system", "iowait", "steal")},
        **{name: machine(name) for name in ("load", "cpu_pressure", "io_pressure", "memory_pressure")},
        **{name: machine(name) for name in ("memory_total", "swap_total", "swap_used")},
        "memory_available": available_memory(frame),
        "cpu_busy": _share(all_cpu - (cpu["idle"] or 0) - (cpu["iowait"] or 0), all_cpu),
        "swap_in_per_second": frame.rate("swap_in", "host"),
        "swap_out_per_second": frame.rate("swap_out", "host"),
        "mysqld_cpu": frame.rate("cpu", "host_process"),
        "mysqld_resident": process("resident"),
        "mysqld_swapped": process("swapped"),
        "mysqld_major_faults_per_second": frame.rate("major_faults", "host_process"),
    }
    unavailable = _unavailable(frame, figures)
    volumes = _volumes(frame)
    disks = _disks(frame, None, volumes)
    if not any("data" in volume.holds for volume in volumes):
        unavailable["volumes"] = unavailable["disks"] = _NO_ACCESS
    elif not any("data" in disk.holds for disk in disks):
        unavailable["disks"] = _NO_DEVICE
    elif "host_disks" not in frame.previous:
        unavailable["disks"] = NEEDS_TWO_READINGS
    arc_rates = [frame.rate(f"arc_metadata_{kind}", "host") for kind in ("hits", "misses")]
    return Host(
        unavailable=unavailable,
        limits=CgroupLimits(
            process("memory_limit"),
            process("memory_used"),
            _known(frame, "host_facts", "cpu_limit"),
            _share(frame.rate("throttled", "host_process"), frame.rate("periods", "host_process")),
        ),
        arc=ZfsArc(machine("arc_size"), machine("arc_limit"), *arc_rates) if machine("arc_size") else None,
        disks=disks,
        volumes=volumes,
        busy_processes=[BusyProcesses(**row) for row in frame.records("host_cpu_users") if row["name"]],
        **figures,
    )
