"""The operating system's values, which sampling/host/ reads, and the SQL that explains them."""

from mysqltop.readings import Frame, Reading, number
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, has_performance_schema

PAIR = ("name", "value")
DISK_COLUMNS = ("name", "reads", "writes", "read_bytes", "written_bytes", "read_ms", "write_ms", "busy_ms")
CPU_USER_COLUMNS = ("name", "count", "pid", "cpu")
VOLUME_COLUMNS = ("holds", "path", "filesystem", "device", "total", "free")

_FILE_COLUMNS = ("file", "event", "count_read", "count_write", "bytes_read", "bytes_written", "picoseconds")
_MAX_FILES = 500


def _a_disk_is_busy(frame: Frame) -> bool:
    now, before = frame.latest.get("host_disks"), frame.previous.get("host_disks")
    if now is None or before is None:
        return False
    half_the_time = (now.clock - before.clock) * 500
    return any(
        (number(new[-1]) or 0) - (number(old[-1]) or 0) > half_the_time
        for new, old in zip(now.rows, before.rows, strict=False)
    )


def is_short_of_room(volumes: Reading | None) -> bool:
    return volumes is not None and any(row["free"] < row["total"] * 0.2 for row in volumes.records())


def _file_io_is_due(frame: Frame) -> bool:
    """Tell whether to read it now. With very many tables it waits for its minute or for a busy disk."""
    reading, age = frame.latest.get("file_io"), frame.age("file_io") or 0
    if reading is None:
        return False
    if len(reading.rows) == _MAX_FILES:
        return age >= 4.5 and _a_disk_is_busy(frame)
    return age >= 9.5 or "file_io" not in frame.previous or (age >= 1.5 and _a_disk_is_busy(frame))


def _from_the_host(name: str, about: str, columns: tuple[str, ...] = PAIR) -> Source:
    return Source(name, (), about=about, blocks_on=None, safe_columns=frozenset(columns))


SOURCES = (
    _from_the_host("host", "The machine's CPU, memory, swap and pressure"),
    _from_the_host("host_process", "mysqld's process and its control group"),
    _from_the_host("host_facts", "What seldom changes: CPUs, swappiness, allocator"),
    _from_the_host("host_disks", "Counters of the disks under mysqld's directories", DISK_COLUMNS),
    _from_the_host("host_volumes", "Free space under mysqld's directories", VOLUME_COLUMNS),
    _from_the_host(
        "host_cpu_users", "The processes that use the CPUs, while those are full", CPU_USER_COLUMNS
    ),
)

FILES = (
    Source(
        "file_io",
        (
            Query(
                "SELECT file_name AS file, event_name AS event, count_read, count_write,"
                " sum_number_of_bytes_read AS bytes_read, sum_number_of_bytes_write AS bytes_written,"
                " sum_timer_wait AS picoseconds FROM performance_schema.file_summary_by_instance"
                f" WHERE count_read + count_write > 2 ORDER BY sum_timer_wait DESC LIMIT {_MAX_FILES}",
                grants=(PERFORMANCE_SCHEMA,),
            ),
        ),
        about="Reads and writes by file",
        every=60,
        when=has_performance_schema,
        trigger=_file_io_is_due,
        order=85,
        safe_columns=frozenset(_FILE_COLUMNS),
    ),
    Source(
        "binary_logs",
        (Query("SHOW BINARY LOGS", grants=("REPLICATION CLIENT ON *.*",)),),
        about="Sizes of the binary logs, while a disk is nearly full",
        every=10,
        when=lambda frame: frame.enabled("log_bin") and is_short_of_room(frame.latest.get("host_volumes")),
        blocks_on="replication",
        order=90,
        safe_columns=frozenset({"log_name", "file_size", "encrypted"}),
    ),
)
