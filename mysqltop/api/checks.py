"""For checks written in Python: showing and changing variables, and the table definitions read on request."""

from mysqltop.advice.variables import change, shown, since_changed
from mysqltop.sources.schema import MAX_TABLES, is_partial
from mysqltop.sources.schema import ON_REQUEST as SCHEMA_SOURCES
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, has_performance_schema

__all__ = [
    "MAX_TABLES",
    "PERFORMANCE_SCHEMA",
    "PROCESS",
    "SCHEMA_SOURCES",
    "change",
    "has_performance_schema",
    "is_partial",
    "shown",
    "since_changed",
]
