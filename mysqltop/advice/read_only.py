"""Telling whether a plugin's statement only reads.

A stored function can hide a write from any such test, so this guards against mistakes, not malice.
"""

import re

from mysqltop.parsing.sql_lexer import without

_START = re.compile(r"[\s(]*(SELECT|WITH|SHOW)\b|\s*XA\s+RECOVER\b", re.IGNORECASE)
_HIDDEN = re.compile(r""";|/\*M?!|/\*(?!\+)|['"`]""")
_EFFECTS = re.compile(
    r"""(?<![\w.])(?:
        (?:INTO|UPDATE|DELETE|FOR\s+SHARE|LOCK\s+IN|PROCEDURE\s+ANALYSE|NEXT\s+VALUE)\b
      | (?:INSERT|REPLACE)\b(?!\s*\()
      | (?:SLEEP|BENCHMARK|GET_LOCK|RELEASE_\w*LOCKS?|NEXTVAL|SETVAL|LOAD_FILE|\w+_WAIT|WAIT_(?:FOR|UNTIL)_\w+
          |GROUP_REPLICATION_(?!GET_)\w+|ASYNCHRONOUS_CONNECTION_\w+)(?=\s*\()
    ) | := | (?<=\d)INTO\b""",
    re.IGNORECASE | re.VERBOSE,
)


def why_not_read_only(sql: str) -> str | None:
    # Dollar signs quote nothing on older servers, nor does a backslash escape under NO_BACKSLASH_ESCAPES.
    sql = sql.replace("$", "_")
    for reading in (sql, sql.replace("\\", " ")):
        code = without(reading, "string", "quoted name", "comment").rstrip().removesuffix(";")
        if not _START.match(code):
            return "it must be a SELECT or a SHOW"
        if hidden := _HIDDEN.search(code):
            if hidden[0] == ";":
                return "it must be a single statement"
            return "it has an executable comment" if "!" in hidden[0] else f"its {hidden[0]} is never closed"
        if effect := _EFFECTS.search(code):
            return f"{' '.join(effect[0].upper().split())} can write, lock or wait"
    return None
