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
# Why a receiver fails comes after the first value. These are our own constants, so they give nothing away.
_CAUSES = (
    "purged",
    "Could not find first log file",
    "Could not find GTID state",
    "more GTIDs than",
    "not in the master's binlog",
    "position > file size",
    "requires secure connection",
    "Access denied",
    "not allowed to connect",
    "is blocked because",
    "Too many connections",
    "Can't connect",
    "max_allowed_packet",
    "same server_id",
    "same server_uuid",
)
_OF_A_RECEIVER = re.compile(r"[Ee]rror (re)?connecting to|Got fatal error")


def redact_error(text: str) -> str:
    """The error with its worker, GTID, table and kind, and without any value."""
    preamble = _PREAMBLE.match(text)
    kept = preamble[0] if preamble else ""
    rest = text[len(kept) :]
    if "Could not execute" in kept and (duplicate := _DUPLICATE.fullmatch(rest)):
        return f"{kept}Duplicate entry ? {duplicate[1]}{duplicate[2] or ''}"
    value = _FIRST_VALUE.search(rest)
    if value is None:
        return text
    causes = (
        [cause for cause in _CAUSES if cause in rest[value.start() :]] if _OF_A_RECEIVER.match(text) else []
    )
    return " … ".join([kept + rest[: value.start()].rstrip(), *causes]) + " …"
