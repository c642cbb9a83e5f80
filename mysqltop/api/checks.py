"""For checks written in Python: showing and changing variables, and the table definitions read on request."""

from mysqltop.advice.variables import set_variables_fix, since_changed, variable_evidence
from mysqltop.capabilities import MAX_DEFINITIONS, is_mariadb
from mysqltop.sources.schema import ON_REQUEST as SCHEMA_SOURCES
from mysqltop.sources.schema import has_unread_tables
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, has_performance_schema

__all__ = [
    "MAX_DEFINITIONS",
    "PERFORMANCE_SCHEMA",
    "PROCESS",
    "SCHEMA_SOURCES",
    "has_performance_schema",
    "has_unread_tables",
    "is_mariadb",
    "set_variables_fix",
    "since_changed",
    "variable_evidence",
]
