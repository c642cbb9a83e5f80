"""A statement as the adviser sees it: tables to be joined, and the conditions on each."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mysqltop.model.definitions import TableDefinition

STRINGS = frozenset(
    {"char", "varchar", "binary", "varbinary"}
    | {size + kind for size in ("tiny", "", "medium", "long") for kind in ("text", "blob")}
)

Comparison = Literal["equal", "null", "in", "between", "range"]
"""`between` is bounded on both sides, as is a LIKE with a fixed beginning."""


class CannotTell(Exception):
    """Its message says why, in words for the user."""


class Obstacle(NamedTuple):
    """What keeps any index from serving a condition."""

    kind: Literal["conversion", "function", "leading wildcard", "unknown pattern"]
    cause: str
    remedy: str


@dataclass(frozen=True)
class Condition:
    column: str
    """In lower case."""
    comparison: Comparison
    needs: frozenset["Relation"] = frozenset()
    """The tables that must have been read before the other side is known."""
    values: int = 1
    """How many an IN lists."""
    partner: "tuple[Relation, str] | None" = None
    """The other side, if that is a bare column."""
    obstacle: Obstacle | None = None
    unknown_type: bool = False
    """A string column is compared with ?, which may stand for a number."""


@dataclass(eq=False)
class Relation:
    """One use of a table. A derived table has no definition."""

    alias: str
    table: TableDefinition | None
    conditions: list[Condition] = field(default_factory=list)
    alternatives: list[list[list[Condition]]] = field(default_factory=list)
    """For each OR over several of its columns, the conditions of each branch."""
    after: set["Relation"] = field(default_factory=set)
    """The tables that an outer join or STRAIGHT_JOIN puts before it."""
    allowed: frozenset[str] | None = None
    """The indexes that USE INDEX or FORCE INDEX leaves it, in lower case."""
    ignored: frozenset[str] = frozenset()


class Ordering(NamedTuple):
    relation: Relation
    columns: tuple[tuple[str, bool], ...]
    """Each with whether it is descending."""


@dataclass
class Block:
    """One SELECT, UPDATE or DELETE, with the subqueries that the server turns into joins."""

    relations: list[Relation] = field(default_factory=list)
    order: Ordering | None = None
    """Only if an index could deliver it."""
    limit: int | None = None
