from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Semaphores(Section, frozen=True, kw_only=True):
    pass


def read_semaphores(snapshot: Snapshot) -> Semaphores:
    return Semaphores(missing=Gap("not built yet"))
