"""One InnoDB status text. Each part is parsed when it is first asked for."""

import re
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from mysqltop.model.innodb_status import figures
from mysqltop.model.innodb_status.events import parse_deadlock, parse_foreign_key_error
from mysqltop.model.innodb_status.locks import TRANSACTION_ID
from mysqltop.model.innodb_status.parts import (
    BufferPool,
    Deadlock,
    ForeignKeyError,
    Log,
    PendingIO,
    PurgePosition,
    Queue,
    SemaphoreWait,
    StatusTransaction,
)
from mysqltop.model.innodb_status.times import find_stamp, unix_time
from mysqltop.model.innodb_status.transactions import blocks, id_number, parse_transaction
from mysqltop.model.innodb_status.waits import parse_waits
from mysqltop.parsing.innodb_text import DEADLOCK, END, FOREIGN_KEY, TRANSACTIONS, Span, sections

Event = TypeVar("Event", Deadlock, ForeignKeyError)

_NOWHERE = Span(0, 0)
_LONG_LIST = 100_000
_LASTING_WAIT = re.compile(r" for [1-9][0-9.]*+ seconds")
_COUNTER = re.compile(rf"\nTrx id counter ({TRANSACTION_ID})\n")
_PURGED = re.compile(rf"\nPurge done for trx's n:o < ({TRANSACTION_ID}) undo([^\n]*)")
_HEXADECIMAL = re.compile(r"\n[0-9]{6} [ 0-9:]{7,8} INNODB|\nTrx id counter [0-9]*+[A-F]")


class StatusText:
    def __init__(self, text: str, wall: float = 0.0) -> None:
        """`wall` is when the text was read, from which the server's time zone is told."""
        self.text = text if text.startswith("\n") else "\n" + text
        self._wall = wall

    @cached_property
    def _sections(self) -> dict[str, Span]:
        return sections(self.text)

    def has(self, title: str) -> bool:
        return title in self._sections

    def _section(self, title: str, limit: int | None = None) -> str:
        """Return a section's text, with its last line break unless the text was cut off in that line."""
        start, end = self._sections.get(title, _NOWHERE)
        return self.text[start : min(end + 1, start + (limit or len(self.text)))] if end else ""

    @cached_property
    def printed(self) -> datetime | None:
        """When the text was printed, in the server's own zone."""
        line, found, _ = self._section("", 500).partition(" INNODB MONITOR OUTPUT")
        return find_stamp(line) if found else None

    @cached_property
    def time(self) -> float | None:
        return unix_time(self.printed, self.printed, self._wall) if self.printed else None

    @cached_property
    def truncated(self) -> bool:
        """Whether InnoDB dropped the start of the transaction list, to keep the text under a megabyte."""
        return not self.has(END) or "\n... truncated...\n" in self._section(TRANSACTIONS, 600)

    @cached_property
    def semaphore_waits(self) -> tuple[SemaphoreWait, ...] | None:
        section = self._section("SEMAPHORES")
        if "\n--Thread " not in section:
            return () if self.has("SEMAPHORES") else None
        # A busy server always has some brief waits, and naming their sessions costs the whole list.
        if self._sections.get(TRANSACTIONS, _NOWHERE).end > _LONG_LIST and not _LASTING_WAIT.search(section):
            return parse_waits(section, {})
        # In a thread pool many sessions have had one thread; an active transaction has the best claim.
        listed = sorted(self.transactions, key=lambda found: found.active)
        return parse_waits(section, {found.thread: found for found in listed if found.thread})

    @property
    def reports_semaphores(self) -> bool:
        """Whether waits are listed. MariaDB 10.6 and later print only the heading, whatever waits."""
        return bool(self._section("SEMAPHORES", 200).strip())

    def stamp(self, title: str) -> datetime | None:
        """When the deadlock or the foreign key error happened, in the server's own zone."""
        return find_stamp(self._section(title, 200).lstrip().partition("\n")[0])

    def _dated(self, event: Event | None, title: str) -> Event | None:
        stamp = self.stamp(title)
        if event is None or stamp is None:
            return event
        ago = (self.printed - stamp).total_seconds() if self.printed else -1
        time = unix_time(stamp, self.printed or stamp, self._wall)
        return replace(event, time=time, seconds_ago=ago if ago >= 0 else None)

    @cached_property
    def deadlock(self) -> Deadlock | None:
        return self._dated(parse_deadlock(self.text, self._sections.get(DEADLOCK, _NOWHERE)), DEADLOCK)

    @cached_property
    def foreign_key_error(self) -> ForeignKeyError | None:
        span = self._sections.get(FOREIGN_KEY, _NOWHERE)
        return self._dated(parse_foreign_key_error(self.text, span), FOREIGN_KEY)

    @cached_property
    def _summary(self) -> str:
        """The lines of TRANSACTIONS that come before anybody's statement."""
        return self._section(TRANSACTIONS, 600).partition("---TRANSACTION")[0]

    @cached_property
    def _hexadecimal(self) -> bool:
        return bool(_HEXADECIMAL.search(self._section("", 500) + self._summary))

    @cached_property
    def transactions(self) -> tuple[StatusTransaction, ...]:
        listed = blocks(self.text, self._sections.get(TRANSACTIONS, _NOWHERE))
        # Since 5.7 each idle connection leaves an entry that tells nothing.
        telling = (block for block in listed if block.session or not block.status.startswith("not started"))
        return tuple(parse_transaction(block, self._hexadecimal) for block in telling)

    @cached_property
    def history_list_length(self) -> int | None:
        return figures.figure(self._summary, r"\nHistory list length ++")

    @cached_property
    def purge_position(self) -> PurgePosition:
        counter, purged = _COUNTER.search(self._summary), _PURGED.search(self._summary)
        return PurgePosition(
            next_id=id_number(counter[1], self._hexadecimal) if counter else None,
            purged_to=id_number(purged[1], self._hexadecimal) if purged else None,
        )

    @cached_property
    def log(self) -> Log:
        return figures.parse_log(self._section("LOG"))

    @cached_property
    def buffer_pool(self) -> BufferPool:
        return figures.parse_buffer_pool(self._section("BUFFER POOL AND MEMORY"))

    @cached_property
    def pending_io(self) -> PendingIO:
        return figures.parse_pending_io(self._section("FILE I/O"), self._section("BUFFER POOL AND MEMORY"))

    @cached_property
    def queue(self) -> Queue:
        return figures.parse_queue(self._section("ROW OPERATIONS"))
