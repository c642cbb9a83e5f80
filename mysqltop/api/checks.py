"""For checks written in Python: showing and changing variables, and the table definitions read on request."""

from mysqltop.advice.variables import change, shown, since_changed
from mysqltop.capabilities import MOST_DEFINITIONS, is_mariadb
from mysqltop.sources.schema import ON_REQUEST as SCHEMA_SOURCES
from mysqltop.sources.schema import is_partial
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, has_performance_schema

__all__ = [
    "MOST_DEFINITIONS",
    "PERFORMANCE_SCHEMA",
    "PROCESS",
    "SCHEMA_SOURCES",
    "change",
    "has_performance_schema",
    "is_mariadb",
    "is_partial",
    "shown",
    "since_changed",
]
