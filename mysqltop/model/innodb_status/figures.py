"""The sections that hold nothing but numbers."""

import re

from mysqltop.model.innodb_status.parts import BufferPool, Log, PendingIO, Queue

_NUMBER = r"([0-9]{1,20})\b"
_RATE = r"([0-9]{1,20}\.[0-9]{1,9})"


def figure(section: str, before: str, after: str = "") -> int | None:
    """The number between two patterns. One that ends the text may have been cut short, so it is unknown."""
    match = re.search(rf"{before}{_NUMBER}{after}(?=[^0-9])", section)
    return int(match[1]) if match else None


def _lsn(section: str, label: str) -> int | None:
    """Parse a log sequence number, which before the InnoDB plugin was printed as two 32-bit words."""
    match = re.search(rf"\n{label} ++{_NUMBER}(?: {_NUMBER})?\n", section)
    if match is None:
        return None
    return int(match[1]) if match[2] is None else (int(match[1]) << 32) + int(match[2])


def parse_log(section: str) -> Log:
    return Log(
        lsn=_lsn(section, "Log sequence number"),
        flushed=_lsn(section, "Log flushed up to"),
        checkpoint=_lsn(section, "Last checkpoint at"),
        capacity=figure(section, r"\nLog capacity ++"),
        max_checkpoint_age=figure(section, r"\nMax checkpoint age ++"),
    )


def parse_buffer_pool(section: str) -> BufferPool:
    rates = re.search(rf"\n{_RATE} reads/s, {_RATE} creates/s, {_RATE} writes/s", section)
    return BufferPool(
        size=figure(section, r"\nBuffer pool size ++"),
        free=figure(section, r"\nFree buffers ++"),
        data=figure(section, r"\nDatabase pages ++"),
        dirty=figure(section, r"\nModified db pages ++"),
        reads_per_second=float(rates[1]) if rates else None,
        writes_per_second=float(rates[3]) if rates else None,
    )


def parse_pending_io(file_io: str, buffer_pool: str) -> PendingIO:
    # MariaDB 10.8 and later print one value, for the data files.
    fsyncs = r"\nPending flushes \(fsync\)(?::| log: [0-9]{1,20}; buffer pool:) "
    return PendingIO(
        reads=figure(buffer_pool, r"\nPending reads ++"),
        lru_writes=figure(buffer_pool, r"\nPending writes: LRU "),
        flush_list_writes=figure(buffer_pool, ", flush list "),
        single_page_writes=figure(buffer_pool, " single page "),
        log_fsyncs=_count(figure(file_io, r"\nPending flushes \(fsync\) log: ")),
        data_fsyncs=_count(figure(file_io, fsyncs)),
    )


def _count(pending: int | None) -> int | None:
    """Correct a count of pending fsyncs, which some 8.0 releases let fall below zero and print unsigned."""
    return None if pending is None or pending >= 2**31 else pending


def parse_queue(section: str) -> Queue:
    return Queue(
        inside=figure(section, r"\n", " queries inside InnoDB"),
        waiting=figure(section, "inside InnoDB, ", " queries in queue"),
        read_views=figure(section, r"\n", " read views open"),
    )
