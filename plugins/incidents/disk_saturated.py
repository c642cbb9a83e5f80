from collections import Counter
from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.database_time import compare_recent
from mysqltop.api.host import Disk, File, disks_over, read_file_io
from mysqltop.api.statements import tables_of

from ._slowdown import HARM

_SECONDS = 5
_SLOW_READ = 0.1
_QUEUEING_ON_NVME = 0.002
"""Seconds a request. An NVMe disk is "100% busy" at a small part of what it can do."""
_BY_KIND = {
    "temporary": "Statements write temporary files: find them among the statements, and index them.",
    "redo": "Commits wait for the redo log: commit in larger batches, or move the log to a quicker disk.",
    "binlog": "The binary log takes the disk: commit in larger batches, or move the log to another disk.",
    "log": "A query log takes the disk: turn off general_log, or raise long_query_time.",
}


def _own_bytes(window: Window, files: Sequence[File]) -> float:
    """What mysqld reads and writes, a second."""
    innodb = sum(window.rate(name, _SECONDS) or 0 for name in ("Innodb_data_read", "Innodb_data_written"))
    return max(innodb, sum(file.read_bytes_per_second + file.written_bytes_per_second for file in files))


def _is_taken_by_others(window: Window, disk: Disk, files: Sequence[File]) -> bool:
    return (
        _own_bytes(window, files)
        < ((disk.read_bytes_per_second or 0) + (disk.written_bytes_per_second or 0)) / 4
    )


def _fixes(window: Window, disk: Disk, files: Sequence[File]) -> Iterator[Fix]:
    read, written = disk.read_bytes_per_second or 0, disk.written_bytes_per_second or 0
    if disk.latency is None:
        yield Fix(f"Check {disk.name} and the path to it: dmesg -T | tail")
    elif _is_taken_by_others(window, disk, files):
        ours = _own_bytes(window, files)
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


def _does_harm(window: Window, disk: Disk) -> bool:
    if disk.name.startswith("nvme") and (disk.latency or 0) < _QUEUEING_ON_NVME:
        return False
    recent = compare_recent(window)
    if recent is None or recent.now.baseline.kind != "watched" or not _is_taken_by_others(window, disk, ()):
        return False
    is_plausible = (
        not recent.now.scans and recent.now.main_wait in (None, "commit") and not recent.now.is_starved()
    )
    return is_plausible and recent.lasts(lambda c: c.harm() >= HARM["sessions"], lambda c: c.is_disturbed)


def _hanging_reads(window: Window) -> Iterator[Finding]:
    """Find reads of data pages that do not return.

    A session that waits for its own read holds no latch, so no semaphore wait tells of it.
    """
    now = window.now
    if now.state != "up" or not window.held(_pending_reads, _SECONDS) or now.semaphores.waits:
        return
    pending = min(map(_pending_reads, window.last(_SECONDS)))
    stuck = [
        s for s in now.sessions.active if s.activity == "running" and s.statement and s.seconds >= _SECONDS
    ]
    # By Little's law. A long scan keeps a read pending too, but finishes hundreds a second.
    is_slow = pending >= _SLOW_READ * (window.rate("Innodb_pages_read", _SECONDS) or 0)
    # Here the optimizer looks up a few rows, which takes no seconds on any working disk.
    looking_up = [session for session in stuck if session.state == "statistics"]
    if not (stuck := stuck if is_slow else looking_up):
        return
    tables = Counter(str(table) for s in stuck[:50] for table in tables_of(s.statement, s.db))
    where = f" on {', '.join(name for name, _ in tables.most_common(2))}" if tables else ""
    longest = max(stuck, key=lambda session: session.seconds)
    yield Finding(
        severity="warning",
        key="reads",
        title=f"Reads from disk hang or are very slow: {units.plural(len(stuck), 'session')} stuck{where}, "
        f"for up to {units.duration(longest.seconds)}",
        evidence=(f"Innodb_data_pending_reads has not been below {pending:g} for {_SECONDS}s.",),
        victims=tuple(session.id for session in stuck),
        statement=longest.statement,
        fix=(
            Fix("On the host, check the disk and the path to it: iostat -x 1, dmesg -T | tail"),
            Fix("KILL cannot end a read. If the storage has failed, fail over."),
        ),
    )


def _pending_reads(snapshot: Snapshot) -> float:
    return snapshot.frame.status("Innodb_data_pending_reads") or 0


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
    device and, where performance_schema is on, the busiest files. A quicker disk counts too if it is busy
    with others' requests while statements suffer. Reads that hang are told from InnoDB's counters alone.
    """
    now, busy = window.now, context.thresholds["busy_percent"] / 100
    yield from _hanging_reads(window)
    last = now.frame.latest.get("host_disks")
    before = window.ago(_SECONDS).frame.latest.get("host_disks")
    if not (last and before and window.covers(_SECONDS - 2)) or "host" in now.frame.failures:
        return
    for disk in disks_over(window, _SECONDS):
        slow = disk.latency is None or disk.latency * 1000 >= context.thresholds["latency_ms"]
        if not (
            (disk.busy or 0) >= busy and set(disk.holds) - {"tmp"} and (slow or _does_harm(window, disk))
        ):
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
