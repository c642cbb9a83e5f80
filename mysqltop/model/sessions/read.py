from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import source_gap
from mysqltop.model.sessions.types import Sessions

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


def read_sessions(snapshot: Snapshot) -> Sessions:
    return Sessions(missing=source_gap(snapshot.frame, "sessions"))
