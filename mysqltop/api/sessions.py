"""The types of `snapshot.sessions`, and `snapshot.derive(read_scans)`."""

from mysqltop.model.sessions import Activity, Execution, Session, Sessions, Transaction
from mysqltop.model.sessions.backups import is_backup
from mysqltop.model.sessions.scans import Scan, read_scans

__all__ = ["Activity", "Execution", "Scan", "Session", "Sessions", "Transaction", "is_backup", "read_scans"]
