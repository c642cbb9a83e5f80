"""Highlighted SQL. Importing this module imports Pygments, so only a panel that shows a statement does."""

from functools import lru_cache

from pygments.lexers.sql import MySqlLexer
from pygments.token import Comment, Keyword, Literal, Operator

from mysqltop.text import printable
from mysqltop.tui.drawing.charts import runs
from mysqltop.tui.drawing.lines import Line, dim, fold

MAX_LENGTH = 65_536
MAX_HIGHLIGHTED = 4_000
"""The lexer takes some 10 ms for this much, and a key must be answered in 50."""
_ROLES = ((Keyword, "strong"), (Operator.Word, "strong"), (Literal, "literal"), (Comment, "dim"))


@lru_cache(maxsize=16)
def highlighted(statement: str, width: int) -> tuple[Line, ...]:
    text = printable(statement[:MAX_LENGTH]).expandtabs(4).strip()
    roles: list[str] = []
    for _, token, value in MySqlLexer().get_tokens_unprocessed(text[:MAX_HIGHLIGHTED]):
        roles += [next((role for kind, role in _ROLES if token[: len(kind)] == kind), "")] * len(value)
    lines: list[Line] = []
    end = 0
    for row in fold(text, width):
        start = max(text.find(row, end), end)
        end = start + len(row)
        coloured = list(zip(row, roles[start:end], strict=False))
        lines.append([*runs(coloured), row[len(coloured) :]])
    if len(statement) > MAX_LENGTH:
        lines.append(dim(f"… and {len(statement) - MAX_LENGTH:,} more characters"))
    return tuple(lines)
