"""The machine that mysqld runs on: swap, CPU, pressure, limits and disks."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.host import Disk, Host, Volume
from mysqltop.tui.drawing.lines import Line, Span
from mysqltop.tui.drawing.parts import Trend, charts, fields, notes, per_second, spaced, unavailable_page
from mysqltop.tui.drawing.table import Column, grid, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Swap in, out": "Pages moving to and from swap, which hurts. Swap that is merely in use does not.",
    "Pressure": "The share of the last ten seconds in which some task waited for CPU, IO or memory.",
    "Limit": "What mysqld's container or service may use, where that is less than the machine has.",
    "BUSY": "The share of the time with a request in flight. An SSD can do more at 100%: look at LATENCY.",
    "LATENCY": "The mean time of a request, queueing included.",
}
DISK_COLUMNS: tuple[Column[Disk], ...] = (
    Column("Disk", attrgetter("name"), limit=12),
    Column("Holds", lambda disk: " ".join(disk.holds)),
    numeric("Busy", attrgetter("busy"), units.percent),
    numeric("Latency", attrgetter("latency"), or_blank(units.duration)),
    numeric("Reads/s", attrgetter("reads_per_second"), units.count, needs=90),
    numeric("Writes/s", attrgetter("writes_per_second"), units.count, needs=90),
    numeric("Read/s", attrgetter("read_bytes_per_second"), units.size),
    numeric("Written/s", attrgetter("written_bytes_per_second"), units.size),
    numeric("Read latency", attrgetter("read_latency"), or_blank(units.duration), needs=130),
    numeric("Write latency", attrgetter("write_latency"), or_blank(units.duration), needs=130),
)
VOLUME_COLUMNS: tuple[Column[Volume], ...] = (
    numeric("Free", lambda volume: f"{units.size(volume.free)} of {units.size(volume.total)}"),
    numeric("Used", lambda volume: 1 - volume.free_share, units.percent),
    Column("Holds", lambda volume: " ".join(volume.holds)),
    Column("Type", attrgetter("filesystem")),
    Column("Path", attrgetter("path"), limit=0),
)
TRENDS = (
    Trend("Disk busy", "disk_busy", units.percent, 1),
    Trend("CPU", "cpu", units.percent, 1),
    Trend("Swap in/s", "swap_in", units.size, 2**20),
    Trend("Disk latency", "disk_latency", units.duration, 0.01),
)


def _swapping(rate: float | None) -> Span:
    return Span(per_second(rate, units.size), "warning" if rate else "")


def _fields(host: Host, width: int) -> list[Line]:
    percent, size, limits = units.percent, units.size, host.limits
    pressures = {"cpu": host.cpu_pressure, "io": host.io_pressure, "mem": host.memory_pressure}
    return fields(
        [
            ("Memory", f"{size(host.memory_available)} free of {size(host.memory_total)}"),
            (
                "Memory limit",
                f"{size(limits.memory_used)} used of {size(limits.memory)}" if limits.memory else None,
            ),
            (
                "Swap",
                "none" if host.swap_total == 0 else f"{size(host.swap_used)} used of {size(host.swap_total)}",
            ),
            ("Swap in, out", [_swapping(host.swap_in_per_second), ", ", _swapping(host.swap_out_per_second)]),
            ("mysqld swapped", size(host.mysqld_swapped)),
            ("mysqld resident", size(host.mysqld_resident)),
            ("Major faults", per_second(host.mysqld_major_faults_per_second)),
            ("Swappiness", None if host.swappiness is None else str(host.swappiness)),
            ("CPU", f"{percent(host.cpu_busy)} of {units.count(host.cpus)}, load {units.count(host.load)}"),
            ("User, sys", f"{percent(host.cpu_user)}, {percent(host.cpu_system)}"),
            ("Iowait, steal", f"{percent(host.cpu_iowait)}, {percent(host.cpu_steal)}"),
            ("mysqld", f"{units.count(host.mysqld_cpu)} cores"),
            ("CPU limit", f"{limits.cpus:g}, throttled {percent(limits.throttled)}" if limits.cpus else None),
            ("Pressure", ", ".join(f"{name} {percent(share)}" for name, share in pressures.items())),
            ("ZFS cache", f"{size(host.arc.size)} of {size(host.arc.limit)}" if host.arc else None),
            ("Read", "over ssh" if host.source == "ssh" else "on this machine"),
        ],
        width,
    )


def draw(view: View) -> Page:
    host = view.now.host
    if host.missing:
        return unavailable_page(view, host.missing)
    return Page(
        spaced(
            charts(view, TRENDS),
            _fields(host, view.width),
            grid(DISK_COLUMNS, host.disks, view.width) if host.disks else [],
            grid(VOLUME_COLUMNS, host.volumes, view.width) if host.volumes else [],
            notes(view, host),
        )
    )
