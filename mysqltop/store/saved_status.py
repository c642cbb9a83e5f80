"""Saved SHOW ENGINE INNODB STATUS, as ticks that hold nothing else."""

import re
from collections.abc import Iterator
from datetime import datetime

from mysqltop.config.files import decode
from mysqltop.model.innodb_status import SOURCE, StatusText
from mysqltop.parsing.innodb_text import DEADLOCK, END, FOREIGN_KEY, TRANSACTIONS, outputs, sections
from mysqltop.readings import Reading, Tick
from mysqltop.store.logged_deadlocks import logged_deadlocks, without_log_lines
from mysqltop.store.pasted_text import restore

# How to tell the section of a fragment whose heading was not copied.
_TELLTALES = (
    (DEADLOCK, re.compile(r"\n(?:[0-9][\w :-]{12,60}\n++)?\*\*\* (?:\([0-9]\) )?TRANSACTION:")),
    ("SEMAPHORES", re.compile(r"\n(?:--Thread \w++ has waited|OS WAIT ARRAY INFO)")),
    (TRANSACTIONS, re.compile(r"\n(?:Trx id counter|History list length [0-9]|---TRANSACTION [0-9A-F(])")),
    ("LOG", re.compile(r"\nLog sequence number ++[0-9]")),
)
_NEXT_TICK = 0.001


def status_reading(text: str, wall: float) -> Reading:
    return Reading(SOURCE, wall, wall, ("type", "name", "status"), [("InnoDB", "", text)])


def _fragment(text: str) -> str | None:
    """The sections in text that has no "INNODB MONITOR OUTPUT" line before it."""
    found = sections(text)
    head = text[: found[""].end]
    told = [(match.start(), title) for title, sign in _TELLTALES if (match := sign.search(head))]
    if told:
        starts = sorted(told)
        ends = [start for start, _ in starts[1:]] + [len(text)]
        return "".join(f"\n---\n{title}\n---{text[a:b]}" for (a, title), b in zip(starts, ends, strict=True))
    return text[len(head) :] if found.keys() - {"", END} else None


def _with_time(text: str) -> tuple[str, datetime | None]:
    status = StatusText(text)
    return text, status.printed or status.stamp(DEADLOCK) or status.stamp(FOREIGN_KEY)


def statuses(text: str) -> Iterator[tuple[str, datetime | None]]:
    """Each status and logged deadlock in restored text, in order, with the time that it gives."""
    position = 0
    spans = list(outputs(text))
    for start, end in (*spans, (len(text), len(text))):
        between = text[position:start]
        logged = list(logged_deadlocks(between))
        yield from logged
        if not logged and not spans and (fragment := _fragment(without_log_lines(between))):
            yield _with_time(fragment)
        if start < end:
            yield _with_time(without_log_lines(text[start:end]))
        position = end


def _unix_time(stamp: datetime | None) -> float | None:
    try:
        return stamp.timestamp() if stamp else None
    except (OverflowError, OSError, ValueError):
        return None


def read_saved_status(data: bytes | str, server: str, fallback_time: float = 0.0) -> list[Tick]:
    """One tick for each status and each logged deadlock, oldest first; none if the text has neither.

    The text does not give the server's time zone, so its times are taken as ours. What has no time at all
    comes just after what precedes it, or at `fallback_time`.
    """
    text = restore(data if isinstance(data, str) else decode(data))
    found = [(_unix_time(stamp), status) for status, stamp in statuses(text)]
    wall = next((time for time, _ in found if time is not None), fallback_time)
    timed = []
    for time, status in found:
        wall = wall if time is None else time
        timed.append((wall, status))
    ticks: list[Tick] = []
    for wall, status in sorted(timed, key=lambda pair: pair[0]):
        wall = round(max(wall, ticks[-1].wall + _NEXT_TICK), 3) if ticks else wall
        ticks.append(Tick(server, wall, wall, (status_reading(status, wall),), imported=True))
    return ticks
