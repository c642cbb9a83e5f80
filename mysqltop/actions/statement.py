"""What a statement's text tells: its tables by alias, and a SELECT with its plan.

This is no parser. It follows clauses and brackets, which also works on text that is cut short.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from mysqltop.parsing import sql_lexer
from mysqltop.parsing.sql_lexer import Token
from mysqltop.parsing.sql_summary import Table

LONGEST = 200_000
"""Characters that are looked at."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BEFORE_TABLE = _words("FROM JOIN STRAIGHT_JOIN UPDATE INTO TABLE TABLES")
_CLAUSES = _BEFORE_TABLE | _words("SELECT WHERE ON SET GROUP ORDER HAVING LIMIT UNION VALUES FOR LOCK WINDOW")
_NOT_NAMES = _CLAUSES | _words(
    "AS LEFT RIGHT INNER OUTER CROSS NATURAL USE FORCE IGNORE USING PARTITION LOW_PRIORITY LATERAL DUAL"
    " OUTFILE DUMPFILE IF NOT EXISTS WITH"
)


@dataclass
class Outline:
    tables: dict[str, list[Table]] = field(default_factory=dict)
    """By the name that a plan has for them, in lower case. Subqueries can give one alias to several."""


@dataclass
class _Level:
    clause: str = ""
    function: str | None = None
    expects_table: bool = False
    joins: bool = False
    """Its ON clause is its own, so that a comma ends it."""


def _alias(following: list[Token]) -> str | None:
    token = next((token for token in following if token.word != "AS"), None)
    return token.parts[0] if token and token.parts and token.word not in _NOT_NAMES else None


def _opened(outer: _Level, before: Token | None) -> _Level:
    if outer.expects_table:
        outer.expects_table = False
        return _Level("FROM", expects_table=True)
    return _Level(function=before.word if before and before.word in ("EXTRACT", "TRIM") else None)


def outline(sql: str, db: str | None) -> Outline:
    found, levels = Outline(), [_Level()]
    tokens = sql_lexer.tokens(sql[:LONGEST])
    for position, token in enumerate(tokens):
        level, word = levels[-1], token.word
        before, following = tokens[position - 1] if position else None, tokens[position + 1 : position + 3]
        if word == "(":
            levels.append(_opened(level, before))
        elif word == ")":
            levels = levels[:-1] or levels
        elif word == "SELECT":
            levels[-1] = _Level(word)
        elif word in _CLAUSES and not level.function:
            # ON DUPLICATE KEY UPDATE and FOR UPDATE name no table.
            level.expects_table = word in _BEFORE_TABLE and not (before and before.word in ("KEY", "FOR"))
            level.clause = "FROM" if level.expects_table else word
            level.joins = word == "ON"
        elif word == ",":
            level.expects_table = level.clause == "FROM" or (level.clause == "ON" and level.joins)
            level.clause = "FROM" if level.expects_table else level.clause
        elif token.parts and level.expects_table and word not in _NOT_NAMES:
            level.expects_table = False
            *_, schema, name = (db, *token.parts)
            table = Table(schema, token.parts[-1])
            same_alias = found.tables.setdefault((_alias(following) or str(name)).lower(), [])
            same_alias += [] if table in same_alias else [table]
    return found


def _outermost(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            yield token


def as_select(sql: str) -> str | None:
    """A SELECT that finds the same rows and locks none, since a read-only transaction explains no other.

    None for a statement that has no plan.
    """
    tokens = sql_lexer.tokens(sql)
    if not tokens or len(sql) > LONGEST:
        return None
    outer = list(_outermost(tokens))

    def first(*words: str) -> Token | None:
        return next((token for token in outer if token.word in words), None)

    locking = (("FOR", "UPDATE"), ("FOR", "SHARE"), ("LOCK", "IN"), ("ON", "DUPLICATE"))
    ends = [a.start for a, b in pairwise(outer) if (a.word, b.word) in locking]
    ends += [token.start for token in outer if token.word in (";", "RETURNING")]
    end = min(ends, default=len(sql))
    verb, where = tokens[0].word, first("WHERE", "ORDER", "LIMIT")
    rest = sql[where.start : end] if where else ""
    if verb in ("SELECT", "(") or (verb == "WITH" and first("SELECT")):
        return sql[tokens[0].start : end].rstrip()
    if verb in ("INSERT", "REPLACE", "CREATE") and (select := first("SELECT", "WITH")):
        return sql[select.start : end].rstrip()
    if verb == "UPDATE" and (assignments := first("SET")):
        tables = next(token for token in tokens[1:] if token.word not in ("LOW_PRIORITY", "IGNORE"))
        return f"SELECT * FROM {sql[tables.start : assignments.start]}{rest}".rstrip()
    if verb == "DELETE" and (source := first("FROM")):
        return f"SELECT * {sql[source.start : end]}".rstrip()
    return None
