"""How to declare what is asked of a server."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mysqltop.readings import Frame

Argument = str | int | Sequence[str] | Sequence[int]

PROCESS = "PROCESS ON *.*"
PERFORMANCE_SCHEMA = "SELECT ON performance_schema.*"


def safe(names: str) -> frozenset[str]:
    """Split column names at blanks, for `safe_columns`."""
    return frozenset(names.split())


def has_performance_schema(frame: Frame) -> bool:
    """Tell whether performance_schema is on. When off, its tables answer without error, but are empty."""
    return frame.enabled("performance_schema")


@dataclass(frozen=True)
class Query:
    """One way to ask: a single SELECT or SHOW."""

    sql: str
    """The statement. One that writes, locks or sleeps is refused."""
    name: str = ""
    """Recorded with the answer, so that the model can tell alternatives apart."""
    grants: tuple[str, ...] = ()
    """What it needs, as written after GRANT."""
    applies: Callable[[Frame], bool] | None = None
    """Whether this server can answer it."""
    arguments: Callable[[Frame], Mapping[str, Argument]] | None = None
    """Values for the {placeholders} in `sql`. They are escaped; a sequence becomes a comma list."""


@dataclass(frozen=True)
class Source:
    """A read-only query that is sampled and recorded."""

    name: str
    """The name under which `Frame.records` finds its rows."""
    queries: tuple[Query, ...]
    """Alternatives, best first. The first that applies and that the server accepts is used."""
    about: str = ""
    """What it reads, for `doctor` and the catalogue."""
    every: float = 0.0
    """Seconds between readings; 0 is every sample."""
    when: Callable[[Frame], bool] | None = None
    """Whether it is needed and affordable now. It sees this sample's earlier readings."""
    trigger: Callable[[Frame], bool] | None = None
    """Whether to read now, without waiting for `every`."""
    min_interval: float = 0.0
    """Least seconds between triggered readings. A trigger that comes earlier is kept until then."""
    blocks_on: str | None = "tables"
    """What it can hang on ("innodb", "replication", "tables"), or None if it cannot hang."""
    order: int = 50
    """Lower is asked first, within its connection."""
    safe_columns: frozenset[str] = frozenset()
    """Columns free of user data. Redaction drops every column that is not declared somewhere here."""
    statement_columns: frozenset[str] = frozenset()
    """SQL text: passwords are always removed, and redaction replaces the literals."""
    redactors: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """By column, for text that needs its own redaction."""
    version: int = 1
