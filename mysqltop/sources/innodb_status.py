"""SHOW ENGINE INNODB STATUS: up to a megabyte, so it is read seldom unless a counter calls for it."""

import re

from mysqltop.capabilities import is_mariadb, is_mysql_57
from mysqltop.readings import Frame
from mysqltop.sources.innodb_redaction import redact_status
from mysqltop.sources.memo import once_per_answer
from mysqltop.sources.session_signals import transactions_unread
from mysqltop.sources.source import PROCESS, Query, Source

NAME = "innodb_status"
_BYTES_PER_SECOND = 500_000
_GLANCE = 1.8
_QUEUED_WRITES = re.compile(r"\nPending writes:[^\n]* [1-9]")
_LONG_WAIT = re.compile(r" for [1-9][0-9.]* seconds the semaphore:")


def _text(frame: Frame) -> str:
    reading = frame.latest.get(NAME)
    return str(reading.rows[0][-1]) if reading and reading.rows else ""


def _may_have_deadlocked(frame: Frame) -> bool:
    if frame.rate("lock_deadlocks", "metrics") or frame.rate("Innodb_deadlocks"):
        return True
    # 5.7 does not count a deadlock whose victim is the transaction that closed the cycle.
    waited = frame.rate("Innodb_row_lock_waits") or frame.rate("Innodb_row_lock_time")
    return bool(waited and frame.rate("Handler_rollback")) and is_mysql_57(frame)


@once_per_answer(NAME)
def _latch_is_held(frame: Frame) -> bool:
    text = _text(frame)
    return bool(_LONG_WAIT.search(text, 0, max(text.find("\nTRANSACTIONS\n"), 0)))


def _checkpoint_may_have_moved(frame: Frame, age: float) -> bool:
    """Tell whether the log has filled enough to read again, where only this text has the checkpoint."""
    counted = ("Innodb_redo_log_checkpoint_lsn", "Innodb_lsn_last_checkpoint")
    if any(frame.status(name) for name in counted) or frame.metric("log_lsn_last_checkpoint"):
        return False
    written = (frame.rate("Innodb_os_log_written") or 0) * age
    capacity = (frame.setting("innodb_log_file_size") or 0) * (
        frame.setting("innodb_log_files_in_group") or 1
    )
    return written > capacity * 0.02 or (age >= 4.5 and written > 0)


def _thread_concurrency_may_queue(frame: Frame, text: str) -> bool:
    limit = frame.setting("innodb_thread_concurrency")
    if not limit:
        return False
    return (frame.status("Threads_running") or 0) > limit + 2 or ", 0 queries in queue" not in text[-2000:]


def _writes_may_be_queued(frame: Frame, text: str, age: float) -> bool:
    """Tell whether pages may wait for the disk, which only this text counts."""
    dirty = frame.status("Innodb_buffer_pool_pages_dirty")
    if not dirty:
        return False
    pool = text.rfind("\nBUFFER POOL AND MEMORY\n")
    queued = pool >= 0 and bool(_QUEUED_WRITES.search(text, pool, pool + 1500))
    flushed = frame.rate("Innodb_buffer_pool_pages_flushed")
    if is_mariadb(frame):
        # MariaDB's counters give no sign: os_pending_writes stays at 0 behind a full queue.
        many = dirty >= (frame.status("Innodb_buffer_pool_pages_total") or 0) * 0.1
        starved = frame.rate("Innodb_buffer_pool_wait_free") and not flushed
        at_work = many and (frame.rate("Innodb_os_log_written") or flushed)
        return bool(queued or starved or (at_work and age >= _GLANCE))
    # MySQL counts a pass's pages when it ends, so the sign is writing with nothing counted.
    writing = frame.status("Innodb_data_pending_writes") or frame.status("Innodb_data_pending_fsyncs")
    return not flushed and bool(queued or writing or frame.rate("Innodb_pages_written"))


def _safe_to_ask(frame: Frame) -> bool:
    """Tell whether InnoDB status can be read without harm.

    On 5.7 it hangs while a checkpoint waits for an fsync, and everybody's SHOW STATUS hangs behind it.
    """
    if not is_mysql_57(frame):
        return True
    data_fsyncs = (frame.status("Innodb_data_pending_fsyncs") or 0) - (
        frame.status("Innodb_os_log_pending_fsyncs") or 0
    )
    return data_fsyncs <= 0 or bool(frame.rate("Innodb_os_log_written"))


def _needed_now(frame: Frame) -> bool:
    text, age = _text(frame), frame.age(NAME) or 0.0
    if age < len(text) / _BYTES_PER_SECOND - 0.1:
        return False
    return (
        _may_have_deadlocked(frame)
        # It stands in for innodb_trx, when that fails or costs too much.
        or transactions_unread(frame)
        or _checkpoint_may_have_moved(frame, age)
        or _thread_concurrency_may_queue(frame, text)
        or _writes_may_be_queued(frame, text, age)
        or _latch_is_held(frame)
    )


SOURCES = (
    Source(
        NAME,
        (Query("SHOW ENGINE INNODB STATUS", grants=(PROCESS,)),),
        about="InnoDB status: semaphore waits, the latest deadlock, read views",
        # Often enough to meet a semaphore wait before it is ten seconds old.
        every=9,
        when=_safe_to_ask,
        trigger=_needed_now,
        blocks_on="innodb",
        order=25,
        safe_columns=frozenset({"type", "name"}),
        redactors={"status": redact_status},
    ),
)
