"""Recognise a statement in its three forms: as sent, as prepared, and as performance_schema's digest text."""

import re
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import unquote

from mysqltop.parsing.sql_text import normalize

CUT_AT = 900
"""A text this long may have been cut short by the server or by us."""

_WORD = re.compile(r"@?\w+|[<>=!]+|\*")
_SILENT = frozenset({"null", "true", "false", "name_const"})
# The server prints each keyword by one of its synonyms.
_SYNONYMS = {
    "distinctrow": "distinct",
    "character": "char",
    "substring": "substr",
    "integer": "int",
    "schema": "database",
    "system_user": "user",
    "current_timestamp": "now",
    "current_date": "curdate",
    "rlike": "regexp",
    "fields": "columns",
    "value": "values",
    "<>": "!=",
}
_VERSION_COMMENT = re.compile(r"/\*M?!\d*|/\*\+|\*/")
_PADDING = re.compile(r"(?<=\() | (?=[),])| (?=\. )|(?<= \.) ")
_CALL = re.compile(r"\b(COUNT|SUM|AVG|MIN|MAX|DATE|NOW|CAST|LOWER|UPPER|CONCAT|COALESCE) \(")
_COMMENT = re.compile(r"/\*(?![!+])([^*]{3,500})\*/")
_TAG = re.compile(r"\s*([\w.%-]{1,40})(?:='([^']{0,100})'|:([^,]{1,100}))\s*(?:,|$)")
_UNIQUE_TAG = re.compile(r"trace|span|request.?id|correlation|^pid$|^line$|_id$", re.IGNORECASE)


def without_execute(text: str) -> str:
    """Remove the EXECUTE that MySQL 9 puts before the digest text of a prepared statement."""
    return text[8:] if text.startswith("EXECUTE ") and text[8:9] != "`" else text


@lru_cache(maxsize=8192)
def fingerprint(text: str) -> str:
    """Return the words and comparisons of a statement, which its three forms have in common."""
    words = _WORD.findall(_VERSION_COMMENT.sub(" ", normalize(text)).lower())
    return " ".join(
        _SYNONYMS.get(word, word).removeprefix("sql_tsi_")
        for word in words
        if word not in _SILENT and word[0] != "@"
    )


@lru_cache(maxsize=8192)
def statement_key(db: str | None, text: str, digest: str | None = None) -> str:
    """Return a short name for a statement. Where the text is cut, only the digest tells two apart."""
    identity = digest if digest and len(text) >= CUT_AT else fingerprint(text)
    return blake2b(f"{db} {identity}".encode(errors="replace"), digest_size=6).hexdigest()


def readable(text: str) -> str:
    """Return a statement without literals, and without a digest text's quotes and padding."""
    unquoted = re.sub(r"`(\w+)`", r"\1", normalize(text))
    return _CALL.sub(r"\1(", _PADDING.sub("", unquoted)).strip()


def comment_tags(text: str) -> str:
    """Return the tags in sqlcommenter's and marginalia's comments as "key=value,…", without request ids."""
    tags = {
        unquote(key): unquote(quoted or bare).strip().replace(",", ";")
        for comment in (_COMMENT.findall(text) if "/*" in text else ())
        for key, quoted, bare in _TAG.findall(comment.strip())
        if not _UNIQUE_TAG.search(key)
    }
    return ",".join(f"{key}={value}" for key, value in sorted(tags.items()))
