"""Average the server's and the host's rates over each period."""

from collections import defaultdict
from collections.abc import Iterator

from mysqltop.capabilities import is_mariadb
from mysqltop.readings import Frame, Row, columns, number
from mysqltop.sources.tmpdir import temp_table_seconds

_ROWS_READ = tuple(f"Handler_read_{how}" for how in ("rnd_next", "next", "prev", "key"))


def _rate(frame: Frame, *counters: str, source: str = "status") -> float | None:
    known = [rate for counter in counters if (rate := frame.rate(counter, source)) is not None]
    return sum(known) if known else None


def _levels(frame: Frame) -> Iterator[tuple[str, float | None]]:
    yield "sampled_every", frame.tick.interval if frame.tick.interval > 1 else None
    yield "questions", frame.rate("Questions")
    # MariaDB counts refused logins among them.
    denied = frame.rate("Access_denied_errors")
    yield "denied", None if denied is None else max(denied - (frame.rate("Aborted_connects") or 0), 0)
    yield "rows_read", _rate(frame, *_ROWS_READ)
    yield "disk_reads", frame.rate("Innodb_buffer_pool_reads")
    yield "deadlocks", frame.rate("lock_deadlocks", "metrics")
    lock_milliseconds = frame.rate("Innodb_row_lock_time")
    yield "row_lock_load", None if lock_milliseconds is None else lock_milliseconds / 1000
    yield "temp_table_delay", temp_table_seconds(frame) if is_mariadb(frame) else None
    yield "round_trip", min((each.took for each in frame.tick.readings if each.took), default=None)
    busy = _rate(frame, "cpu_user", "cpu_system", "cpu_steal", source="host")
    spare, mysqld = _rate(frame, "cpu_idle", "cpu_iowait", source="host"), frame.rate("cpu", "host_process")
    if busy is None or spare is None or mysqld is None or not busy + spare or "host" in frame.failures:
        return
    limits = (number(frame.value("host_facts", name)) for name in ("cpus", "cpu_limit"))
    yield "cpus", min(filter(None, limits), default=None)
    yield "cpu_busy", busy / (busy + spare)
    yield "mysqld_cpu", mysqld
    yield "other_cpu", max(busy - mysqld, 0)
    yield "cpu_wait", dict(columns(frame, "host_cpu_users", "name", "cpu")).get("")


class Levels:
    def __init__(self) -> None:
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def add(self, frame: Frame) -> None:
        now, before = frame.latest.get("status"), frame.previous.get("status")
        if now and before and frame.age("status") == 0 and (seconds := now.clock - before.clock) > 0:
            for name, value in _levels(frame):
                if value is not None:
                    sums = self._sums[name]
                    sums[0] += value * seconds
                    sums[1] += seconds

    def end_period(self) -> list[Row]:
        """Return the rows of the `period` reading, and begin anew."""
        rows: list[Row] = [
            (name, round(float(f"{total / seconds:.3g}"), 4))
            for name, (total, seconds) in sorted(self._sums.items())
        ]
        self._sums.clear()
        return rows
