"""When sessions began to wait for a lock above InnoDB. No server tells, so it is noted as it is seen."""

from msgspec.structs import replace

from mysqltop.model.locks.types import LockWait
from mysqltop.model.sessions import Sessions
from mysqltop.parsing.lock_terms import waited_lock
from mysqltop.parsing.sql_summary import verb_of
from mysqltop.readings import Frame, Reading, Tick, columns

_SOURCE = "wait_starts"
_COLUMNS = ("id", "seen_free", "seen_waiting")


def _waiters(reading: Reading) -> set[int]:
    if not {"id", "state"} <= set(reading.columns):
        return set()
    id, state = reading.columns.index("id"), reading.columns.index("state")
    states = set(filter(waited_lock, {row[state] for row in reading.rows}))
    return {row[id] for row in reading.rows if row[state] in states} if states else set()  # type: ignore[misc]


def with_wait_starts(tick: Tick, before: Frame | None) -> Tick:
    """Add the clocks between which each wait began, so that they are recorded with the tick."""
    new = {reading.source: reading for reading in tick.readings if not reading.failure}
    now, earlier = new.get("sessions"), before and before.latest.get("sessions")
    if not (before and now and earlier) or _SOURCE in new or tick.started != before.tick.started:
        return tick
    known = {row[0]: row for row in columns(before, _SOURCE, *_COLUMNS)}
    waiting = _waiters(now)
    begun = waiting - _waiters(earlier) if waiting else set()
    rows = [known[id] for id in sorted(known.keys() & waiting - begun)]
    rows += [(id, earlier.clock, now.clock) for id in sorted(begun)]
    if not (rows or known):
        return tick
    return replace(tick, readings=(*tick.readings, Reading(_SOURCE, now.wall, now.clock, _COLUMNS, rows)))


def with_time_waited(frame: Frame, sessions: Sessions, waits: list[LockWait]) -> list[LockWait]:
    """Replace each statement's age by the time that it has waited, or else mark it as an upper bound."""
    clock = frame.latest["sessions"].clock if "sessions" in frame.latest else frame.tick.clock
    seen = {id: (free, waiting) for id, free, waiting in columns(frame, _SOURCE, *_COLUMNS)}

    def corrected(wait: LockWait) -> LockWait:
        if wait.waiter in seen:
            most, least = (clock - moment for moment in seen[wait.waiter])
            if wait.seconds > most + 1:
                return replace(wait, seconds=round(least), at_most=False)
            if most - least < 10:
                return wait
        waiter = sessions.by_id[wait.waiter]
        # A query takes its table locks before it starts work; DDL and COMMIT take more at their end.
        if verb_of(waiter.statement) in ("read", "write") and wait.kind not in ("global", "backup", "user"):
            return wait
        return replace(wait, at_most=True)

    return [corrected(wait) for wait in waits]
