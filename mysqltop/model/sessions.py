from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Sessions(Section, frozen=True, kw_only=True):
    pass


def read_sessions(snapshot: Snapshot) -> Sessions:
    return Sessions(missing=Gap("not built yet"))
