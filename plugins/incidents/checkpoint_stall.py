from collections.abc import Iterator

from mysqltop.api import Context, Finding, Snapshot, Window, advisor, units
from mysqltop.api.innodb import redo_trend

from ._innodb import (
    PILE_UP,
    STUCK_DISK,
    count_stuck_sessions,
    data_fsyncs_pending,
    is_saved_text,
    log_is_small,
    more_io_capacity,
    more_redo,
    stalled_session_ids,
)

NEAR_STALL = 0.8
LINGER_SECONDS = 8
_FLUSHING = ("page-cleaner-behind", "free-page-starvation")


def _fills_in_a_moment(snapshot: Snapshot, pressure: float, context: Context) -> bool:
    """Whether the log fills so fast that it meets its limit between our samples too."""
    redo = snapshot.redo
    if not redo.written_per_second or not redo.checkpoint_stall_age:
        return False
    lasts = redo.checkpoint_stall_age / redo.written_per_second
    return lasts < context.thresholds["log_seconds"] * (1 if pressure >= NEAR_STALL else 0.4)


def _stalling(snapshot: Snapshot, context: Context) -> bool:
    pressure = snapshot.redo.pressure
    if pressure is None or pressure < 0.5:
        return False
    if _fills_in_a_moment(snapshot, pressure, context):
        return True
    if pressure < context.thresholds["pressure"]:
        return False
    # An idle MariaDB leaves the age where it was; and in a total stall, no counter of waits moves.
    return bool(snapshot.redo.written_per_second) or count_stuck_sessions(snapshot) > 0


def _keeps_stalling(window: Window, context: Context) -> bool:
    now = window.now
    recent = [
        past for past in window.last(LINGER_SECONDS) if past.redo.redo_capacity == now.redo.redo_capacity
    ]
    if 2 <= len(window.snapshots) <= 3:
        pressures = [past.redo.pressure or 0 for past in recent]
        pinned = min(pressures) >= context.thresholds["pressure"] and _stalling(now, context)
        return pinned or _fills_in_a_moment(now, max(pressures), context)
    hits = [past for past in recent if _stalling(past, context)]
    readings = {(past.redo.lsn, round(past.clock - past.redo.age, 1)) for past in hits}
    # A busy server may touch the limit once in a while, and come to no harm.
    return len(readings) >= 2 and (len(hits) >= len(recent) / 3 or hits[-2:] == recent[-2:])


def _frozen(window: Window) -> bool:
    """Whether this is 5.7 in a total stall, where InnoDB status, its only source of the age, is not read."""
    now = window.now
    if now.redo.checkpoint_age is not None or not data_fsyncs_pending(now):
        return False
    recent = window.last(2)
    still = window.rate("Innodb_os_log_written", 2) == 0 and all(map(data_fsyncs_pending, recent))
    return still and count_stuck_sessions(now) > 0


def _evidence(window: Window, last: Snapshot) -> Iterator[str]:
    redo, frame, trend = last.redo, window.now.frame, redo_trend(window)
    if redo.pressure is not None:
        share = redo.redo_capacity and (redo.checkpoint_stall_age or 0) / redo.redo_capacity
        log = (
            f", which is {units.percent(share)} of the {units.size(redo.redo_capacity)} log" if share else ""
        )
        yield (
            f"Checkpoint age is {units.size(redo.checkpoint_age)}. "
            f"This server makes writers wait at {units.size(redo.checkpoint_stall_age)}{log}."
        )
    if trend.written_per_hour:
        yield (
            f"Redo is written at {units.size(trend.written_per_hour)} an hour, "
            f"so the log holds {units.duration(trend.seconds_held)} of writes."
        )
    if frame.rate("Innodb_os_log_written") == 0:
        yield "No redo is being written at all: every writer waits."
    if data_fsyncs_pending(window.now):
        yield "The checkpoint is waiting for the disk to finish an fsync of the data files."
    if waits := frame.rate("log_on_file_space_waits", "metrics") or frame.rate(
        "buffer_flush_sync_waits", "metrics"
    ):
        yield f"Writers waited for room {units.count(waits)} times a second."


def _finding(window: Window, last: Snapshot, title: str, total: bool) -> Finding:
    now = window.now
    redo = more_redo(now, redo_trend(window).written_per_hour)
    return Finding(
        severity="critical" if total else "warning",
        title=title,
        evidence=tuple(_evidence(window, last)),
        victims=stalled_session_ids(now),
        fix=(STUCK_DISK, redo) if total else (redo, *more_io_capacity(now)),
        unrelated=() if log_is_small(now) else _FLUSHING,
    )


def _last_with_an_age(window: Window) -> Snapshot:
    return next((past for past in window.snapshots[::-1] if past.redo.pressure is not None), window.now)


@advisor(
    "checkpoint-stall",
    thresholds={"pressure": 0.97, "log_seconds": 3},
    panel="redo",
    when_unreachable=True,
    explains=(*PILE_UP, *_FLUSHING, "semaphore-wait", "server-stalled", "redo-small", "checkpoint-pressure"),
)
def checkpoint_stall(window: Window, context: Context) -> Iterator[Finding]:
    """The redo log is full, and writers wait for dirty pages to be flushed.

    The checkpoint age keeps reaching `pressure` of the point where this version stalls, which is well short
    of the log's size; or it is near that point, and the log holds less than `log_seconds` of writes.
    """
    now, redo = window.now, window.now.redo
    age, stall = units.size(redo.checkpoint_age), units.size(redo.checkpoint_stall_age)
    title = f"The redo log is full and writers wait: checkpoint age {age}, stall point {stall}"
    if is_saved_text(now):
        if (redo.pressure or 0) >= context.thresholds["pressure"]:
            yield _finding(window, now, title, total=False)
    elif now.state == "stalled":
        # On 5.7 a full log can hang the very statements that would show it.
        if data_fsyncs_pending(now) and (_last_with_an_age(window).redo.pressure or 0) >= NEAR_STALL:
            title = "The server has stopped answering, probably because its redo log is full"
            yield _finding(window, _last_with_an_age(window), title, total=True)
    elif now.state != "up":
        return
    elif _frozen(window):
        title = "Writers wait for an fsync that does not return; the redo log is probably full"
        yield _finding(window, _last_with_an_age(window), title, total=True)
    elif _keeps_stalling(window, context):
        total = (
            window.covers(3)
            and window.rate("Innodb_os_log_written", 3) == 0
            and count_stuck_sessions(now) > 0
        )
        yield _finding(window, now, title, total)
