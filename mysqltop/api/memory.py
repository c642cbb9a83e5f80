"""Memory, for plugins."""

from mysqltop.model.memory import Memory, MemoryUsage, SessionMemory, session_memory
from mysqltop.model.trends import memory_over

__all__ = ["Memory", "MemoryUsage", "SessionMemory", "memory_over", "session_memory"]
