from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import source_gap
from mysqltop.model.locks.types import Locks

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


def read_locks(snapshot: Snapshot) -> Locks:
    return Locks(missing=source_gap(snapshot.frame, "sessions"))
