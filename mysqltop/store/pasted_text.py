"""Undoing what clients, mail, tickets and system logs do to a server's output on its way to us."""

import html
import re
from collections import Counter
from itertools import islice

from mysqltop.parsing.innodb_text import TITLES
from mysqltop.store.wrapped_text import unwrapped

_HEADING = re.compile(rf"\n-{{3,}}+\n(?:{TITLES})\n-{{3,}}")
_BARE_TITLE = re.compile(rf"\n(?:#{{1,3}} )?({TITLES})(?:\n-{{3,}}+)?(?=\n)")
_BATCH_ROW = re.compile(r"\nInnoDB\s++\\n={10}[^\n]*+")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "", "0": "\0"}
_LINE_START = re.compile(
    r"Per second averages calc|srv_master_thread l|OS WAIT ARRAY INFO|--Thread \w++ has waited|"
    r"Trx id counter|History list length|mysql tables in use|(?:MySQL|MariaDB) thread id|RECORD LOCKS space|"
    r"Log sequence number|Last checkpoint at|Modified db pages|"
    r"\+-[-+]{5,}+|\*{20,}+ \d++\. row|Variable_name\t|Id\tUser\t|(?:Slave|Replica)_IO_State\t|"
    r"Aborted_clients\t|"
    r"\d{4}-\d\d-\d\d[T ][ \d][\d:.+Z-]{7,24}+ \w++ \[(?:Note|Warning|ERROR|System)\]"
)
_GAINED_BLANKS = re.compile(
    r"\n[ \t]++(?:---TRANSACTION|RECORD LOCKS|M\w++ thread id|------- TRX|LOCK WAIT|--Thread|Log sequence n)"
    r"|(?:RECORD|---TRANSACTION|TRX|INNODB|Trx|--Thread|thread id|Log)(?:\t| [ \t])[ \t]*+(?:[\dLHMi]|seq)"
)
_LONGEST_PREFIX = 120


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)


def _trimmed(text: str) -> str:
    """Remove the blanks at the ends of lines. The last line may have been cut, so it gains no line break."""
    return "\n".join(line.rstrip(" \t") for line in text.split("\n"))


def _prefix_pattern(prefix: str) -> str:
    """A pattern for this prefix on any line: in a system log its time and process id change."""
    words = (re.sub(r"[0-9]+", "[0-9]++", re.escape(word)) for word in prefix.split())
    if not prefix.strip():
        return rf"[ \t]{{0,{len(prefix)}}}+"
    return r"[ \t]*+" + r"[ \t]*+".join(words) + rf" {{0,{len(prefix) - len(prefix.rstrip())}}}+"


def _without_prefix(text: str) -> str:
    """Remove "> ", an indent, or a system log's stamp: whatever precedes most of InnoDB's own lines."""
    patterns: Counter[str] = Counter()
    for match in islice(_LINE_START.finditer(text), 200):
        before = text[max(match.start() - _LONGEST_PREFIX, 0) : match.start()]
        _, line_break, prefix = before.rpartition("\n")
        if line_break:
            patterns[_prefix_pattern(prefix) if prefix else ""] += 1
    commonest = patterns.most_common(1)[0][0] if patterns else ""
    return re.sub(rf"\n{commonest}", "\n", text) if commonest else text


def tidy(text: str) -> str:
    """The text without colours, prefixes, empty lines between all others and the like, after a line break."""
    text = re.sub(r"\r\r?\n|\r", "\n", text).replace("\ufeff", "").replace("\xa0", " ")
    text = "\n" + _COLOUR.sub("", text)
    if "n:o &lt; " in text or "\n&gt; " in text:
        text = html.unescape(text)
    text = _trimmed(_without_prefix(text))
    if text.count("\n\n") > text.count("\n") * 0.4:
        text = text.replace("\n\n", "\n")
    return text


def restore(text: str) -> str:
    """InnoDB's status as near as can be to how the server printed it, after a line break."""
    text = _BATCH_ROW.sub(lambda row: _trimmed(_unescape(row[0])), tidy(text))
    # A statement may hold escapes of its own, so others are undone only when nothing can be read as it is.
    if not _HEADING.search(text) and re.search(r"---(?:\\r)?\\n|\\n\*\*\* ", text):
        text = tidy(_unescape(text))
    if _GAINED_BLANKS.search(text):
        text = re.sub(r"[ \t]++", " ", text).replace("\n ", "\n")
    text = unwrapped(text)
    if not _HEADING.search(text):
        # Markdown takes the dashes for rules, and a copy of the page has none.
        text = _BARE_TITLE.sub(r"\n---\n\1\n---", text)
    return text
