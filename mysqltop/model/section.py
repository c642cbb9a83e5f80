"""What every part of a snapshot shares: its age, and why a value is unknown."""

from collections.abc import Mapping

from msgspec import Struct, StructMeta

from mysqltop.readings import Frame


class RenamableStruct(StructMeta):
    """Metaclass through which `api/aliases.py` lets a Struct be built with a field's former name."""


class Unavailable(Struct, frozen=True):
    """Why a value is unknown, and how to fix that."""

    reason: str
    """As in "performance_schema is off"."""
    remedy: str | None = None
    """In words, where no statement does it: "Set performance_schema=ON and restart"."""
    sql: str | None = None
    """One statement that fixes it."""
    undo: str | None = None
    """Given when `sql` turns on a counter or an instrument, which the console then offers to do."""
    cost: str | None = None

    def __str__(self) -> str:
        fix = self.sql or self.remedy
        return f"{self.reason}: {fix}" if fix else self.reason


class Section(Struct, metaclass=RenamableStruct, frozen=True, kw_only=True):
    """One topic of a snapshot."""

    missing: Unavailable | None = None
    """Why the whole section is unknown, or None."""
    unavailable: Mapping[str, Unavailable] = {}
    """By field, why its value is None, stale or partial."""
    age: float = 0.0
    """Seconds since it was read; 0 if in this sample."""


NOT_READ_YET = Unavailable("not read yet")
NEEDS_TWO_READINGS = Unavailable("a rate needs two samples")
PERFORMANCE_SCHEMA_OFF = Unavailable("performance_schema is off", "set performance_schema=ON and restart")


def source_unavailable(frame: Frame, source: str) -> Unavailable | None:
    """Why the source's last attempt failed, or that it has not answered yet; None if all is well."""
    if failure := frame.failures.get(source):
        return Unavailable(failure.message, sql=failure.grant)
    if source not in frame.latest:
        tick = frame.tick
        if tick.error:
            return Unavailable(tick.error)
        return Unavailable("not in this file") if tick.imported else NOT_READ_YET
    return None
