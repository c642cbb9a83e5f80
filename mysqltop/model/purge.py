from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot
    from mysqltop.model.window import Window


class ReadView(Struct, frozen=True, kw_only=True):
    """A transaction whose snapshot holds purge back."""

    session: int | None
    transaction: str
    seconds: float | None
    """The transaction's age."""
    user: str | None = None
    host: str | None = None
    statement: str | None = None
    """What it runs, or last ran."""
    idle: bool = False
    backup: bool = False
    rows_modified: int | None = None
    proven: bool = True
    """False when the snapshot is inferred from the isolation level, as InnoDB status does not list it."""


class Purge(Section, frozen=True, kw_only=True):
    history_list_length: int | None = None
    max_lag: float | None = None
    """innodb_max_purge_lag; 0 never delays writers."""
    threads: float | None = None
    dml_delay: float | None = None
    """Seconds by which each changed row is being delayed."""


class PurgeTrend(Struct, frozen=True, kw_only=True):
    growth_per_second: float | None = None
    """Negative while purge is catching up."""
    purged_per_second: float | None = None
    """Transactions."""
    seconds_to_clear: float | None = None
    gaps: dict[str, Gap] = {}


def read_purge(snapshot: Snapshot) -> Purge:
    return Purge(missing=Gap("not built yet"))


def read_views(snapshot: Snapshot) -> tuple[ReadView, ...]:
    """Oldest first. It costs a pass over the transactions, so ask through `snapshot.derive`."""
    return ()


def purge_trend(window: Window, seconds: float = 60) -> PurgeTrend:
    return PurgeTrend()
