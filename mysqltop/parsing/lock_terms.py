"""The server's ways of naming a lock wait, which both the sources and the model must read."""

import re
from functools import lru_cache
from typing import Literal

LockKind = Literal["row", "gap", "metadata", "table", "flush", "global", "backup", "user"]
MDL_INSTRUMENT = "wait/lock/metadata/sql/mdl"

_WAIT_STATES: dict[str, LockKind] = {
    "Waiting for table flush": "flush",
    "Waiting for table level lock": "table",
    "Waiting for global read lock": "global",
    "Waiting for commit lock": "global",
    "Waiting for backup lock": "backup",
    "Waiting for table backup lock": "backup",
    "User lock": "user",
    "Waiting for locking service lock": "user",
}
_LARGEST_HEAP_NUMBER = 0xFFFF
_GET_LOCK = re.compile(r"""\bGET_LOCK\s*\(\s*(?:'([^'\\]{1,192})'|"([^"\\]{1,192})")\s*,""", re.IGNORECASE)


@lru_cache(maxsize=512)
def waited_lock(state: str | None) -> LockKind | None:
    """The kind of lock that a session in this state waits for. InnoDB's own locks show in no state."""
    if state and state.startswith("Waiting for ") and state.endswith(" metadata lock"):
        return "metadata"
    return _WAIT_STATES.get(state or "")


def locked_place(lock_id: str) -> str:
    """What an InnoDB lock id points at: "space:page:record", or a table's id.

    5.7 and MariaDB write TRX:PLACE. MySQL 8 appends an address, and 9 also puts an event id before PLACE.
    """
    parts = lock_id.split(":")
    if len(parts) > 2 and parts[-1].isdecimal() and int(parts[-1]) > _LARGEST_HEAP_NUMBER:
        parts.pop()
    return ":".join(parts[-3:]) if len(parts) > 3 else parts[-1]


def user_lock_name(statement: str | None) -> str | None:
    """The name that the statement's one GET_LOCK asks for, if it is a plain literal."""
    names = _GET_LOCK.findall(statement or "")
    return names[0][0] or names[0][1] if len(names) == 1 else None
