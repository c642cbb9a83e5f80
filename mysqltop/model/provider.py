"""Cloud services that run the server for their users, and withhold SUPER and the option file."""

from typing import Literal

from mysqltop.readings import Frame

Provider = Literal["rds", "aurora"]


def provider_of(frame: Frame) -> Provider | None:
    if frame.variable("aurora_version") is not None:
        return "aurora"
    return "rds" if (frame.variable("basedir") or "").startswith("/rdsdbbin/") else None


def kill_statement(frame: Frame, id: int, only_statement: bool) -> str:
    """Write KILL, or the call of the provider's procedure if our account has only that."""
    suffix = "_kill_query" if only_statement else "_kill"
    offered = {record["name"] for record in frame.records("kill_procedures")}
    for prefix in ("rds", "az"):
        if prefix + suffix in offered:
            return f"CALL mysql.{prefix}{suffix}({id})"
    return f"KILL QUERY {id}" if only_statement else f"KILL {id}"
