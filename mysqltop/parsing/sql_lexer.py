"""Splitting SQL text, which may be cut short, into tokens, in time linear in its length."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PART = r"(?:`(?:[^`]++|``)*+`?|[\w$]++)"
# Digests put spaces around a name's dots. The dot of a number, as in SELECT .5, joins nothing.
_NAME = rf"{_PART}(?:(?<!`)\.[\w$]++|\s?\.\s?(?![\d$]){_PART})*+"
_NUMBER = r"(?:0x[0-9a-f]*+|0b[01]++|(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d*+)?)(?![\w$])"
_TOKEN = re.compile(
    rf"""(?=[\w$'"`./\#-])(?:
      (?P<string>(?:(?<![\w$])(?:[xbn]|_[a-z0-9]{{3,10}}\ ?))?
          (?:'(?:[^'\\]++|\\.?|'')*+(?:'|(?P<cut>\Z))|"(?:[^"\\]++|\\.?|"")*+(?:"|(?P<cut_too>\Z))))
    | (?P<literal>\$(?P<tag>\w{{0,64}})\$.*?(?:\$(?P=tag)\$|\Z)|{_NUMBER})
    | (?P<name>{_NAME})
    | (?P<hint>/\*M?!\d*+|/\*\+)
    | (?P<comment>/\*.*?(?:\*/|(?P<cut_comment>\Z))|(?:\#|--(?=\s|\Z))[^\n]*+)
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_PARTS = re.compile(r"`((?:[^`]++|``)*+)`?|([\w$]++)")
_PUNCTUATION = re.compile(r"\*/|\S")

scan = _TOKEN.finditer
"""Every token but punctuation. A match's `lastgroup` is its kind:

string; literal (a number, or text in dollar quotes); name; comment; or hint (the opening alone of an
optimizer hint or an executable comment, whose inside is SQL).
"""


def is_cut(token: re.Match[str]) -> bool:
    """Whether the text ends before this string, comment or quoted name does."""
    if token.lastgroup == "name":
        return token[0].count("`") % 2 == 1
    return token.group("cut", "cut_too", "cut_comment") != (None, None, None)


def without(sql: str, *kinds: str) -> str:
    """The text with a space for each whole token of these kinds. A "quoted name" is one in backticks."""

    def blank(token: re.Match[str]) -> str:
        kind = "quoted name" if token.lastgroup == "name" and "`" in token[0] else token.lastgroup
        return " " if kind in kinds and not is_cut(token) else token[0]

    return _TOKEN.sub(blank, sql)


class Token(NamedTuple):
    text: str
    start: int
    parts: tuple[str, ...] = ()
    """Of a name, unquoted; empty for anything else."""

    @property
    def word(self) -> str:
        return self.text.upper()


def _with_punctuation(sql: str) -> Iterator[tuple[str | None, re.Match[str]]]:
    position = 0
    for match in scan(sql):
        yield from ((None, sign) for sign in _PUNCTUATION.finditer(sql, position, match.start()))
        yield match.lastgroup, match
        position = match.end()
    yield from ((None, sign) for sign in _PUNCTUATION.finditer(sql, position))


def tokens(sql: str) -> list[Token]:
    """Every token, punctuation included, that is outside comments and hints."""
    found, in_hint = [], False
    for kind, match in _with_punctuation(sql):
        if in_hint or kind == "hint":
            in_hint = match[0] != "*/"
        elif kind != "comment":
            parts = _PARTS.findall(match[0]) if kind == "name" else ()
            names = tuple(quoted.replace("``", "`") or bare for quoted, bare in parts)
            found.append(Token(match[0], match.start(), names))
    return found
