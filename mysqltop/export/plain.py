"""Model objects as the dicts, lists and scalars that every output format can hold."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

_SECTION_NOTES = frozenset({"missing", "unavailable", "age"})
_TIME_FIELDS = frozenset({"time", "since", "started"})


def iso_time(unix: float | None) -> str | None:
    if unix is None:
        return None
    try:
        return datetime.fromtimestamp(unix, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except (OverflowError, ValueError, OSError):
        return None


def fields(struct: Struct, *names: str) -> dict[str, Any]:
    """The named fields, or all but a section's notes about itself. Times become ISO 8601."""
    names = names or tuple(name for name in struct.__struct_fields__ if name not in _SECTION_NOTES)
    values = ((name, getattr(struct, name)) for name in names)
    return {
        name: iso_time(value) if name in _TIME_FIELDS and isinstance(value, int | float) else plain(value)
        for name, value in values
    }


def plain(value: object) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if isinstance(value, Struct):
        return fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value)
