"""SHOW ENGINE INNODB STATUS, of any version, parsed one part at a time as it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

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
from mysqltop.model.section import Section, source_gap

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot

__all__ = [
    "BufferPool",
    "Deadlock",
    "ForeignKeyError",
    "InnodbStatus",
    "Log",
    "PendingIO",
    "Queue",
    "SemaphoreWait",
    "StatusLock",
    "StatusTransaction",
    "read_innodb_status",
]


class InnodbStatus(Section, frozen=True, kw_only=True):
    text: str = ""
    time: float | None = None
    truncated: bool = False
    semaphore_waits: tuple[SemaphoreWait, ...] | None = None
    deadlock: Deadlock | None = None
    foreign_key_error: ForeignKeyError | None = None
    transactions: tuple[StatusTransaction, ...] = ()
    history_list_length: int | None = None
    log: Log = Log()
    buffer_pool: BufferPool = BufferPool()
    pending_io: PendingIO = PendingIO()
    queue: Queue = Queue()


def read_innodb_status(snapshot: Snapshot) -> InnodbStatus:
    return InnodbStatus(missing=source_gap(snapshot.frame, "innodb_status"))
