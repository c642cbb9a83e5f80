"""The checkpoint age against the room in the redo log."""

from typing import Literal

from mysqltop.model.innodb_status import SOURCE, previous_status, read_innodb_status
from mysqltop.model.redo_limits import RedoLimits, classic_limits, mysql8_limits, redo_capacity
from mysqltop.model.section import NEEDS_TWO_READINGS, Section, Unavailable
from mysqltop.model.server import read_server
from mysqltop.model.topic import BaseSnapshot, Panel, topic, whole
from mysqltop.readings import Frame, counter_rate

Zone = Literal["calm", "adaptive", "async", "sync", "stall"]

_COUNTERS = (
    ("status", "Innodb_redo_log_current_lsn", "Innodb_redo_log_checkpoint_lsn"),
    ("status", "Innodb_lsn_current", "Innodb_lsn_last_checkpoint"),
    # Not log_lsn_checkpoint_age, which 5.7 brings up to date only now and then.
    ("metrics", "log_lsn_current", "log_lsn_last_checkpoint"),
)
_NO_SIZE = Unavailable(
    "the size of the redo log is not known", "it is among the server's variables, not in this text"
)
_NO_POSITION = Unavailable("InnoDB status has no LOG section")
_ALMOST = 0.98
"""Writers are let through a little at a time, so a stalled log hovers just under its limit."""


class Redo(Section, frozen=True, kw_only=True):
    """The redo log and its checkpoint."""

    lsn: int | None = None
    checkpoint_age: int | None = None
    """Bytes of redo written since the last checkpoint."""
    redo_capacity: int | None = None
    """The redo log's size in bytes."""
    adaptive_age: int | None = None
    """From this age the page cleaner flushes to make room in the log."""
    async_age: int | None = None
    """From this age it flushes as hard as innodb_io_capacity_max allows."""
    sync_age: int | None = None
    """From this age it ignores that limit."""
    checkpoint_stall_age: int | None = None
    """At this age writers pause."""
    used: float | None = None
    """The age as a fraction of the capacity."""
    pressure: float | None = None
    """The checkpoint age as a fraction of the age at which writers stall."""
    zone: Zone | None = None
    written_per_second: float | None = None
    """Bytes of redo written a second."""
    size_variable: str | None = None
    """The variable that sizes the log on this server."""
    resizes_online: bool = False


def _counters(frame: Frame) -> tuple[str, str, int, int] | None:
    for source, lsn_name, checkpoint_name in _COUNTERS:
        read = frame.status if source == "status" else frame.metric
        if (lsn := read(lsn_name)) and (checkpoint := read(checkpoint_name)):
            return source, lsn_name, int(lsn), int(checkpoint)
    return None


def _limits(snapshot: BaseSnapshot) -> RedoLimits | None:
    frame, server = snapshot.frame, read_server(snapshot)
    if capacity := redo_capacity(frame):
        if frame.variable("innodb_log_spin_cpu_abs_lwm") is not None:
            return mysql8_limits(frame, capacity)
        return classic_limits(frame, capacity, server.flavor == "mariadb")
    capacity = read_innodb_status(snapshot).log.capacity
    return mysql8_limits(frame, capacity) if capacity else None


def _zone(age: int, limits: RedoLimits) -> Zone:
    if age >= limits.stall * _ALMOST:
        return "stall"
    if age >= limits.asynchronous:
        return "sync" if age >= limits.synchronous else "async"
    return "adaptive" if age >= limits.adaptive else "calm"


def _rate_from_text(snapshot: BaseSnapshot) -> float | None:
    """Return the bytes of redo written a second, from the LSN in InnoDB status.

    Innodb_os_log_written will not do: it counts a block again each time that a commit adds to it.
    """
    frame, before = snapshot.frame, previous_status(snapshot)
    if before is None:
        return None
    seconds = frame.latest[SOURCE].clock - frame.previous[SOURCE].clock
    return counter_rate(read_innodb_status(snapshot).log.lsn, before.log.lsn, seconds)


@topic(
    "redo",
    export={"innodb": whole},
    panel=Panel("redo", "Redo log", "5", "Checkpoint age against the size of the redo log"),
)
def read_redo(snapshot: BaseSnapshot) -> Redo:
    frame = snapshot.frame
    lsn: int | None
    age: int | None
    if counted := _counters(frame):
        source, name, lsn, checkpoint = counted
        age, written, printed_stall = max(lsn - checkpoint, 0), frame.rate(name, source), None
    else:
        log = read_innodb_status(snapshot).log
        source, lsn, age, printed_stall = SOURCE, log.lsn, log.checkpoint_age, log.max_checkpoint_age
        written = _rate_from_text(snapshot)
    limits = _limits(snapshot)
    stall = limits.stall if limits else printed_stall
    unread = read_innodb_status(snapshot).missing or _NO_POSITION if age is None else None
    needed = {
        "lsn": (lsn, unread),
        "checkpoint_age": (age, unread),
        "redo_capacity": (limits, _NO_SIZE),
        "checkpoint_stall_age": (stall, _NO_SIZE),
        "written_per_second": (written, unread or NEEDS_TWO_READINGS),
    }
    online = frame.variable("innodb_redo_log_capacity") is not None
    return Redo(
        missing=unread if limits is None and lsn is None else None,
        unavailable={name: missing for name, (value, missing) in needed.items() if value is None and missing},
        age=frame.age(source) or 0.0,
        lsn=lsn,
        checkpoint_age=age,
        redo_capacity=limits.capacity if limits else None,
        adaptive_age=limits.adaptive if limits else None,
        async_age=limits.asynchronous if limits else None,
        sync_age=limits.synchronous if limits else None,
        checkpoint_stall_age=stall,
        used=age / limits.capacity if age is not None and limits else None,
        pressure=age / stall if age is not None and stall and stall > 0 else None,
        zone=_zone(age, limits) if age is not None and limits else None,
        written_per_second=written,
        size_variable="innodb_redo_log_capacity" if online else "innodb_log_file_size",
        resizes_online=online
        or (read_server(snapshot).flavor == "mariadb" and read_server(snapshot).release >= (10, 9)),
    )
