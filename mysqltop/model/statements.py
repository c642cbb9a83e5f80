"""Statement digests, by what they cost now."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from mysqltop.model.section import Section, source_gap

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Digest(Struct, frozen=True, gc=False, kw_only=True):
    """One shape of statement, over the executions that ended between two readings."""

    digest: str
    db: str | None
    text: str
    """The shape, without literals."""
    sample: str | None = None
    calls: int
    calls_per_second: float
    load: float
    """Seconds of execution a second: how many sessions run it, on average."""
    share: float
    """Of the time of all statements."""
    latency: float
    """The mean, in seconds."""
    p95: float | None = None
    p99: float | None = None
    """The server keeps percentiles only since it started."""
    rows_examined: float = 0.0
    rows_sent: float = 0.0
    rows_affected: float = 0.0
    """These three are for one call."""
    temp_tables_per_second: float = 0.0
    disk_temp_tables_per_second: float = 0.0
    full_joins_per_second: float = 0.0
    no_index_share: float = 0.0
    """The fraction of calls that used no index."""
    errors_per_second: float = 0.0
    known_for: float | None = None
    """Seconds since the server first saw it."""
    usual_latency: float | None = None
    """The mean over all earlier calls."""


class Statements(Section, frozen=True, kw_only=True):
    digests: Sequence[Digest] = ()
    """Costliest first, without our own."""
    seconds: float = 0.0
    """The time between the two readings."""
    load: float = 0.0


def read_statements(snapshot: Snapshot) -> Statements:
    return Statements(missing=source_gap(snapshot.frame, "digests"))
