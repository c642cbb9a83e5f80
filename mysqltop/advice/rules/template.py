"""Text with {expressions} in it: a title, a fix's words, or a statement."""

import re
from collections.abc import Callable
from typing import Any

from mysqltop import units
from mysqltop.advice.rules.expression import UNITS, Compiler
from mysqltop.advice.rules.scope import Evaluate, Scope, as_text
from mysqltop.advice.rules.values import RuleError
from mysqltop.advice.variables import plain, spelling, sql_value, typed
from mysqltop.parsing.sql_lexer import without
from mysqltop.text import one_line, sql_name

MAX_VALUE = 300
"""Characters of one value in a message."""

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*?)(?::\s*(\w+)\s*)?\}|[{}]")
_FORMATS: dict[str, Callable[[float | None], str]] = {
    "size": units.size,
    "count": units.count,
    "percent": units.percent,
    "duration": units.duration,
}

Render = Callable[[Scope], str | None]


def compile_text(compiler: Compiler, text: str) -> Callable[[Scope], str]:
    """Compile text for people. An unknown value is shown as "?"."""
    pieces = _pieces(compiler, text, _word)
    return lambda scope: "".join(
        units.UNKNOWN if (part := piece(scope)) is None else part for piece in pieces
    )


def compile_sql(compiler: Compiler, sql: str) -> Render:
    """Compile a statement. Every value is quoted here. An unknown one makes the whole statement None."""
    sql = sql.strip().removesuffix(";")
    pieces = _pieces(compiler, sql, _sql_part)
    outline = PLACEHOLDER.sub(lambda match: "" if match[1] is None else "\0", sql)
    code = without(outline.replace("$", "_"), "string", "quoted name")
    if code.count("\0") != outline.count("\0") or re.search(r"\0['\"`\0]|['\"`]\0", outline):
        raise RuleError("do not put quotes around a {value} in SQL: it gets its own")
    if re.search(r"""[;'"`#]|--\s|/\*""", code):
        raise RuleError("sql must be one statement, with its quotes closed and without comments")

    def render(scope: Scope) -> str | None:
        parts = [piece(scope) for piece in pieces]
        return None if None in parts else "".join(filter(None, parts))

    return render


def compile_setting(compiler: Compiler, text: str) -> Evaluate:
    """A variable's new value: ROW, 64M, "{table_open_cache * 2}", or text with values in it."""
    whole = PLACEHOLDER.fullmatch(text)
    if whole and whole[1] and not whole[2]:
        return compiler.compile(whole[1])
    if size := re.fullmatch(r"(\d{1,20})([KMGT])", text):
        return lambda scope: int(size[1]) * UNITS[size[2]]
    pieces = _pieces(compiler, text, _exact)

    def render(scope: Scope) -> Any:
        parts = [piece(scope) for piece in pieces]
        return None if None in parts else typed("".join(filter(None, parts)))

    return render


def _pieces(compiler: Compiler, text: str, present: Callable[[Evaluate, str | None], Render]) -> list[Render]:
    pieces, position = [], 0
    for match in PLACEHOLDER.finditer(text):
        pieces.append(_literal(text[position : match.start()]))
        position = match.end()
        if match[0] in ("{{", "}}"):
            pieces.append(_literal(match[0][0]))
        elif match[1] is None:
            raise RuleError(f"a lone {match[0]} must be doubled")
        elif match[2] == "name":
            pieces.append(_variable_name(match[1].strip()))
        else:
            pieces.append(present(compiler.compile(match[1]), match[2]))
    return [*pieces, _literal(text[position:])]


def _literal(text: str) -> Render:
    return lambda scope: text


def _variable_name(name: str) -> Render:
    if not re.fullmatch(r"[a-z][a-z0-9_.]*", name):
        raise RuleError(f"{{{name}:name}} needs the name of a variable")
    return lambda scope: spelling(scope.now.frame, name)


def _word(evaluate: Evaluate, style: str | None) -> Render:
    if style is None:
        return lambda scope: one_line(as_text(evaluate(scope)), MAX_VALUE)
    if style not in _FORMATS:
        raise RuleError(f"there is no format named {style}; there are {', '.join(_FORMATS)} and name")
    return lambda scope: _FORMATS[style](value) if isinstance(value := evaluate(scope), int | float) else None


def _sql_part(evaluate: Evaluate, style: str | None) -> Render:
    if style not in (None, "identifier"):
        raise RuleError(f"there is no format named {style} in SQL; there are identifier and name")

    def render(scope: Scope) -> str | None:
        if not isinstance(value := evaluate(scope), str | int | float):
            return None
        return sql_name(plain(value)) if style else sql_value(value)

    return render


def _exact(evaluate: Evaluate, style: str | None) -> Render:
    if style:
        raise RuleError("a variable's new value takes no format")
    return lambda scope: plain(value) if isinstance(value := evaluate(scope), str | int | float) else None
