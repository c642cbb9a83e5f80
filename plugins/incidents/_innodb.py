"""What the advisors on redo, flushing and latches share."""

from collections.abc import Callable, Iterator, Sequence

from mysqltop.api import Fix, Snapshot, Window, units

MEGABYTE, GIGABYTE = 2**20, 2**30
SMALLEST_STOCK_LOG = 96 * MEGABYTE
BUSY_DISK = 0.9
STUCK_DISK = Fix("Nothing is reaching the disk. Look at the storage first: iostat -x 1, dmesg.")
PILE_UP = ("load-spike", "hot-row", "row-lock-wait", "runaway-query", "commit-stall", "concurrency-queue")
"""What a server looks like from outside while InnoDB holds its sessions up."""


def is_saved_text(snapshot: Snapshot) -> bool:
    return "status" not in snapshot.frame.latest and "innodb_status" in snapshot.frame.latest


def span(snapshots: Sequence[Snapshot]) -> float:
    return snapshots[-1].clock - snapshots[0].clock


def lasted(window: Window, condition: Callable[[Snapshot], object], seconds: float, linger: float) -> bool:
    """Whether the condition held for `seconds` on end, at some time in the last `linger` seconds.

    Stalls come in waves; the lingering keeps a finding from blinking between them. Just after we have
    connected, as for `snapshot`, it is enough that it has held all along.
    """
    if len(window.snapshots) > 1 and span(window.snapshots) < seconds:
        return all(map(condition, window.snapshots))
    began = None
    for snapshot in window.last(seconds + linger):
        if not condition(snapshot):
            began = None
            continue
        began = snapshot.clock if began is None else began
        if snapshot.clock - began >= seconds - 0.15 and window.now.clock - snapshot.clock <= linger:
            return True
    return False


def stalled_session_ids(now: Snapshot) -> tuple[int, ...]:
    """Ids of the active sessions, but for those in a lock wait, which may be another incident."""
    return tuple(s.id for s in now.sessions.active if "lock" not in s.activity and s.activity != "sleep")


def count_stuck_sessions(now: Snapshot) -> int:
    return sum(s.seconds >= 1 and s.activity not in ("sleep", "network") for s in now.sessions.active)


def data_fsyncs_pending(snapshot: Snapshot) -> bool:
    frame = snapshot.frame
    return (frame.status("Innodb_data_pending_fsyncs") or 0) > (
        frame.status("Innodb_os_log_pending_fsyncs") or 0
    )


def log_is_small(now: Snapshot) -> bool:
    """Whether the redo log is smaller than any version's default.

    Then a full log is the cause of slow flushing's symptoms; otherwise it is their consequence.
    """
    return (now.redo.redo_capacity or SMALLEST_STOCK_LOG) < SMALLEST_STOCK_LOG


def disk_is_busy(now: Snapshot) -> bool:
    return any("data" in disk.holds and (disk.busy or 0) >= BUSY_DISK for disk in now.host.disks)


def power_of_two(size: float) -> int:
    return 1 << (max(int(size), 2) - 1).bit_length()


def set_global(now: Snapshot, name: str, value: float, text: str, risk: str | None = None) -> Fix:
    old = now.frame.variable(name)
    return Fix(
        text, f"SET GLOBAL {name} = {int(value)}", risk, undo=f"SET GLOBAL {name} = {old}" if old else None
    )


def more_io_capacity(now: Snapshot, disk_takes: float | None = None) -> Iterator[Fix]:
    """The fix that raises innodb_io_capacity_max, or the reason that it would not help.

    `disk_takes` is the pages a second that the disk manages, when writes are known to queue for it.
    """
    limit = now.flushing.io_capacity_max
    risk = "More background writes, which compete with reads. It does not help if the disk is at its limit."
    if disk_is_busy(now) or (limit and disk_takes is not None and disk_takes < limit / 4):
        yield Fix(
            "The disk is at its limit, so a higher innodb_io_capacity_max will not help. "
            "See what slows it (iostat -x 1), or write less."
        )
    elif limit:
        text = f"If the disk has room, let the page cleaner write up to {limit * 2:,.0f} pages a second."
        yield set_global(now, "innodb_io_capacity_max", limit * 2, text, risk)
    else:
        yield Fix("If the disk has room, raise innodb_io_capacity_max.", risk=risk)


def more_redo(now: Snapshot, written_per_hour: float | None) -> Fix:
    redo = now.redo
    risk = "It takes that much disk space, and crash recovery can take longer."
    if not redo.redo_capacity or not redo.size_variable:
        return Fix("Enlarge the redo log, up to about an hour of writes.", risk=risk)
    # An hour of writes is the aim, but one step of it must not fill the disk.
    wanted = min(max(written_per_hour or 0, redo.redo_capacity * 4), max(GIGABYTE, redo.redo_capacity * 4))
    size = power_of_two(wanted)
    text = f"Enlarge the redo log from {units.size(redo.redo_capacity)} to {units.size(size)}"
    if redo.resizes_online and not is_saved_text(now):
        sql, undo = (f"SET GLOBAL {redo.size_variable} = {value}" for value in (size, redo.redo_capacity))
        return Fix(f"{text}, and put that in the option file too.", sql, risk, undo)
    if redo.resizes_online:
        return Fix(f"{text} with {redo.size_variable}.", risk=risk)
    each = size / (now.frame.setting("innodb_log_files_in_group") or 1) / MEGABYTE
    return Fix(f"{text}: set innodb_log_file_size={each:.0f}M and restart.", risk=risk, restart=True)
