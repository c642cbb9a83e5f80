"""Asynchronous replication, as one server sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.replication.types import (
    Channel,
    Position,
    Replica,
    Replication,
    SemiSync,
    ThreadError,
    Worker,
)
from mysqltop.model.section import Gap

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot

__all__ = [
    "Channel",
    "Position",
    "Replica",
    "Replication",
    "SemiSync",
    "ThreadError",
    "Worker",
    "read_replication",
]


def read_replication(snapshot: Snapshot) -> Replication:
    return Replication(missing=Gap("not built yet"))
