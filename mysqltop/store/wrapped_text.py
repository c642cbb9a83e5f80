"""Joining the lines of InnoDB status or an error log that a mail program or a terminal has wrapped."""

import re
from itertools import pairwise

from mysqltop.errors import UnreadableError
from mysqltop.parsing.innodb_text import TITLES

WIDEST = 135
"""Text with a longer line of the server's has not been wrapped."""

_LINE_START = re.compile(
    rf" *+(?:[-=*]{{3}}|\+-|\| |(?:{TITLES})$|END OF INNODB|\w++:(?: |$)(?<!semaphore:)(?<!lock_word: )"
    r"|\d{4}-\d\d-\d\d[T ]|\d{6} ++\d++:|\d\d:\d\d:\d\d UTC|Per second|srv_master|OS WAIT|RW-\w++ spins"
    r"|Spin rounds|Mutex |--Thread|[SX]++-lock |a writer|number of readers|Last (?:time|checkpoint)"
    r"|TRANSACTION \w|mysql tables in|LOCK WAIT|ROLLING BACK|(?:MySQL|MariaDB) thread id|Trx |RECORD LOCKS"
    r"|TABLE LOCK|Record lock,|TOO MANY|Purge done|History list|LIST OF|I/O |Pending |Hash table|Log [a-z]"
    r"|Added dirty|Pages |Total |Dictionary mem|Buffer pool|Free buffers|(?:Old d|D)atabase pages|Modified db"
    r"|Percent of|Max |LRU len|No buffer|Process ID|Main thread|Number of|Foreign key con|Trying to|But in"
    r"|DATA TUPLE|\.\.\. truncated|[\d.]++ (?:reads|inserts|hash searches|youngs)/s"
    r"|\d++ (?:lock struct|queries inside|read views|OS file reads|pending |log i/o|RW trans))"
)
_SESSION = re.compile(r"(?:MySQL|MariaDB) thread id")
_STATEMENT = re.compile(
    r"(?i:select|insert|update|delete|replace|alter|create|drop|call|load|with|lock|truncate|optimize|analyze"
    r"|rename|set|xa|show|do|flush) ++\S|/\*|\(|[A-Z]{3,}+(?: |$)"
)
_MODE = r"lock.mode [SX](?: locks (?:rec but not gap|gap before rec))?(?: insert intention)?(?: waiting)?"
_WELL_FORMED = re.compile(
    r"RECORD LOCKS space id \d++ page no \d++ n bits \d++ index \S++ of ++table \S++"
    rf" trx id \w++ {_MODE}|\w++ thread id \d++, OS thread handle \w++, query id \d++(?: .*)?"
    r"|--Thread \w++ has waited at \S++ line \d++ for [\d.]++ seconds the semaphore:"
    r"|Pages read ahead \S++ evicted without access \S++ Random read ahead [\d.]++/s"
)
# How each of the long lines begins, and what it looks like when it is whole.
_LONG_LINES = {
    "RECORD LOCKS space": rf".* trx id .* {_MODE}",
    "TABLE LOCK table": r".* trx id .* lock mode [\w-]++(?: waiting)?",
    "--Thread ": r".* the semaphore:",
    "Pages read ahead": r".*(?:Random read ahead|without access) [\d.]++/s",
}
_LONG_LINE = re.compile("|".join(_LONG_LINES))
_WHOLE = re.compile("|".join(start + rest for start, rest in _LONG_LINES.items()))
_LOG_LINE = re.compile(r"\d{4}-\d\d-\d\d[T ].{8,40} \[(?:Note|Warning|ERROR|System)\]")


def unwrapped(text: str) -> str:
    """The text with the server's lines whole again. It is refused if they cannot be made so."""
    if re.search(rf"\n(?:RECORD LOCKS|\d{{4}}-\d\d-)[^\n]{{{WIDEST}}}", text):
        return text
    lines = text.split("\n")
    continued = [line for line, following in pairwise(lines) if _goes_on(line, following)]
    if not continued:
        return text
    width = max(len(line) for line in lines if " " in line and _starts(line) and line[0] not in "|*")
    if width > WIDEST:
        return text
    # A terminal breaks a line at the very column, and a mail program at the blank before it.
    looks_cut = len(continued) > 1 and all(len(line) >= width - 1 for line in continued)
    joined = max(
        (_joined(lines, width, at_column) for at_column in (looks_cut, not looks_cut)),
        key=lambda each: sum(1 for line in each if _WELL_FORMED.fullmatch(line)),
    )
    if broken := next((line for line, following in pairwise(joined) if _is_broken(line, following)), None):
        raise UnreadableError(
            f"the text was wrapped at about {width} columns, and this line cannot be joined again:"
            f" {broken[:40]}…; send it as a file, or unwrapped"
        )
    return "\n".join(joined)


def _starts(line: str) -> bool:
    return _LINE_START.match(line) is not None


def _is_broken(line: str, following: str) -> bool:
    """Whether one of InnoDB's long lines goes on in the next."""
    if not following or len(line) > 3 * WIDEST or not _LONG_LINE.match(line) or _starts(following):
        return False
    return not _WHOLE.fullmatch(line) or any(_WHOLE.fullmatch(line + gap + following) for gap in ("", " "))


def _goes_on(line: str, following: str) -> bool:
    if following and _SESSION.match(line):
        return not (_starts(following) or _STATEMENT.match(following))
    if following and _LOG_LINE.match(line):
        return not (_starts(following) or "got signal" in line)
    return _is_broken(line, following)


def _joined(lines: list[str], width: int, at_column: bool) -> list[str]:
    joined = lines[:1]
    for before, line in pairwise(lines):
        needed = 1 if at_column else len(line.partition(" ")[0])
        is_full = len(before) + 1 + needed > width and (len(before) <= width + 4 or not at_column)
        begins = _starts(line) or (_SESSION.match(joined[-1][:20]) and _STATEMENT.match(line))
        if line and is_full and not begins and " " in joined[-1] and len(joined[-1]) < 10_000:
            joined[-1] += line if at_column and len(before) >= width else f" {line}"
        else:
            joined.append(line)
    return joined
