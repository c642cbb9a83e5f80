"""The checkpoint ages at which each version starts to flush, and at which it makes writers wait.

They are well short of the log's size. The arithmetic is InnoDB's own; the tests compare it with the
values that servers report once their counters are on.
"""

from typing import NamedTuple

from mysqltop.readings import Frame

_FILE_HEADER = 2048
_BLOCK, _BLOCK_DATA = 512, 496


class RedoLimits(NamedTuple):
    capacity: int
    adaptive: int
    asynchronous: int
    synchronous: int
    stall: int


def redo_capacity(frame: Frame) -> int | None:
    # innodb_redo_log_capacity keeps its default when the older variables size the log.
    if resized := frame.status("Innodb_redo_log_capacity_resized"):
        return int(resized)
    size = frame.setting("innodb_log_file_size")
    return int(size * (frame.setting("innodb_log_files_in_group") or 1)) if size else None


def _reserved_for_threads(frame: Frame) -> float:
    pages = 4 * (10 + (frame.setting("innodb_thread_concurrency") or 0))
    return pages * (frame.setting("innodb_page_size") or 16384)


def _low_water_mark(frame: Frame) -> float:
    percent = frame.setting("innodb_adaptive_flushing_lwm")
    return (10 if percent is None else percent) / 100


def mysql8_limits(frame: Frame, capacity: int) -> RedoLimits:
    """Work out the checkpoint ages at which MySQL 8 flushes harder and stalls.

    The log_max_modified_age counters leave out a margin, and writers wait before either is reached.
    """
    reported = frame.metric("log_max_modified_age_sync")
    # Of 32 files, 2.1 are kept spare, and 5% of the rest is for the log writer alone.
    usable = reported * 16 / 15 if reported else capacity * 29.9 / 32 * 0.95 - 185_000
    margin = min(_reserved_for_threads(frame) + usable * 0.05, usable / 2) * _BLOCK / _BLOCK_DATA
    ages = (usable * 7 / 8 - margin, usable * 15 / 16 - margin, usable - margin)
    return RedoLimits(capacity, int((usable - margin) * _low_water_mark(frame)), *map(int, ages))


def classic_limits(frame: Frame, capacity: int, mariadb: bool) -> RedoLimits:
    """Work out the same for MySQL 5.7, which stalls at the sync point, and MariaDB, which moved it up."""
    usable = (capacity - _FILE_HEADER * (frame.setting("innodb_log_files_in_group") or 6)) * 0.9
    extra = 8 * (frame.setting("innodb_page_size") or 16384)
    oldest = (
        frame.status("Innodb_checkpoint_max_age") or (usable - _reserved_for_threads(frame) - extra) * 0.9
    )
    stall = int(oldest if mariadb else frame.metric("log_max_modified_age_sync") or oldest * 15 / 16)
    asynchronous = min(int(oldest * 7 / 8), stall)
    return RedoLimits(capacity, int(usable * _low_water_mark(frame)), asynchronous, stall, stall)
