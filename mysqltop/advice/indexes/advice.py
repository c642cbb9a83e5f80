"""What the index adviser is told, and what it answers."""

from typing import Literal

from msgspec import Struct

from mysqltop.advice.finding import Fix
from mysqltop.model.section import Unavailable

ReasonKind = Literal[
    "conversion",
    "function",
    "leading wildcard",
    "skipped first column",
    "invisible",
    "stale statistics",
    "hint",
    "passed over",
    "missing",
]


class ServerTraits(Struct, frozen=True):
    """What differs between servers, as far as it changes the advice."""

    mariadb: bool = False
    release: tuple[int, ...] = (8,)
    replica: bool = False
    galera: bool = False

    def since(self, mysql: tuple[int, ...] | None, mariadb: tuple[int, ...] | None) -> bool:
        """Whether it has a feature that came with these releases. None is never."""
        first = mariadb if self.mariadb else mysql
        return first is not None and self.release >= first


class PlanRow(Struct, frozen=True):
    """As much of a row of EXPLAIN as the advice needs."""

    alias: str
    """In lower case."""
    type: str | None
    key: str | None
    rows: float | None


class Reason(Struct, frozen=True):
    """Why a table is read without a fitting index."""

    kind: ReasonKind
    alias: str
    """The table's name in the plan, in lower case."""
    text: str
    index: str | None = None


class Proposal(Struct, frozen=True):
    """An index to add."""

    db: str
    table: str
    name: str
    columns: tuple[str, ...]


class IndexAdvice(Struct, frozen=True, kw_only=True):
    """What would make a statement examine fewer rows, in the forms that a finding takes."""

    evidence: tuple[str, ...] = ()
    """Whole sentences, never none, with no literal of the statement in them."""
    fixes: tuple[Fix, ...] = ()
    """Safest first. Empty if no index would help, or if it cannot tell."""
    reasons: tuple[Reason, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    missing: Unavailable | None = None
    """Set when it cannot tell: why, and the GRANT if that is what it takes."""


def cannot_tell(reason: str, remedy: str | None = None, sql: str | None = None) -> IndexAdvice:
    missing = Unavailable(reason, remedy, sql)
    return IndexAdvice(evidence=(f"Cannot tell which index would help: {missing}.",), missing=missing)
