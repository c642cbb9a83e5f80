"""Keeping text from a server or a user as text."""

import re

# Control characters, bidirectional overrides and lone surrogates: each can drive or break a terminal.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONG_WORD = re.compile(r"\S{300,}+")
_SQL_ESCAPES = str.maketrans({"'": "''", "\\": "\\\\", "\0": "\\0"})


def printable(text: str) -> str:
    """The text with its line breaks and tabs, and with nothing that a terminal would obey."""
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on a single line, cut to `limit` characters."""
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: max(limit - 1, 0)] + "…"


def abridged(message: str) -> str:
    """A message on one line, with the middle taken out of whatever is too long in what it quotes."""
    line = one_line(_LONG_WORD.sub(lambda word: f"{word[0][:150]}…{word[0][-50:]}", message))
    return line if len(line) <= 1000 else f"{line[:600]} … {line[-300:]}"


def named(name: str, message: object) -> str:
    """A message about a server, which names it once."""
    return str(message) if f" {name}:" in f" {message}" else f"{name}: {message}"


def sql_string(text: str) -> str:
    """A string literal that cannot end early, whatever the sql_mode."""
    return "'" + text.translate(_SQL_ESCAPES) + "'"


def sql_name(*parts: str) -> str:
    """A quoted identifier such as `shop`.`orders`."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
