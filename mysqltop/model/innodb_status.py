from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.section import Gap, Section

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot


class InnodbStatus(Section, frozen=True, kw_only=True):
    pass


def read_innodb_status(snapshot: Snapshot) -> InnodbStatus:
    return InnodbStatus(missing=Gap("not built yet"))
