"""Whose thread a session is, and what its state means."""

import re
from functools import lru_cache

from mysqltop.model.sessions.types import Activity, Role
from mysqltop.parsing.lock_terms import waited_lock

_REPLICATION_THREAD = re.compile(r"slave|replica|rpl_|wsrep|group_r|applier", re.IGNORECASE)
_STATES: tuple[tuple[re.Pattern[str], Activity], ...] = (
    (re.compile(r"^user sleep"), "sleep"),
    (re.compile(r"commit|query end|semi-sync|certification|replicating"), "commit"),
    (re.compile(r"sort|(?<!copy to )tmp table|temporary|converting heap|removing dup"), "sort or temp table"),
    (re.compile(r"to client|from client|to net|from net|^login"), "network"),
)


@lru_cache(maxsize=1024)
def role_of(name: str | None, user: str | None, command: str | None) -> Role:
    """Classify a session. `name` is performance_schema's for a thread that is no ordinary connection."""
    command = command or ""
    if command.startswith(("Binlog Dump", "Slave_")) or (name and _REPLICATION_THREAD.search(name)):
        return "replication"
    if command == "Daemon" or user == "event_scheduler":
        return "system"
    if user == "system user":
        return "replication"
    if user in ("mysql.session", "rdsadmin") or (name and not user):
        return "system"
    return "client"


@lru_cache(maxsize=1024)
def activity_of(command: str | None, state: str | None) -> Activity:
    if kind := waited_lock(state):
        return "metadata lock" if kind == "metadata" else "other lock"
    if command == "Sleep":
        return "idle"
    lowered = (state or "").lower()
    return next((activity for pattern, activity in _STATES if pattern.search(lowered)), "running")
