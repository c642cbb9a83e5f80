"""InnoDB counters that are off by default, and the statement that turns them on."""

from functools import cache

from mysqltop.capabilities import is_mariadb
from mysqltop.model.section import Unavailable, source_unavailable
from mysqltop.readings import Frame

NOT_COUNTED = Unavailable("this version does not count it")

# Narrow patterns, so that the undo turns off nothing that is on by default.
_COMMON = ("buffer_flush%", "buffer_LRU_get_free%", "purge_dml%")
_MYSQL = (*_COMMON, "buffer_LRU_batch%", "buffer_LRU_single%")
_MYSQL_8 = (*_MYSQL, "log_on_file_space%")


@cache
def _turn_on_counters(patterns: tuple[str, ...]) -> Unavailable:
    # The server takes one pattern a value, not a list.
    def statement(variable: str) -> str:
        return "SET GLOBAL " + ", ".join(f"{variable} = '{pattern}'" for pattern in patterns)

    return Unavailable(
        "InnoDB's flushing counters are off",
        sql=statement("innodb_monitor_enable"),
        undo=statement("innodb_monitor_disable"),
        cost="Plain increments, with no timing and no locks. They are off again after a restart.",
    )


def counter_unavailable(frame: Frame, name: str) -> Unavailable | None:
    """Why this metric cannot be read; None if it can."""
    if frame.metric(name) is not None:
        return None
    if "status" not in frame.latest and frame.tick.state == "up":
        return Unavailable("InnoDB status does not give it")
    if missing := source_unavailable(frame, "metrics"):
        return missing
    if is_mariadb(frame):
        patterns: tuple[str, ...] = _COMMON
    else:
        patterns = _MYSQL if frame.variable("innodb_log_spin_cpu_abs_lwm") is None else _MYSQL_8
    exists = any(name.startswith(pattern.rstrip("%")) for pattern in patterns)
    return _turn_on_counters(patterns) if exists else NOT_COUNTED


def pass_milliseconds(frame: Frame) -> float | None:
    """Return the page cleaner's average pass time, renewed once in innodb_flushing_avg_loops passes."""
    overall = frame.metric("buffer_flush_avg_time")
    return frame.metric("buffer_flush_adaptive_avg_time") if overall is None else overall
