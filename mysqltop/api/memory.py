"""Memory, for plugins."""

from mysqltop.model.memory import Memory, MemoryUsage, SessionMemory, memory_over, session_memory

__all__ = ["Memory", "MemoryUsage", "SessionMemory", "memory_over", "session_memory"]
