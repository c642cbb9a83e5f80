"""Parsing a statement, a digest's text, or the beginning of either."""

import logging
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from mysqltop.advice.indexes.blocks import CannotTell

MAX_LENGTH = 100_000
_MAX_REPAIRS = 6

# sqlglot warns of syntax that it skips, which would put the statement's text on the terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())
logging.getLogger("sqlglot").propagate = False

_QUOTED = r"""'(?:[^'\\]++|\\.?)*+'?|"(?:[^"\\]++|\\.?)*+"?|`[^`]*+`?"""
_COMMENT = r"/\*.*?(?:\*/|\Z)|(?:\#|--\s)[^\n]*+"
# What performance_schema writes in a digest, and modifiers that sqlglot does not know.
_RESPELLINGS = {
    "list": (r"\( ?\.\.\. ?\)", "(?, ?)"),
    "more": (r", ?\.\.\.", ", ?"),
    "path": (r"->>? ?\?", "->> '$.path'"),
    "distinct": (r"\bDISTINCTROW\b", "DISTINCT"),
    "replace": (r"\A\s*REPLACE\b", "INSERT"),
    "variable": (r"@ ?\?", "?"),
    "char": (r"\bAS CHARACTER\b(?! SET)", "AS CHAR"),
    "dropped": (
        r"\b(?:LOW_PRIORITY|SQL_TSI_)|(?<=UPDATE )IGNORE\b|(?<=DELETE )(?:IGNORE|QUICK)\b|\(_charset\)"
        rf"|{_COMMENT}",
        " ",
    ),
}
_RESPELL = re.compile(
    "|".join((_QUOTED, *(f"(?P<{name}>{pattern})" for name, (pattern, _) in _RESPELLINGS.items()))),
    re.IGNORECASE | re.DOTALL,
)
_BOUNDARY = re.compile(
    rf"{_QUOTED}|(?P<bracket>[()])|(?P<boundary>,|\b(?:AND|ORDER|GROUP|HAVING|LIMIT)\b)",
    re.IGNORECASE | re.DOTALL,
)
_VERB = re.compile(r"[\s(]*(?:SELECT|WITH|UPDATE|DELETE|INSERT)\b", re.IGNORECASE)
_INDEX_HINT = re.compile(r"/\*\+[^*]{0,1000}?(?:INDEX|JOIN_)", re.IGNORECASE)


def _tree(sql: str) -> exp.Expr | None:
    try:
        trees = [tree for tree in sqlglot.parse(sql, read="mysql") if tree]
    # Some functions' builders raise these on arguments that they do not expect, such as a digest's.
    except (SqlglotError, RecursionError, ValueError, TypeError, AttributeError, IndexError):
        return None
    return trees[0] if len(trees) == 1 else None


def _beginnings(sql: str) -> Iterator[tuple[str, bool]]:
    """Ever shorter beginnings with their brackets closed, and whether each has all its conditions."""
    depth, whole, found = 0, False, []
    for match in _BOUNDARY.finditer(sql):
        if match["bracket"]:
            depth += 1 if match[0] == "(" else -1
        elif match["boundary"]:
            whole = whole or (depth == 0 and match[0].upper() not in (",", "AND"))
            found.append((match.start(), depth, whole))
    for end, depth, whole in reversed(found[-_MAX_REPAIRS:]):
        yield sql[:end] + ")" * depth, whole


def parse(statement: str, cut: bool) -> tuple[exp.Expr, bool]:
    """The statement's tree, and whether all its conditions are in it."""
    if len(statement) > MAX_LENGTH:
        raise CannotTell(f"the statement is longer than {MAX_LENGTH:,} characters")
    if _INDEX_HINT.search(statement):
        raise CannotTell("an optimizer hint chooses its indexes or its join order")
    sql = _RESPELL.sub(lambda m: _RESPELLINGS[m.lastgroup][1] if m.lastgroup else m[0], statement)
    if not _VERB.match(sql):
        raise CannotTell("only a SELECT, UPDATE, DELETE or INSERT … SELECT searches for rows")
    if not cut:
        if tree := _tree(sql):
            return tree, True
        raise CannotTell("the statement's syntax is not understood")
    for beginning, whole in _beginnings(sql):
        if (tree := _tree(beginning)) and tree.find(exp.Where):
            return tree, whole
    raise CannotTell("the statement is cut short before its conditions")
