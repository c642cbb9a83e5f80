"""The deadlocks that innodb_print_all_deadlocks writes to the error log, as sections of InnoDB status."""

import re
from collections.abc import Iterator
from datetime import datetime

from mysqltop.model.innodb_status.locks import parse_locks
from mysqltop.model.innodb_status.parts import StatusLock
from mysqltop.model.innodb_status.times import find_stamp
from mysqltop.model.innodb_status.transactions import blocks
from mysqltop.parsing.innodb_text import DEADLOCK, Span

_LOG_LINE = re.compile(
    r"\n[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][ 0-9][0-9:.+Z-]{7,24}+ \w{1,20}+ "
    r"\[(?:Note|Warning|ERROR|System)\]([^\n]*+)"
)
_INNODB_NOTE = re.compile(r"(?: \[MY-[0-9]++\])? (?:\[InnoDB\]|InnoDB:) *+(?=\*\*\* |TOO DEEP)")
_SOURCE_PLACE = re.compile(r" \(\w++\.cc:[0-9]++\)$")
_ANNOUNCED = re.compile(r"[Tt]ransactions deadlock detected, dumping detailed information")
_LAST_LINE = re.compile(r"\n\*\*\* WE ROLL BACK TRANSACTION[^\n]*+")
_TRANSACTION = re.compile(r"\n(?=TRANSACTION [0-9]++, ACTIVE)")
_LOCK = re.compile(r"\n(?=RECORD LOCKS space id |TABLE LOCK table )")
_ZONED = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,15}(?:Z|[+-][0-9]{2}:[0-9]{2})")


def _as_printed(line: re.Match[str]) -> str:
    note = _INNODB_NOTE.match(line[1])
    return "\n" + _SOURCE_PLACE.sub("", line[1][note.end() :]) if note else ""


def without_log_lines(text: str) -> str:
    """The text without the messages between InnoDB's lines, but with a deadlock's logged headings."""
    return _LOG_LINE.sub(_as_printed, text)


def _logged_at(line: str) -> datetime | None:
    if zoned := _ZONED.search(line):
        try:
            return datetime.fromisoformat(zoned[0])
        except ValueError:
            return None
    return find_stamp(line)


def _section(body: str, stamp: datetime | None) -> str:
    when = f"\n{stamp:%Y-%m-%d %H:%M:%S}" if stamp else ""
    return f"\n---\n{DEADLOCK}\n---{when}{body.rstrip()}\n"


def _announced(text: str) -> Iterator[tuple[str, datetime | None]]:
    starts = list(_ANNOUNCED.finditer(text))
    ends = [match.start() for match in starts[1:]] + [len(text)]
    for start, end in zip(starts, ends, strict=False):
        stamp = _logged_at(text[max(start.start() - 120, 0) : start.start()].rpartition("\n")[2])
        body = without_log_lines("\n" + text[start.end() : end].partition("\n")[2])
        last = _LAST_LINE.search(body)
        yield _section(body[: last.end()] if last else body, stamp), stamp


def _same_place(wanted: StatusLock, held: StatusLock) -> bool:
    records = not (wanted.heap_numbers and held.heap_numbers) or wanted.heap_numbers[0] in held.heap_numbers
    return (wanted.table, wanted.page) == (held.table, held.page) and records


def _unannounced(text: str) -> Iterator[tuple[str, datetime | None]]:
    """Deadlocks that were logged without their headings.

    MySQL 8 and 9 log the headings as notes, which their default verbosity leaves out.

    That leaves each transaction with the lock that it holds and the one that it waits for. A deadlock ends
    with the transaction that waits for the first one's lock; its time and its victim are not known.
    """
    cycle: list[str] = []
    first_held = None
    for piece in _TRANSACTION.split(without_log_lines(text))[1:]:
        block = next(blocks("\n" + piece, Span(0, len(piece) + 1)), None)
        locks = parse_locks(block.details) if block else []
        parts = _LOCK.split(piece)
        if len(locks) != 2 or len(parts) != 3:
            continue
        number = len(cycle) + 1
        cycle.append(
            f"\n*** ({number}) TRANSACTION:\n{parts[0]}\n*** ({number}) HOLDS THE LOCK(S):\n{parts[1]}"
            f"\n*** ({number}) WAITING FOR THIS LOCK TO BE GRANTED:\n{parts[2]}"
        )
        if first_held is None:
            first_held = locks[0]
        elif _same_place(locks[1], first_held):
            yield _section("".join(cycle), None), None
            cycle, first_held = [], None


def logged_deadlocks(text: str) -> Iterator[tuple[str, datetime | None]]:
    """Each as the text of a status that holds nothing else, with its time if the log gives it."""
    if _ANNOUNCED.search(text):
        return _announced(text)
    return iter(()) if "\n*** " in text else _unannounced(text)
