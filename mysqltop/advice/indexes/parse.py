"""Parsing a statement, a digest's text, or the beginning of either."""

import logging
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from mysqltop.advice.indexes.blocks import CannotTell
from mysqltop.parsing import sql_lexer

MAX_LENGTH = 100_000
_MAX_REPAIRS = 6

# sqlglot warns of syntax that it skips, which would put the statement's text on the terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())
logging.getLogger("sqlglot").propagate = False

# What performance_schema writes in a digest, and modifiers that sqlglot does not know.
_RESPELLINGS = {
    "list": (r"\( ?\.\.\. ?\)", "(?, ?)"),
    "more": (r", ?\.\.\.", ", ?"),
    "path": (r"->>? ?\?", "->> '$.path'"),
    "distinct": (r"\bDISTINCTROW\b", "DISTINCT"),
    "replace": (r"\A\s*REPLACE(?= (?:INTO|LOW_PRIORITY)\b)", "INSERT"),
    "variable": (r"@ ?\?", "?"),
    "char": (r"\bAS CHARACTER\b(?! SET)", "AS CHAR"),
    "dropped": (r"\bLOW_PRIORITY\b|\bSQL_TSI_|\bIGNORE\b(?!\s+(?:INDEX|KEY)\b)|(?<=DELETE )QUICK\b", " "),
    "introducer": (r"\(_charset\)", " "),
}
_RESPELL = re.compile(
    "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _RESPELLINGS.items()), re.IGNORECASE
)
_CLAUSES_AFTER_WHERE = ("GROUP", "HAVING", "ORDER", "LIMIT")
_VERB = re.compile(r"[\s(]*(?:SELECT|WITH|UPDATE|DELETE|INSERT)\b", re.IGNORECASE)
_INDEX_HINT = re.compile(r"/\*[+!][^*]{0,1000}?(?:INDEX|JOIN_)", re.IGNORECASE)


def _respelt(sql: str) -> str:
    """The text as sqlglot can read it. What is in quotes stays as it is."""

    def respell(code: str) -> str:
        return _RESPELL.sub(lambda match: _RESPELLINGS[str(match.lastgroup)][1], code)

    sql, parts, position = sql_lexer.without(sql, "comment"), [], 0
    for token in sql_lexer.scan(sql):
        if token.lastgroup == "string" or "`" in token[0]:
            parts += [respell(sql[position : token.start()]), token[0]]
            position = token.end()
    return "".join(parts) + respell(sql[position:])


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
    for token in sql_lexer.tokens(sql):
        depth += (token.text == "(") - (token.text == ")")
        if token.word in (",", "AND", *_CLAUSES_AFTER_WHERE):
            whole = whole or (depth == 0 and token.word in _CLAUSES_AFTER_WHERE)
            found.append((token.start, depth, whole))
    for end, depth, whole in reversed(found[-_MAX_REPAIRS:]):
        yield sql[:end] + ")" * depth, whole


def parse(statement: str, cut: bool) -> tuple[exp.Expr, bool]:
    """The statement's tree, and whether all its conditions are in it."""
    if len(statement) > MAX_LENGTH:
        raise CannotTell(f"the statement is longer than {MAX_LENGTH:,} characters")
    if _INDEX_HINT.search(statement):
        raise CannotTell("an optimizer hint chooses its indexes or its join order")
    sql = _respelt(statement)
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
