"""Settings that changed between two frames."""

from mysqltop.readings import Frame, Value
from mysqltop.text import one_line

# Listed among the variables, but they are state that moves by itself.
NOT_SETTINGS = frozenset(
    {
        "gtid_binlog_pos",
        "gtid_binlog_state",
        "gtid_current_pos",
        "gtid_executed",
        "gtid_owned",
        "gtid_purged",
        "gtid_slave_pos",
        "innodb_monitor_disable",
        "innodb_monitor_enable",
        "innodb_monitor_reset",
        "innodb_monitor_reset_all",
        "timestamp",
        "wsrep_start_position",
    }
)


def _shown(value: Value) -> str:
    return one_line(str(value), 200) if value not in (None, "") else "(empty)"


def changed_variables(before: Frame, after: Frame) -> list[tuple[str, str, str]]:
    """(name, old, new) for each variable that both frames have, with different values."""
    earlier, later = before.latest["variables"], after.latest["variables"]
    if earlier.rows == later.rows:
        return []
    old = earlier.pairs
    new = {str(row[0]): row[1] for row in set(later.rows).difference(earlier.rows)}
    return [
        (name, _shown(old[name]), _shown(value))
        for name, value in sorted(new.items())
        if old.get(name, value) != value and name not in NOT_SETTINGS
    ]
