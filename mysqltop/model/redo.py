from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Redo(Section, frozen=True, kw_only=True):
    pass


def read_redo(snapshot: Snapshot) -> Redo:
    return Redo(missing=Gap("not built yet"))
