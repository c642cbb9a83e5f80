"""The history that purge has yet to clear, and the snapshots that keep it from doing so."""

from mysqltop.model.innodb_counters import counter_unavailable
from mysqltop.model.innodb_status import SOURCE, read_innodb_status
from mysqltop.model.section import Section, Unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic


class Purge(Section, frozen=True, kw_only=True):
    """InnoDB's purge of old row versions."""

    history_list_length: int | None = None
    """Number of undo logs that wait to be purged."""
    max_lag: float | None = None
    """innodb_max_purge_lag; 0 never delays writers."""
    threads: float | None = None
    dml_delay: float | None = None
    """Seconds by which each changed row is being delayed."""


@topic(
    "purge",
    export={"innodb": "history_list_length"},
    panel=Panel("purge", "History list", "4", "Its length, and the read views that block purge"),
)
def read_purge(snapshot: BaseSnapshot) -> Purge:
    frame = snapshot.frame
    source, length = "status", frame.status("Innodb_history_list_length")
    if length is None:
        source, length = "metrics", frame.metric("trx_rseg_history_len")
    if length is None:
        source, length = SOURCE, read_innodb_status(snapshot).history_list_length
    if length is None or length < 0:
        return Purge(
            missing=read_innodb_status(snapshot).missing
            or Unavailable("InnoDB status has no history list length")
        )
    max_lag, delay = frame.setting("innodb_max_purge_lag"), frame.metric("purge_dml_delay_usec")
    if max_lag == 0:
        delay = 0
    missing = counter_unavailable(frame, "purge_dml_delay_usec") if delay is None else None
    return Purge(
        unavailable={"dml_delay": missing} if missing else {},
        age=frame.age(source) or 0.0,
        history_list_length=int(length),
        max_lag=max_lag,
        threads=frame.setting("innodb_purge_threads"),
        dml_delay=None if delay is None else delay / 1e6,
    )
