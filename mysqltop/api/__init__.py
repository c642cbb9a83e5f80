"""The public API: all that a plugin may import. It keeps working in later releases.

docs/api.md is the part to learn. The submodules hold the rest, by topic.
"""

from mysqltop import units
from mysqltop.advice.advisor import Advisor, Context, advisor
from mysqltop.advice.finding import Finding, FindingRef, Fix, Severity
from mysqltop.api import aliases as _aliases
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import topic
from mysqltop.model.window import Window
from mysqltop.readings import Frame, Reading, number
from mysqltop.sources.source import Query, Source
from mysqltop.text import one_line, sql_name, sql_string

__all__ = [
    "Advisor",
    "Context",
    "Finding",
    "FindingRef",
    "Fix",
    "Frame",
    "Query",
    "Reading",
    "Section",
    "Severity",
    "Snapshot",
    "Source",
    "Unavailable",
    "Window",
    "advisor",
    "number",
    "one_line",
    "source_unavailable",
    "sql_name",
    "sql_string",
    "topic",
    "units",
]

_aliases.install()
