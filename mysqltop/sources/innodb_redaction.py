"""InnoDB status without user data, and still fit to be parsed.

Only lines that InnoDB is known to write are kept. So record dumps go, and so does the tail of a statement
that a cut or a paste has parted from its start.
"""

import re

from mysqltop.parsing.innodb_text import END, TITLES, WITH_STATEMENTS, Span, sections, statements
from mysqltop.parsing.sql_text import normalize

_LAYOUT = rf"[-=]*+|{TITLES}|{END}|\.\.\. truncated\.\.\."
_STAMP = r"[0-9][0-9a-fx :-]{12,60}+"
_ID = r"[0-9A-Fa-fx() ]{1,24}"
_WORDS = r"[\w ,.:;#%/()<>=\[\]&*+-]*+"

# Compiled on first use, since only --redact needs them.
_AROUND_STATEMENTS = "|".join(
    (
        _LAYOUT,
        rf"{_STAMP}(?:Transaction:|TOO DEEP OR LONG [A-Z ,-]++)?",
        rf"{_STAMP}Error in (?:dropping of a )?foreign key constraint of table \S++",
        rf"(?:---)?TRANSACTION {_ID}, (?:ACTIVE|not started|COMMITTED|FORCED){_WORDS}",
        r"\*\*\* [A-Z0-9() ]++:?",
        r"mysql tables in use [0-9]++, locked [0-9]++",
        rf"[A-Z ]{{0,20}}[0-9]++ lock struct\(s\){_WORDS}",
        rf"(?:Trx read view will not|Trx id counter|History list length){_WORDS}",
        rf"(?:Trx #rec lock|Total number of){_WORDS}",
        rf"Purge done for trx's n:o{_WORDS}",
        r"LIST OF TRANSACTIONS FOR EACH SESSION:|TOO MANY LOCKS PRINTED[A-Z :]++",
        r"------- TRX HAS BEEN WAITING [0-9]++ \w++ FOR THIS LOCK TO BE GRANTED:",
        rf"(?:RECORD LOCKS space id|TABLE LOCK table) .{{1,900}} trx id {_ID} lock[ _]mode [A-Za-z -]++",
        rf"Record lock, heap no [0-9]++(?: PHYSICAL RECORD: n_fields{_WORDS})?+(?<!;;)",
        r"Foreign key constraint fails for table [^\n']++",
        r" *+CONSTRAINT [^\n']{1,200} FOREIGN KEY \([^\n']++",
        r"(?:Trying (?:to add|to delete|an update)|But (?:in|the) (?:parent|child) table)[^\n';]++",
        r"or its \.ibd file does not currently exist!",
    )
)
_COUNTERS = "|".join(
    (
        _LAYOUT,
        rf"{_STAMP}INNODB MONITOR OUTPUT",
        r"(?:--Thread |(?:S|SX|X)-lock |Mutex |a writer \(|number of readers|waiters flag|Last time |"
        r"OS WAIT ARRAY|RW-|Spin rounds|Per second averages|srv_master_thread|I/O thread |Pending |"
        r" ?ibuf aio|Ibuf|Hash table|Log |Last checkpoint|Pages |Added dirty|Max (?:checkpoint|dirty)|"
        r"Checkpoint age|Modified |Total |Dictionary |Buffer pool |Free buffers|Database pages|"
        r"Old database|Percent of|LRU len|I/O sum|---BUFFER POOL|Number of|Main thread|Process ID).*+",
        r"[0-9.]++ (?:OS file|reads/s|queries inside|read views|inserts/s|youngs/s|hash searches|"
        r"log i/o|pending log).*+",
    )
)


def _known_lines(text: str, pattern: str) -> list[str]:
    known = re.compile(pattern)
    return [line for line in text.split("\n") if line and known.fullmatch(line)]


def _with_statements(text: str, span: Span) -> list[str]:
    lines = []
    position = span.start
    for found in statements(text, span):
        lines += _known_lines(text[position : found.session], _AROUND_STATEMENTS)
        lines.append(text[found.session : found.start])
        if normalized := normalize(text[found.start : found.end]):
            lines.append(normalized)
        position = found.end
    return lines + _known_lines(text[position : span.end], _AROUND_STATEMENTS)


def redact_status(text: str) -> str:
    text = "\n" + text.removeprefix("\n")
    lines = []
    position = 0
    for title, span in sections(text).items():
        lines += _known_lines(text[position : span.start], _COUNTERS)
        if title in WITH_STATEMENTS:
            lines += _with_statements(text, span)
        else:
            lines += _known_lines(text[span.start : span.end], _COUNTERS)
        position = span.end
    return "\n" + "\n".join(lines) + ("\n" if text.endswith("\n") else "")
