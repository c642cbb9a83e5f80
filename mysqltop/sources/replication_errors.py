"""Redaction of replication errors, which quote rows and statements in free text."""

import re

# A quoted value can hold anything, quotes and these very patterns included. So only the fixed words before
# the first value survive, with the few parts after it whose whole shape is known.
_PREAMBLE = re.compile(
    r"(?:Coordinator stopped because there were error\(s\) in the worker\(s\)\. "
    r"The most recent failure being: )?"
    r"(?:Worker \d+ failed executing transaction '[\w:-]{1,100}' "
    r"at (?:master|source) log [\w.-]*, end_log_pos \d+[;.] )?"
    r"(?:Could not execute \w+ event on table [^;'\"]+; )?"
    r"(?:[Ee]rror (?:re)?connecting to (?:master|source) '[^']*')?"
)
_FIRST_VALUE = re.compile(r"(?<![A-Za-z])'|[\"`(=]|(?<!Error_code): |\d")
_DUPLICATE = re.compile(
    r"Duplicate entry '.*' (for key '[\w.$]+', Error_code: \d+; handler error \w+)"
    r"(; the event's (?:master|source) log [\w.-]+, end_log_pos \d+)?",
    re.DOTALL,
)


def redact_error(text: str) -> str:
    """The error with its worker, GTID, table and kind, and without any value."""
    preamble = _PREAMBLE.match(text)
    kept = preamble[0] if preamble else ""
    rest = text[len(kept) :]
    if "Could not execute" in kept and (duplicate := _DUPLICATE.fullmatch(rest)):
        return f"{kept}Duplicate entry ? {duplicate[1]}{duplicate[2] or ''}"
    value = _FIRST_VALUE.search(rest)
    return text if value is None else f"{kept}{rest[: value.start()].rstrip()} …"
