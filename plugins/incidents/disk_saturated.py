from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Fix, Window, advisor, units
from mysqltop.api.host import Disk, File, disks_over, read_file_io

_SECONDS = 5
_BY_KIND = {
    "temporary": "Statements write temporary files: find them among the statements, and index them.",
    "redo": "Commits wait for the redo log: commit in larger batches, or move the log to a quicker disk.",
    "binlog": "The binary log takes the disk: commit in larger batches, or move the log to another disk.",
    "log": "A query log takes the disk: turn off general_log, or raise long_query_time.",
}


def _fixes(window: Window, disk: Disk, files: Sequence[File]) -> Iterator[Fix]:
    read, written = disk.read_bytes_per_second or 0, disk.written_bytes_per_second or 0
    counters = ("Innodb_data_read", "Innodb_data_written")
    innodb = sum(window.rate(name, _SECONDS) or 0 for name in counters)
    ours = max(innodb, sum(file.read_bytes_per_second + file.written_bytes_per_second for file in files))
    if disk.latency is None:
        yield Fix(f"Check {disk.name} and the path to it: dmesg -T | tail")
    elif ours < (read + written) / 4:
        yield Fix(
            f"mysqld moves only {units.size(ours)}/s of this. Find who else uses the disk: pidstat -d 1"
        )
    elif files and files[0].kind in _BY_KIND:
        yield Fix(_BY_KIND[files[0].kind])
    elif read > written:
        yield Fix("Reads miss the buffer pool: look for scans in the statements view, or enlarge the pool.")
    else:
        yield Fix("Slow down bulk writes. A larger redo log lets InnoDB write each page less often.")
    yield Fix("If this load is normal, the disk is too slow for it, or has used up its cloud burst credit.")


def _describe(file: File) -> str:
    return (
        f"{file.name} ({file.kind}): {units.size(file.read_bytes_per_second)}/s read, "
        f"{units.size(file.written_bytes_per_second)}/s written, "
        f"{units.duration(file.waiting)} waited a second."
    )


@advisor(
    "disk-saturated",
    thresholds={"busy_percent": 90, "latency_ms": 25},
    panel="host",
    when_unreachable=True,
    explains=("commit-stall", "page-cleaner-behind"),
    needs_seconds=_SECONDS - 2,
)
def disk_saturated(window: Window, context: Context) -> Iterator[Finding]:
    """A disk under mysqld has been busy and slow for five seconds.

    Both must hold, since a disk that works in parallel is "100% busy" long before it is slow. It names the
    device and, where performance_schema is on, the busiest files.
    """
    now, busy = window.now, context.thresholds["busy_percent"] / 100
    last = now.frame.latest.get("host_disks")
    before = window.ago(_SECONDS).frame.latest.get("host_disks")
    if not (last and before and window.covers(_SECONDS - 2)) or "host" in now.frame.failures:
        return
    for disk in disks_over(window, _SECONDS):
        slow = disk.latency is None or disk.latency * 1000 >= context.thresholds["latency_ms"]
        if not (slow and (disk.busy or 0) >= busy and set(disk.holds) - {"tmp"}):
            continue
        files = now.derive(read_file_io).files[:3]
        requests = (disk.reads_per_second or 0) + (disk.writes_per_second or 0)
        speed = (
            "completes nothing" if disk.latency is None else f"takes {units.duration(disk.latency)} a request"
        )
        busiest = f"; the busiest file is {files[0].name}" if files else ""
        yield Finding(
            severity="critical" if disk.latency is None else "warning",
            key=disk.name,
            title=f"Disk {disk.name} is {units.percent(disk.busy)} busy and {speed}{busiest}",
            evidence=(
                f"It holds {', '.join(disk.holds)}, and does {units.count(requests)} requests a second: "
                f"{units.size(disk.read_bytes_per_second)}/s read, "
                f"{units.size(disk.written_bytes_per_second)}/s written.",
                *map(_describe, files),
            ),
            fix=tuple(_fixes(window, disk, files)),
        )
