"""Metrics from the text of Linux's /proc and /sys. An absent or odd file costs only its own metrics."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mysqltop.readings import Row, number

Files = Mapping[str, str]
"""Text by path. What could not be read is absent."""
Figures = dict[str, int | float | None]

MACHINE_FILES = ("/proc/stat", "/proc/meminfo", "/proc/vmstat", "/proc/loadavg", "/proc/diskstats")
ARC_FILE = "/proc/spl/kstat/zfs/arcstats"
EXTRA_FILES = ("/proc/pressure/cpu", "/proc/pressure/io", "/proc/pressure/memory", ARC_FILE)
JIFFY = 100
SECTOR = 512


class Mount(NamedTuple):
    device: str
    """major:minor."""
    root: str
    point: str
    filesystem: str
    source: str
    options: str


def field(text: str, key: str, scale: int = 1) -> int | None:
    """The last number on the line that begins with `key`, as in "VmSwap:  12 kB"."""
    start = ("\n" + text).find("\n" + key)
    while start >= 0:
        words = text[start : start + 200].partition("\n")[0].removesuffix(" kB").split()
        if words[0].rstrip(":") == key:
            return int(words[-1]) * scale if words[-1].isdecimal() else None
        start = ("\n" + text).find("\n" + key, start + 1)
    return None


def first_number(text: str | None) -> int | float | None:
    return number(next(iter((text or "").split(None, 1)), None))


def machine(files: Files, page_size: int) -> Figures:
    memory, paging = files.get("/proc/meminfo", ""), files.get("/proc/vmstat", "")
    swap_total, swap_free = field(memory, "SwapTotal", 1024), field(memory, "SwapFree", 1024)
    metrics: Figures = {
        "load": first_number(files.get("/proc/loadavg")),
        "memory_total": field(memory, "MemTotal", 1024),
        "memory_available": field(memory, "MemAvailable", 1024),
        "swap_total": swap_total,
        "swap_used": None if swap_total is None or swap_free is None else swap_total - swap_free,
        "swap_in": field(paging, "pswpin", page_size),
        "swap_out": field(paging, "pswpout", page_size),
    }
    if cpu := re.match(r"cpu((?: +\d+){8})", files.get("/proc/stat", "")):
        metrics |= cpu_seconds(*(int(jiffies) / JIFFY for jiffies in cpu[1].split()))
    return metrics


def cpu_seconds(*times: float) -> Figures:
    user, nice, system, idle, iowait, irq, softirq, steal = times
    kinds = {
        "user": user + nice,
        "system": system + irq + softirq,
        "idle": idle,
        "iowait": iowait,
        "steal": steal,
    }
    return {f"cpu_{kind}": round(seconds, 2) for kind, seconds in kinds.items()}


def extras(files: Files) -> Figures:
    metrics: Figures = {}
    for kind in ("cpu", "io", "memory"):
        if some := re.match(r"some avg10=(\d+\.\d+)", files.get(f"/proc/pressure/{kind}", "")):
            metrics[f"{kind}_pressure"] = round(float(some[1]) / 100, 4)
    if arc := files.get(ARC_FILE):
        metrics["arc_size"], metrics["arc_limit"] = field(arc, "size"), field(arc, "c_max")
        metrics["arc_minimum"] = field(arc, "c_min")
        for kind in ("hits", "misses"):
            metrics[f"arc_metadata_{kind}"] = field(arc, f"demand_metadata_{kind}")
    return metrics


def _stat(text: str) -> list[int]:
    """The numbers of /proc/PID/stat, at their positions in proc(5); none if the text is cut short."""
    words = text.rpartition(")")[2].split()[1:21]
    return [0, 0, 0, 0, *(int(word) if word.isdecimal() else 0 for word in words)] if len(words) == 20 else []


def process(files: Files, pid: int) -> Figures:
    """A process's metrics. Empty if it has gone."""
    stat, status = _stat(files.get(f"/proc/{pid}/stat", "")), files.get(f"/proc/{pid}/status", "")
    resident = field(status, "VmRSS", 1024)
    if not stat or resident is None:
        return {}
    return {
        "cpu": (stat[14] + stat[15]) / JIFFY,
        "major_faults": stat[12],
        "resident": resident,
        "swapped": field(status, "VmSwap", 1024),
    }


def cpu_by_process(stats: str) -> dict[int, tuple[str, float]]:
    """Return the name and the CPU seconds of each process by its pid, from the lines of /proc/PID/stat."""
    found = {}
    for line in stats.splitlines():
        pid, _, name = line.rpartition(")")[0].partition(" (")
        if pid.isdecimal() and (stat := _stat(line)):
            found[int(pid)] = (name or "?", (stat[14] + stat[15]) / JIFFY)
    return found


def run_queue_seconds(schedstats: str) -> dict[str, float]:
    """Return how long each thread has waited for a CPU, from lines of "path:schedstat"."""
    return {
        path: int(wait) / 1e9
        for path, wait in re.findall(r"^([^:\n]++):\d++ (\d++) \d++$", schedstats, re.MULTILINE)
    }


def process_age(files: Files, pid: int) -> float | None:
    stat, uptime = _stat(files.get(f"/proc/{pid}/stat", "")), first_number(files.get("/proc/uptime"))
    return uptime - stat[22] / JIFFY if stat and uptime is not None else None


def _disk_lines(files: Files) -> list[list[str]]:
    lines = map(str.split, files.get("/proc/diskstats", "").splitlines())
    return [words for words in lines if len(words) >= 14 and "".join(words[3:14]).isdecimal()]


def disks(files: Files) -> list[Row]:
    rows: list[Row] = []
    for words in _disk_lines(files):
        reads, _, read, read_ms, writes, _, written, write_ms, _, busy_ms = map(int, words[3:13])
        rows.append((words[2], reads, writes, read * SECTOR, written * SECTOR, read_ms, write_ms, busy_ms))
    return rows


def device_of(mount: Mount, files: Files) -> str | None:
    names = {f"{words[0]}:{words[1]}": words[2] for words in _disk_lines(files)}
    # Btrfs has a made-up device number, and names its real device only as the mount's source.
    source = mount.source.removeprefix("/dev/")
    return names.get(mount.device) or (source if source in names.values() else None)


def mounts(text: str) -> list[Mount]:
    found = []
    for line in text.splitlines():
        before, _, after = (part.split(" ") for part in line.partition(" - "))
        if len(before) >= 5 and len(after) >= 3:
            root, point = (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), p) for p in before[3:5])
            found.append(Mount(before[2], root, point, *after[:3]))
    return found


def mount_of(path: str, table: list[Mount]) -> Mount | None:
    """The innermost mount above the path. Of two at one place, the later hides the earlier."""
    above = [mount for mount in table if (path + "/").startswith(mount.point.rstrip("/") + "/")]
    return max(reversed(above), key=lambda mount: len(mount.point), default=None)


def allowed_cpus(status: str) -> int | None:
    """The number of CPUs on which a cpuset or an affinity mask lets the process run."""
    mask = re.search(r"^Cpus_allowed:\s*([0-9a-f][0-9a-f,]*)$", status, re.MULTILINE)
    return int(mask[1].replace(",", ""), 16).bit_count() if mask else None


def allocator(maps: str) -> str | None:
    """The memory allocator's name. From the libraries that the process has loaded."""
    signs = {name: name for name in ("jemalloc", "tcmalloc", "mimalloc")} | {
        "ld-musl": "musl",
        "libc": "glibc",
    }
    return next((name for sign, name in signs.items() if re.search(f"/(lib)?{sign}[-._]", maps)), None)
