from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Flushing(Section, frozen=True, kw_only=True):
    pass


def read_flushing(snapshot: Snapshot) -> Flushing:
    return Flushing(missing=Gap("not built yet"))
