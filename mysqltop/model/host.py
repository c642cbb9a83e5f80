from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class Host(Section, frozen=True, kw_only=True):
    pass


def read_host(snapshot: Snapshot) -> Host:
    return Host(missing=Gap("not built yet"))
