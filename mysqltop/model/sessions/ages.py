"""The true ages of commands and transactions, which SET TIMESTAMP falsifies in the process list."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from mysqltop.model.rows import select
from mysqltop.model.sessions.types import Transaction
from mysqltop.readings import Frame, columns

_TOLERANCE = 3
"""Seconds by which two readings of an honest clock may differ."""
_Row = tuple[Any, ...]


def _timed(frame: Frame, kind: str, idle: set[int]) -> dict[int, int]:
    """Return, by thread, the seconds since its outermost event began or, if it is idle, ended."""
    rows = select(frame, "true_ages", "kind", "thread_id", "running", "timer_start", "timer_end")
    # The end of an event that still runs, such as our own statement, is the present.
    present = max((end for _, _, running, _, end in rows if running), default=None)
    if present is None:
        return {}
    events = defaultdict(list)
    for each, thread, running, start, end in rows:
        if each == kind:
            # The timers count picoseconds, and wrap around after 213 days.
            age = (present - (end if thread in idle else start)) % 2**64
            events[thread].append((running, 0 if running and thread in idle else age // 10**12))
    return {thread: max(found)[1] for thread, found in events.items()}


def true_starts(frame: Frame, rows: Sequence[_Row], now: int) -> dict[int, int]:
    """Return, by session, when its command really began, where the process list is wrong about that."""
    if "true_ages" not in frame.latest or "true_ages" in frame.failures:
        return {}
    listed = (
        dict(select(frame, "true_ages", "id", "time")) if frame.latest["true_ages"].query == "show" else {}
    )
    threads = set(columns(frame, "true_ages", "thread_id"))
    asked = rows if listed else [row for row in rows if row[8] in threads]
    timed = {} if listed else _timed(frame, "statement", {row[8] for row in asked if row[4] == "Sleep"})
    starts = {}
    for id, _, _, _, _, _, since, _, thread, name in asked:
        age = listed.get(id, timed.get(thread))
        # An applier shows its event's time on purpose. A timer that says older may be that of a CALL.
        if age is not None and since and not name and (now - since > age + _TOLERANCE or since > now + 1):
            starts[id] = now - age
    return starts


def with_true_start(frame: Frame, transaction: Transaction, row: _Row, start: int, now: int) -> Transaction:
    """Correct a transaction that MySQL dated by the false clock. Without its timer, `start` is a bound."""
    if abs(transaction.started - row[6]) > 1:
        return transaction
    age = max(_timed(frame, "transaction", set()).get(row[8], 0), now - start)
    return replace(transaction, started=now - age, seconds=age)
