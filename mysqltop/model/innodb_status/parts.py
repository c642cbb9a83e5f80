"""What SHOW ENGINE INNODB STATUS tells. A value that the text does not give is None."""

from msgspec import Struct


class SemaphoreWait(Struct, frozen=True, kw_only=True):
    seconds: float
    file: str
    """Where in InnoDB's source it waits: btr0cur.cc."""
    line: int
    session: int | None = None
    """The waiter's session. Background threads and reads outside a transaction have none."""
    holder: int | None = None
    """The session that holds the latch."""
    thread: int | None = None
    """The waiter's operating system thread handle."""
    holder_thread: int | None = None
    mode: str = ""
    """What it asks for: "S", "SX", "X" or "mutex"."""
    latch: str = ""
    """The latch's name, or else where it was created: LOG_WRITE, buf0buf.cc:796."""
    address: str = ""
    holder_mode: str = ""
    """"exclusive", "SX", "wait exclusive", "shared", or empty when the text does not say."""
    holder_place: str = ""
    """Where it was last locked for writing: buf0flu.cc:1209."""


class StatusLock(Struct, frozen=True, kw_only=True):
    table: str
    """shop.orders"""
    index: str | None = None
    """None for a table lock."""
    mode: str = ""
    """S, X, IS, IX or AUTO-INC."""
    kind: str = "row"
    """"row", "gap", "next-key", "insert intention" or "table"."""
    waiting: bool = False
    transaction: str | None = None
    """The id of the transaction that has it or asks for it."""
    page: tuple[int, int] | None = None
    """(space, page number)."""
    heap_numbers: tuple[int, ...] = ()
    """The records on that page."""
    record: str | None = None
    """The first field of the first record, readable where it can be told: 7, 'abc'."""

    def __str__(self) -> str:
        if self.kind == "table":
            return f"{self.mode} table lock on {self.table}"
        record = f", at {self.record}" if self.record else ""
        return f"{self.mode} {self.kind} lock on {self.table}, index {self.index}{record}"


class StatusTransaction(Struct, frozen=True, kw_only=True):
    id: str
    session: int | None = None
    statement: str | None = None
    active: bool = True
    """False for "not started"."""
    prepared: bool = False
    seconds: float | None = None
    operation: str = ""
    """InnoDB's own words: "starting index read", "rollback"."""
    state: str = ""
    """The session's state: "updating"."""
    user: str | None = None
    host: str | None = None
    thread: int | None = None
    """The operating system thread handle."""
    rows_locked: int | None = None
    rows_modified: int | None = None
    """Undo log entries."""
    rolling_back: bool = False
    recovered: bool = False
    """Found unfinished by crash recovery."""
    read_view: int | None = None
    """Its snapshot sees no transaction with this id or a later one. The lowest is the oldest."""
    waited: float | None = None
    """Seconds in its present lock wait."""
    waits_for: StatusLock | None = None
    holds: tuple[StatusLock, ...] = ()
    """Listed in a deadlock, and elsewhere only with innodb_status_output_locks=ON."""


class Deadlock(Struct, frozen=True, kw_only=True):
    time: float | None = None
    """Unix time."""
    seconds_ago: float | None = None
    """How long before the status was printed."""
    transactions: tuple[StatusTransaction, ...] = ()
    victim: str | None = None
    """The id of the transaction that was rolled back."""
    too_deep: bool = False
    """No cycle was found: InnoDB gave up on a long chain of waits and rolled one back."""


class ForeignKeyError(Struct, frozen=True, kw_only=True):
    time: float | None = None
    seconds_ago: float | None = None
    summary: str = ""
    """One sentence: "A row added to shop.lines has no parent in shop.orders"."""
    table: str | None = None
    """The child."""
    parent: str | None = None
    constraint: str | None = None
    """Its definition."""
    transaction: StatusTransaction | None = None


class PurgePosition(Struct, frozen=True, kw_only=True):
    next_id: int | None = None
    """The id that the next transaction will get."""
    purged_to: int | None = None


class Log(Struct, frozen=True, kw_only=True):
    lsn: int | None = None
    flushed: int | None = None
    checkpoint: int | None = None
    capacity: int | None = None
    """Printed by MySQL 9 alone."""
    max_checkpoint_age: int | None = None
    """Printed by Percona Server and older MariaDB."""

    @property
    def checkpoint_age(self) -> int | None:
        return None if self.lsn is None or self.checkpoint is None else max(self.lsn - self.checkpoint, 0)


class BufferPool(Struct, frozen=True, kw_only=True):
    """The buffer pool, in pages, for all instances together."""

    size: int | None = None
    free: int | None = None
    data: int | None = None
    dirty: int | None = None
    reads_per_second: float | None = None
    writes_per_second: float | None = None


class PendingIO(Struct, frozen=True, kw_only=True):
    """Requests that the disk has been given and has not finished."""

    reads: int | None = None
    lru_writes: int | None = None
    flush_list_writes: int | None = None
    single_page_writes: int | None = None
    log_fsyncs: int | None = None
    data_fsyncs: int | None = None


class Queue(Struct, frozen=True, kw_only=True):
    """Threads inside InnoDB and queued for it, under innodb_thread_concurrency."""

    inside: int | None = None
    waiting: int | None = None
    read_views: int | None = None
