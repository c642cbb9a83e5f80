"""The history that purge has yet to clear, and the snapshots that keep it from doing so."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.innodb_counters import counter_unavailable
from mysqltop.model.innodb_status import SOURCE
from mysqltop.model.read_views import ReadView, read_views
from mysqltop.model.section import NEEDS_TWO_READINGS, RenamableStruct, Section, Unavailable
from mysqltop.readings import counter_rate

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot
    from mysqltop.model.window import Window

__all__ = ["Purge", "PurgeTrend", "ReadView", "purge_trend", "read_purge", "read_views"]

_IDS_PER_TRANSACTION = 2
"""One when it first writes, and one when it commits."""


class Purge(Section, frozen=True, kw_only=True):
    history_list_length: int | None = None
    max_lag: float | None = None
    """innodb_max_purge_lag; 0 never delays writers."""
    threads: float | None = None
    dml_delay: float | None = None
    """Seconds by which each changed row is being delayed."""


class PurgeTrend(Struct, metaclass=RenamableStruct, frozen=True, kw_only=True):
    growth_per_second: float | None = None
    """Negative while purge is catching up."""
    purged_per_second: float | None = None
    """Transactions."""
    seconds_to_clear: float | None = None
    unavailable: dict[str, Unavailable] = {}


def read_purge(snapshot: Snapshot) -> Purge:
    frame = snapshot.frame
    source, length = "status", frame.status("Innodb_history_list_length")
    if length is None:
        source, length = "metrics", frame.metric("trx_rseg_history_len")
    if length is None:
        source, length = SOURCE, snapshot.innodb_status.history_list_length
    if length is None or length < 0:
        return Purge(
            missing=snapshot.innodb_status.missing or Unavailable("InnoDB status has no history list length")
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


def _purge_rate(window: Window, seconds: float) -> float | None:
    """No counter gives it, so it is estimated from how fast purge moves through the transaction ids."""
    now = window.now
    known = (
        past
        for past in window.last(seconds)
        if past.innodb_status.parsed.purge_position.purged_to is not None
    )
    first = next(known, None)
    if first is None or now.innodb_status.missing:
        return None
    before, after = (end.innodb_status.parsed.purge_position.purged_to for end in (first, now))
    ids = counter_rate(after, before, now.frame.latest[SOURCE].clock - first.frame.latest[SOURCE].clock)
    return None if ids is None else ids / _IDS_PER_TRANSACTION


def purge_trend(window: Window, seconds: float = 60) -> PurgeTrend:
    growth = window.slope(lambda snapshot: snapshot.purge.history_list_length, seconds)
    purged = _purge_rate(window, seconds)
    shrinking = -growth if growth is not None and growth < 0 else 0
    if shrinking:
        purged = max(purged or 0, shrinking)
    unknown = {"growth_per_second": growth, "purged_per_second": purged}
    missing = window.now.purge.missing or NEEDS_TWO_READINGS
    return PurgeTrend(
        growth_per_second=growth,
        purged_per_second=purged,
        seconds_to_clear=(window.now.purge.history_list_length or 0) / shrinking if shrinking else None,
        unavailable={name: missing for name, value in unknown.items() if value is None},
    )
