"""Memory, for plugins."""

from mysqltop.model.memory import Memory, SessionMemory, Use, memory_over, session_memory

__all__ = ["Memory", "SessionMemory", "Use", "memory_over", "session_memory"]
