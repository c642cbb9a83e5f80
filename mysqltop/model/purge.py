from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Purge(Section, frozen=True, kw_only=True):
    pass


def read_purge(snapshot: Snapshot) -> Purge:
    return Purge(missing=Gap("not built yet"))
