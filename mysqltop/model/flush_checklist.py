"""What healthy flushing looks like, line by line."""

from msgspec import Struct

from mysqltop import units
from mysqltop.model.innodb_counters import counter_unavailable, pass_milliseconds
from mysqltop.model.section import NEEDS_TWO_READINGS, RenamableStruct, Unavailable
from mysqltop.model.window import Window

SECONDS = 60
_CLOSE = 0.8


class ChecklistLine(Struct, metaclass=RenamableStruct, frozen=True, kw_only=True):
    name: str
    """What should hold: "No waits for room in the redo log"."""
    passed: bool | None
    """None when it cannot be told; `missing` says why."""
    seen: str = ""
    missing: Unavailable | None = None


def _unknown(window: Window, name: str, counter: str) -> ChecklistLine:
    return ChecklistLine(
        name=name, passed=None, missing=counter_unavailable(window.now.frame, counter) or NEEDS_TWO_READINGS
    )


def _age(window: Window) -> ChecklistLine:
    name, redo = "Checkpoint age is clear of the redo log's limit", window.now.redo
    if redo.pressure is None:
        missing = (
            redo.missing
            or redo.unavailable.get("checkpoint_age")
            or redo.unavailable.get("checkpoint_stall_age")
        )
        return ChecklistLine(name=name, passed=None, missing=missing)
    seen = f"{units.size(redo.checkpoint_age)} of {units.size(redo.checkpoint_stall_age)}"
    return ChecklistLine(
        name=name, passed=redo.pressure < 1 and redo.zone not in ("sync", "stall"), seen=seen
    )


def _log_waits(window: Window) -> ChecklistLine:
    name, counter = "No waits for room in the redo log", "log_on_file_space_wait_loops"
    # Where there is no such counter, a writer that finds no room waits for a synchronous flush.
    if window.now.server.release < (8,) or window.now.server.flavor == "mariadb":
        counter = "buffer_flush_sync_waits"
    rate = window.rate(counter, SECONDS, "metrics")
    if rate is None:
        return _unknown(window, name, counter)
    return ChecklistLine(name=name, passed=not rate, seen=f"{units.count(rate)}/s")


def _sync_flushing(window: Window) -> ChecklistLine:
    name, counter = "No synchronous flushing", "buffer_flush_sync_total_pages"
    pages, waits = (
        window.rate(counter, SECONDS, "metrics"),
        window.rate("buffer_flush_sync_waits", SECONDS, "metrics"),
    )
    if pages is None:
        return _unknown(window, name, counter)
    seen = f"{units.count(pages)} pages/s, {units.count(waits)} waits/s"
    return ChecklistLine(name=name, passed=not pages and not waits, seen=seen)


def _pass_time(window: Window) -> ChecklistLine:
    name, milliseconds = "A pass takes under a second", pass_milliseconds(window.now.frame)
    if milliseconds is None:
        return _unknown(window, name, "buffer_flush_avg_time")
    return ChecklistLine(name=name, passed=milliseconds < 1000, seen=units.duration(milliseconds / 1000))


def _passes(window: Window) -> ChecklistLine:
    name, counter = "Adaptive flushing makes every pass", "buffer_flush_adaptive_avg_pass"
    frame = window.now.frame
    passes, loops = frame.metric(counter), frame.setting("innodb_flushing_avg_loops") or 30
    if passes is None:
        return _unknown(window, name, counter)
    # The server also counts short in a period that was partly idle, so only lost time makes it a fault.
    hurried = window.rate("buffer_flush_sync_total_pages", SECONDS, "metrics")
    slow = (pass_milliseconds(frame) or 0) >= 1000
    passed = passes >= loops * _CLOSE or not (hurried or slow)
    idle = ", idle for the rest" if passed and passes < loops * _CLOSE else ""
    return ChecklistLine(name=name, passed=passed, seen=f"{passes:.0f} of {loops:.0f}{idle}")


def _as_requested(window: Window) -> ChecklistLine:
    name, counter = "Flushing keeps up with what is requested", "buffer_flush_n_to_flush_requested"
    recent = [past for past in window.last(10) if past.frame.metric(counter) is not None]
    flushed = window.rate("Innodb_pages_written", 10)
    if not recent or recent[-1] is not window.now or flushed is None:
        return _unknown(window, name, counter)
    # It cannot flush more pages than are dirty, and the request stays as it was while the server is idle.
    possible = (min(past.frame.metric(counter) or 0, past.flushing.dirty_pages or 0) for past in recent)
    requested = min(possible) if window.rate("Innodb_os_log_written", 10) else 0
    seen = f"{units.count(flushed)} pages/s, {units.count(requested)} requested"
    return ChecklistLine(name=name, passed=requested < 100 or flushed >= requested * _CLOSE, seen=seen)


def flush_checklist(window: Window) -> tuple[ChecklistLine, ...]:
    return tuple(
        line(window) for line in (_age, _log_waits, _sync_flushing, _pass_time, _passes, _as_requested)
    )
