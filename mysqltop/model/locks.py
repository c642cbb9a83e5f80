from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Locks(Section, frozen=True, kw_only=True):
    pass


def read_locks(snapshot: Snapshot) -> Locks:
    return Locks(missing=Gap("not built yet"))
