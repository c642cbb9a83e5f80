"""SHOW ENGINE INNODB STATUS, of any version, parsed one part at a time as it is asked for."""

from mysqltop.model.innodb_status.parts import (
    BufferPool,
    Deadlock,
    ForeignKeyError,
    Log,
    PendingIO,
    Queue,
    SemaphoreWait,
    StatusLock,
    StatusTransaction,
)
from mysqltop.model.innodb_status.status import StatusText
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.readings import Reading
from mysqltop.sources.innodb_status import SOURCES
from mysqltop.sources.memo import once_per_reading

__all__ = [
    "SOURCE",
    "BufferPool",
    "Deadlock",
    "ForeignKeyError",
    "InnodbStatus",
    "Log",
    "PendingIO",
    "Queue",
    "SemaphoreWait",
    "StatusLock",
    "StatusText",
    "StatusTransaction",
    "previous_status",
    "read_innodb_status",
]


SOURCE = "innodb_status"
_EMPTY = Unavailable("InnoDB status is empty")
_TRUNCATED = Unavailable("InnoDB status was cut short, so some transactions are not listed")


class InnodbStatus(Section, frozen=True, kw_only=True):
    parsed: StatusText = StatusText("")
    """Shared by every snapshot that has the same reading."""

    @property
    def text(self) -> str:
        return self.parsed.text

    @property
    def time(self) -> float | None:
        """When the server printed it, in Unix time."""
        return self.parsed.time

    @property
    def truncated(self) -> bool:
        return self.parsed.truncated

    @property
    def semaphore_waits(self) -> tuple[SemaphoreWait, ...] | None:
        """The waits in SEMAPHORES; None when the text has no such section."""
        return self.parsed.semaphore_waits

    @property
    def deadlock(self) -> Deadlock | None:
        return self.parsed.deadlock

    @property
    def foreign_key_error(self) -> ForeignKeyError | None:
        return self.parsed.foreign_key_error

    @property
    def transactions(self) -> tuple[StatusTransaction, ...]:
        """The listed transactions, which are costly to parse. MySQL 5.7 and later omit read-only ones."""
        return self.parsed.transactions

    @property
    def history_list_length(self) -> int | None:
        return self.parsed.history_list_length

    @property
    def log(self) -> Log:
        return self.parsed.log

    @property
    def buffer_pool(self) -> BufferPool:
        return self.parsed.buffer_pool

    @property
    def pending_io(self) -> PendingIO:
        return self.parsed.pending_io

    @property
    def queue(self) -> Queue:
        return self.parsed.queue


@once_per_reading
def _parsed(reading: Reading) -> StatusText:
    text = next(reading.records(), {}).get("status")
    return StatusText(text if isinstance(text, str) else "", reading.wall)


def previous_status(snapshot: BaseSnapshot) -> StatusText | None:
    reading = snapshot.frame.previous.get(SOURCE)
    return _parsed(reading) if reading else None


@topic(
    "innodb_status",
    sources=SOURCES,
    export={"deadlock": "deadlock", "foreign_key_error": "foreign_key_error"},
    label="InnoDB status",
)
def read_innodb_status(snapshot: BaseSnapshot) -> InnodbStatus:
    frame = snapshot.frame
    missing = source_unavailable(frame, SOURCE)
    reading = frame.latest.get(SOURCE)
    if reading is None:
        return InnodbStatus(missing=missing)
    parsed = _parsed(reading)
    if parsed.text.isspace():
        return InnodbStatus(missing=_EMPTY)
    unavailable = {"text": missing} if missing else {"transactions": _TRUNCATED} if parsed.truncated else {}
    return InnodbStatus(parsed=parsed, unavailable=unavailable, age=frame.age(SOURCE) or 0.0)
