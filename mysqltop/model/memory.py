from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Memory(Section, frozen=True, kw_only=True):
    pass


def read_memory(snapshot: Snapshot) -> Memory:
    return Memory(missing=Gap("not built yet"))
