"""The layout of InnoDB status text: where its sections are, and where a statement inside it ends.

InnoDB prints other sessions' statements as they are, line breaks and all, so a line that looks like a
heading may be part of a string literal. Everything that reads the text goes through here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

FOREIGN_KEY = "LATEST FOREIGN KEY ERROR"
DEADLOCK = "LATEST DETECTED DEADLOCK"
TRANSACTIONS = "TRANSACTIONS"
END = "END OF INNODB MONITOR OUTPUT"
WITH_STATEMENTS = (FOREIGN_KEY, DEADLOCK, TRANSACTIONS)
TITLES = "|".join(
    (
        *WITH_STATEMENTS,
        "BACKGROUND THREAD",
        "SEMAPHORES",
        "FILE I/O",
        "INSERT BUFFER AND ADAPTIVE HASH INDEX",
        "LOG",
        "BUFFER POOL AND MEMORY",
        "INDIVIDUAL BUFFER POOL INFO",
        "ROW OPERATIONS",
    )
)

_HEADING = rf"-{{3,}}+\n(?P<title>{TITLES})\n-{{3,}}+|(?:-{{3,}}+\n)?{END}"
_OPENING = r"[0-9][\w :-]{12,60} INNODB MONITOR OUTPUT"
_SESSION = r"(?:MySQL|MariaDB) thread id [0-9][^\n]*+"
_AFTER_STATEMENT = (
    rf"={{10,}}+\n{_OPENING}|"
    r"---TRANSACTION [0-9A-F(]|\*\*\* (?:\([0-9]+\) )?(?:TRANSACTION|WAITING|HOLDS|CONFLICTING|WE ROLL)"
    r"|Trx read view will|Trx #rec lock|------- TRX HAS|TABLE LOCK table |RECORD LOCKS space "
    r"|Foreign key constraint fails for|\.\.\. truncated\.\.\.|TOO MANY LOCKS|"
) + _HEADING.replace("?P<title>", "?:")

_NEXT_HEADING = re.compile(rf"\n(?:{_HEADING})")
_NEXT_HEADING_OR_SESSION = re.compile(rf"\n(?:{_HEADING}|(?P<session>{_SESSION}))")
_NEXT_SESSION = re.compile(rf"\n(?P<session>{_SESSION})")
_NEXT_OUTPUT = re.compile(
    rf"\n(?:(?P<opening>(?:={{10,}}+\n)?{_OPENING})|(?P<end>{END}(?:\n=++)?)|(?P<session>{_SESSION}))"
)
_STATEMENT_END = re.compile(rf"\n(?:{_AFTER_STATEMENT})")
_WHOLE_TOKENS = re.compile(
    r"""(?:[^'"`/#\n-]++|'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`[^`]*+`|/\*.*?\*/|/(?!\*)"""
    rf"|(?:#|-- )[^\n]*+|-|\n(?!{_AFTER_STATEMENT}))*+",
    re.DOTALL,
)

# InnoDB cuts a statement at one of the first lengths, or with its session line at one of the second.
_STATEMENT_CUTS = (300, 600, 1024, 3000)
_BUFFER_CUTS = (1023, 3071)
_LONGEST = 3500


class Span(NamedTuple):
    start: int
    end: int


class Statement(NamedTuple):
    """Positions of a "MySQL thread id" line, and of the statement that may follow it."""

    session: int
    start: int
    end: int


def _is_cut(text: str, session: int, start: int, end: int) -> bool:
    length = len(text[start + 1 : end].encode(errors="replace"))
    # In a deadlock, MySQL 8 puts an empty line after the statement.
    lengths = (length, length - 1) if text[end - 1] == "\n" else (length,)
    return any(n in _STATEMENT_CUTS or n + start + 1 - session in _BUFFER_CUTS for n in lengths)


def _statement_end(text: str, session: int, start: int, limit: int) -> int:
    """Where a statement ends: at InnoDB's first line that is outside quotes, or just where InnoDB cuts."""
    following = _STATEMENT_END.search(text, start, limit)
    first = following.start() if following else limit
    if first in (start, limit) or first - start > _LONGEST:
        return first
    reach = min(start + _LONGEST, limit)
    tokens = _WHOLE_TOKENS.match(text, start, reach)
    balanced = tokens.end() if tokens else start
    if balanced == first or _is_cut(text, session, start, first):
        return first
    later = [match.start() for match in _STATEMENT_END.finditer(text, first + 1, reach)] + [reach]
    ends = (end for end in later if end < reach or end == limit)
    return next((end for end in ends if end == balanced or _is_cut(text, session, start, end)), first)


def statements(text: str, span: Span) -> Iterator[Statement]:
    """Every session line in the span. `text[start:end]` is its statement, after a line break, or empty."""
    position = span.start
    while match := _NEXT_SESSION.search(text, position, span.end):
        position = _statement_end(text, match.start("session"), match.end(), span.end)
        yield Statement(match.start("session"), match.end(), position)


def _after_transactions(text: str, start: int) -> int | None:
    """Where TRANSACTIONS ends in a whole text: at the last FILE I/O heading. It saves walking a megabyte."""
    if END not in text[-120:]:
        return None
    position = text.rfind("\n--------\nFILE I/O\n--------\n", start)
    return position if position >= 0 and text.find("\n---TRANSACTION ", position) < 0 else None


def sections(text: str) -> dict[str, Span]:
    """The body of each section by its title, in the text's order. Each starts at a line break.

    What precedes the first is under "", and END is there if the text was not cut off.
    """
    found: dict[str, Span] = {}
    title, start, position = "", 0, 0
    while title != END:
        pattern = _NEXT_HEADING_OR_SESSION if title in WITH_STATEMENTS else _NEXT_HEADING
        match = pattern.search(text, position)
        if match is None:
            break
        position = match.end()
        if match.lastgroup == "session":
            position = _statement_end(text, match.start("session"), position, len(text))
        elif (heading := match["title"] or END) != title and heading not in found:
            found[title] = Span(start, match.start())
            title, start = heading, position
            if title == TRANSACTIONS and "FILE I/O" not in found:
                position = _after_transactions(text, start) or position
    found[title] = Span(start, len(text))
    return found


def outputs(text: str) -> Iterator[Span]:
    """Each whole status in a longer text. One that was cut off runs up to the next."""
    start: int | None = None
    position = 0
    while match := _NEXT_OUTPUT.search(text, position):
        position = match.end()
        if match.lastgroup == "session":
            position = _statement_end(text, match.start("session"), position, len(text))
            continue
        if start is not None:
            yield Span(start, position if match.lastgroup == "end" else match.start())
        start = match.start() if match.lastgroup == "opening" else None
    if start is not None:
        yield Span(start, len(text))
