from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Replication(Section, frozen=True, kw_only=True):
    pass


def read_replication(snapshot: Snapshot) -> Replication:
    return Replication(missing=Gap("not built yet"))
