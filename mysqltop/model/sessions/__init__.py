"""Who is connected, and what each session does."""

from mysqltop.model.sessions.read import read_sessions
from mysqltop.model.sessions.types import ACTIVE, Activity, Execution, Role, Session, Sessions, Transaction

__all__ = ["ACTIVE", "Activity", "Execution", "Role", "Session", "Sessions", "Transaction", "read_sessions"]
