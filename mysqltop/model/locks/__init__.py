"""One wait graph across every kind of lock."""

from mysqltop.model.locks.read import read_locks
from mysqltop.model.locks.types import Blocker, LockNode, Locks, LockWait, PreparedTransaction
from mysqltop.parsing.lock_terms import LockKind

__all__ = ["Blocker", "LockKind", "LockNode", "LockWait", "Locks", "PreparedTransaction", "read_locks"]
