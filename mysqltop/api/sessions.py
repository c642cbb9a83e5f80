"""The types of `snapshot.sessions`."""

from mysqltop.model.sessions import Activity, Execution, Session, Sessions, Transaction

__all__ = ["Activity", "Execution", "Session", "Sessions", "Transaction"]
