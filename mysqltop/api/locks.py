"""The types of `snapshot.locks`."""

from mysqltop.model.locks import Blocker, LockKind, LockNode, Locks, LockWait, PreparedTransaction

__all__ = ["Blocker", "LockKind", "LockNode", "LockWait", "Locks", "PreparedTransaction"]
