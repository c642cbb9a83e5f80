"""A statement's verb and tables, read cheaply from text that may be redacted or cut short."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from mysqltop.parsing.sql_text import normalize

Verb = Literal["read", "write", "ddl", "lock tables", "flush", "freeze", "unlock", "begin", "end", "other"]
"""`freeze` stops all writers, like FLUSH TABLES WITH READ LOCK. `end` ends a transaction."""

_VERBS: tuple[tuple[Verb, str], ...] = (
    (
        "freeze",
        r"flush (?:\w+ )?tables? with read lock|lock (?:instance|tables) for backup|backup stage (?!end)",
    ),
    ("freeze", r"set (?:global |persist |@@global\.)(?:super_)?read_only"),
    ("lock tables", r"lock tables?\b|flush (?:\w+ )?tables? .* (?:with read lock|for export)"),
    ("unlock", r"unlock\b|backup stage end"),
    ("flush", r"flush (?:\w+ )?tables?\b"),
    ("ddl", r"(?:alter|drop|rename|truncate|optimize|repair|create(?! temporary))\b"),
    ("begin", r"(?:begin|start transaction|xa (?:start|begin))\b"),
    ("end", r"(?:commit|rollback(?! (?:work )?to)|set (?:session |@@)?autocommit)\b"),
    ("write", r"(?:insert|update|delete|replace|load|call)\b|select\b.*\bfor update\b"),
    ("read", r"(?:select|with|table|checksum|handler)\b"),
)
_PATTERNS = tuple((verb, re.compile(rf"[( ]*(?:{pattern})", re.IGNORECASE)) for verb, pattern in _VERBS)
_VERSION_COMMENT = re.compile(r"/\*M?!\d*|\*/")
_NAME = r"(?:`(?:[^`]|``)++`|[\w$]++)"
_TABLE = rf"({_NAME})(?: ?\. ?({_NAME}))?"
_LEAD = re.compile(
    r"(?:\b(?:from|join|straight_join|into|tables?|truncate(?! table)|handler|references)"
    r"|(?<!key )(?<!for )\bupdate"
    r"|^(?:insert|replace)(?! (?:\w+ )?into)|^(?:create|drop) .{0,200}?\b(?:index|trigger) .{0,200}?\bon)"
    r"(?: (?:if (?:not )?exists|low_priority|ignore))*[ (]*(?<=[ (])",
    re.IGNORECASE,
)
_FIRST = re.compile(_TABLE)
_NEXT = re.compile(rf"(?: (?!set\b|add\b|drop\b){_NAME}){{0,4}}? ?, ?{_TABLE}", re.IGNORECASE)
_NOT_TABLES = frozenset({"select", "with", "dual", "outfile", "dumpfile", "lateral", "for"})
_LONGEST = 2048


class Table(NamedTuple):
    db: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.db}.{self.name}" if self.db else self.name

    def matches(self, other: "Table") -> bool:
        same_db = not self.db or not other.db or self.db.lower() == other.db.lower()
        return same_db and self.name.lower() == other.name.lower()


@lru_cache(maxsize=2048)
def _bare(statement: str) -> str:
    return " ".join(_VERSION_COMMENT.sub(" ", normalize(statement)).split())


@lru_cache(maxsize=2048)
def _verb(bare: str) -> Verb:
    return next((verb for verb, pattern in _PATTERNS if pattern.match(bare)), "other")


def verb_of(statement: str | None) -> Verb:
    return _verb(_bare((statement or "")[:_LONGEST]))


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


@lru_cache(maxsize=2048)
def _tables(bare: str, db: str | None) -> tuple[Table, ...]:
    tables = []
    for lead in _LEAD.finditer(bare):
        found = _FIRST.match(bare, lead.end())
        while found and found[1].lower() not in _NOT_TABLES:
            first, second = found.groups()
            tables.append(
                Table(_unquoted(first), _unquoted(second)) if second else Table(db, _unquoted(first))
            )
            found = _NEXT.match(bare, found.end())
    return tuple(dict.fromkeys(tables))


def tables_of(statement: str | None, db: str | None) -> tuple[Table, ...]:
    """The tables that it names. Those behind views, triggers and foreign keys cannot be seen."""
    return _tables(_bare((statement or "")[:_LONGEST]), db)


def parse_table(quoted: str) -> str:
    """shop.orders from `shop`.`orders` /* Partition `p1` */."""
    found = _FIRST.match(quoted) if quoted.startswith("`") else None
    return ".".join(_unquoted(part) for part in found.groups() if part) if found else quoted
