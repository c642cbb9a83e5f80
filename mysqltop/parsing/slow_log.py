"""Read the entries of a slow query log, as MySQL, Percona Server and MariaDB write it.

A log can have millions, so a few regular expressions go over a whole block of them at a time, and the SQL
lexer sees only the first of the statements that differ in their literals alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import blake2b
from typing import NamedTuple

from mysqltop.parsing.digest_text import comment_tags, fingerprint, statement_key
from mysqltop.parsing.sql_lexer import without
from mysqltop.parsing.sql_text import normalize, remove_passwords

MAX_ENTRY = 2**20
"""Characters of an entry that are read. The rest of its statement is left out."""
MAX_TEXT = 2048
"""Characters that are kept of a statement without its literals."""
LONGEST_CALL = 30 * 86400
"""Seconds. When the clock is set back during a call, old servers log one of 18446744073709."""
_MAX_REMEMBERED = 8 * 2**20
"""Bytes, roughly, of the statements that need not be read again."""

_ANCHOR = "\n# Query_time:"
_BEFORE_ANCHOR = ("\n# Time:", "\n# User@Host:", "\n# Thread_id:", "\n# Schema:", "\n\n")
_HEADER = re.compile(
    r"""\n\#\ (?=[TUSQ])
    (?:Time:(?:\ ++(?:(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)[.\d]*+(Z|[-+][\d:]{5})?|(\d{6}\ ++[\d:]{7,8})))?
        \s++\#\ )?+
    (?:User@Host:([^]\n]*+(?:][^]\n]*+)?).*+\n++\#\ )?+
    (?:(?=Thread_id|Schema)(?:Thread_id:\ ++\d++)?+(.*+)\n++\#\ )?+
    Query_time:\ ++(\d{1,20}+(?:\.\d++)?+)(?!\S)
    (?:\ ++Lock_time:\ ++(\d{1,7}+(?:\.\d++)?+)(?!\S)|\ ++Lock_time:\ ++\S++)?+
    (?:\ ++Rows_sent:\ ++(\d{1,15}+)\d*+)?+
    (?:\ ++Rows_examined:\ ++(\d{1,15}+)\d*+)?+
    (?:\ ++Thread_id:\ ++\d++(?:\ Schema:\ \S*+)?+\ ++Errno:\ ++(\d++)
      |[\s\#]++Rows_affected:\ ++(\d{1,15}+))?+
    (.*+(?:\n++\#(?!\ (?:Time:|User@Host:|Query_time:|administrator\ )).*+)*+)
    (?:\n++use\ (.*);\ *+(?=\n++(?:[^\#]|\#\ administrator\ )))?+
    (?:\n++SET\ (?:\w*insert_id=\d++,)*+timestamp=(\d{1,10}+)[.\d]*+;)?+""",
    re.VERBOSE | re.ASCII,
)
_BANNER = re.compile(
    r"\n(?:(?=.*started with: *+$).*, Version: |Tcp port: \d|Time\s++Id Command).*", re.MULTILINE
)
_ACCOUNT = re.compile(r"\s*+([^\[]*+)\[([^]]*+)]\s*+@\s*+([^\s\[]*+)\s*+\[(.*)")
_SCHEMA = re.compile(r"Schema: ?(.*?)(?: {1,2}(?:QC_hit|Last_errno):|$)")
_ERRNO = re.compile(r"Last_errno: +(\d+)")
_RATE_LIMIT = re.compile(r"Log_slow_rate_limit: (\d{1,9})")
_DISK_TABLES = re.compile(r"_disk_tables: (\d{1,9})")

_SINGLE, _DOUBLE = (rf"(?:[^{quote}\\\0]++|\\[^\0]|{quote}{quote})*+{quote}?" for quote in "'\"")
_AFTER_A_DIGIT = r"(?:(?<=0)x[\da-fA-F]++|\d*+(?:\.\d++)?+(?:e[-+]?\d++)?+)(?![\w$])"
# It begins with one set of characters, which `re` finds several times faster than one of its branches.
_LITERALS = re.compile(
    rf"""[0-9'"`/\#-](?:
      (?:(?<=[0-9])(?<![\w$.].){_AFTER_A_DIGIT}|(?<='){_SINGLE}|(?<="){_DOUBLE})
      (?:(?:,|\),\s?\()\s?(?:-?[0-9]{_AFTER_A_DIGIT}|'{_SINGLE}|NULL\b))*+
    | ((?<=`)[^`\0]*+`?|(?<=/)\*(?![!+]|M!)(?:[^*\0]++|\*(?!/))*+|(?:(?<=\#)|(?<=-)-(?=\s))[^\n\0]*+))""",
    re.VERBOSE,
)
"""Matches a run of literals, or else captures a comment or a quoted name, in which a quote opens nothing."""
_REQUEST_IDS = {
    "traceparent='": re.compile(r"traceparent='[\w-]*+"),
    "request_id:": re.compile(r"request_id:[\w-]*+"),
}


class Origin(NamedTuple):
    """A statement, and who sent it."""

    key: str
    user: str
    host: str
    tags: str
    db: str | None
    text: str
    """Without literals and comments."""


Call = tuple[Origin, int, float, float, int, int, int, bool, int, bool]
"""Its origin; the Unix time at which it ended; its seconds and lock seconds; rows examined, sent and
affected; whether it scanned a table; temporary tables on disk; and whether it failed."""


class _Session(NamedTuple):
    """What the line before Query_time tells, in Percona Server and MariaDB."""

    schema: str | None
    """Empty if there is none, and None if the line does not say."""
    errno: str | None
    is_mariadb: bool


def is_slow_log(head: str) -> bool:
    """Whether a file that begins with this text is a slow log, be it one with no entry yet."""
    return _ANCHOR in f"\n{head}" or (bool(head.strip()) and not _BANNER.sub("", f"\n{head}").strip())


def _last_entry(text: str) -> int:
    """Return the position of the line break before the last entry that has its Query_time, or 0."""
    start = max(text.rfind(_ANCHOR), 0)
    while (line := text.rfind("\n", 0, start)) >= 0 and text.startswith(_BEFORE_ANCHOR, line):
        start = line
    return start


def _shapes(statements: list[str]) -> list[str]:
    """Return, for each statement, a text that it shares with those that differ from it only in literals."""
    text = "\0".join(statements)
    for name, pattern in _REQUEST_IDS.items():
        if name in text:
            text = pattern.sub(name, text)
    return "".join(filter(None, _LITERALS.split(text))).split("\0")


def _session(line: str) -> _Session:
    schema, errno = _SCHEMA.search(line), _ERRNO.search(line)
    return _Session(schema[1].strip()[:64] if schema else None, errno[1] if errno else None, "QC_hit" in line)


def _statement(sql: str) -> tuple[str, str | None, str]:
    """Return its text without literals, a hash of that if it has been cut, and its tags."""
    sql = sql[:MAX_ENTRY].strip().removesuffix(";")
    text = normalize(sql.removeprefix("# ") if sql.startswith("# administrator command: ") else sql)
    digest = None
    if len(text) > MAX_TEXT:
        digest = blake2b(fingerprint.__wrapped__(text).encode(errors="replace")).hexdigest()
    tags = comment_tags(remove_passwords(without(sql, "string"))) if "/*" in sql else ""
    return text[:MAX_TEXT], digest, tags[:MAX_TEXT]


class SlowLogParser:
    """Reads one file. Its attributes tell of the entries that it has yielded."""

    def __init__(self, unix_time: Callable[[datetime], float | None], undated: float) -> None:
        """`undated` is the time for entries if the log gives none."""
        self.unreadable = 0
        """The number of entries that were left out."""
        self.ends_in_an_entry = False
        self.counts_errors = True
        """Whether every entry says if it failed."""
        self.rate_limit = 1
        """The highest log_slow_rate_limit."""
        self._unix_time, self._undated = unix_time, int(undated)
        self._time: int | None = None
        self._db: str | None = None
        self._origins: dict[tuple[str | None, str | None, str], Origin] = {}
        self._statements: dict[str, tuple[str, str | None, str]] = {}
        self._remembered = 0

    def calls(self, blocks: Iterable[str]) -> Iterator[Call]:
        """Yield the calls in text that is given in blocks of whole lines."""
        unfinished = "\n"
        for block in blocks:
            text = unfinished + block.replace("\0", " ")
            if "started with:" in text or "Id Command" in text:
                text = _BANNER.sub("", text)
            last = _last_entry(text)
            yield from self._calls_in(text[:last])
            unfinished = text[last:]
            if len(unfinished) > 2 * MAX_ENTRY:
                # Its last lines may be the first of the next entry.
                unfinished = unfinished[:MAX_ENTRY] + unfinished[unfinished.find("\n", -1000) :]
        if not unfinished.rstrip().endswith(";") and _ANCHOR in unfinished:
            self.ends_in_an_entry = True
            if not re.search(r"timestamp=[.\d]+;\s+\S", unfinished):
                return
        yield from self._calls_in(unfinished)

    def _calls_in(self, text: str) -> Iterator[Call]:
        parts, width = _HEADER.split(text), _HEADER.groups + 1
        columns = [parts[column::width] for column in range(1, width + 1)]
        self.unreadable += text.count(_ANCHOR) - len(columns[0])
        if not columns[0]:
            return
        if self._time is None:
            self._time = self._first_time(columns)
        origins, sessions = self._origins, {line: _session(line or "") for line in set(columns[4])}
        time, db, last_iso = self._time, self._db, None
        rows = zip(*columns, _shapes(columns[-1]), strict=True)
        for (
            iso, zone, local, who, line, took, lock, sent, examined, errno, affected, more, use, stamp,
            sql, shape,
        ) in rows:  # fmt: skip
            schema, last_errno, is_mariadb = sessions[line]
            if schema is not None:
                db = schema or None
            elif use:
                db = use.strip("`")[:64]
            if (seconds := float(took)) > LONGEST_CALL:
                self.unreadable += 1
                continue
            if iso:
                if iso != last_iso:
                    time, last_iso = self._parse_time(iso, zone, None) or time, iso
            elif stamp:
                # MariaDB's is the start. MySQL's is too since 8.0.14, but there every entry has a Time.
                time, last_iso = int(stamp) + (round(seconds) if is_mariadb else 0), None
            elif local:
                time, last_iso = self._parse_time(None, None, local) or time, None
            origin = origins.get((who, db, shape)) or self._origin(who, db, sql, shape)
            if origin is None:
                self.unreadable += 1
                continue
            if not (errno := errno or last_errno):
                self.counts_errors = False
            scans, disk_tables = self._details(more) if len(more) > 30 else (False, 0)
            yield (
                origin,
                time,
                seconds,
                float(lock or 0),
                int(examined or 0),
                int(sent or 0),
                int(affected or 0),
                scans,
                disk_tables,
                errno is not None and errno != "0",
            )
        self._time, self._db = time, db

    def _details(self, more: str) -> tuple[bool, int]:
        if "rate_limit: " in more and (limit := _RATE_LIMIT.search(more)):
            self.rate_limit = max(self.rate_limit, int(limit[1]))
        if "_disk_tables: 0" in more:
            return "Full_scan: Yes" in more, 0
        counted = _DISK_TABLES.search(more)
        return "Full_scan: Yes" in more, int(counted[1]) if counted else "Tmp_table_on_disk: Yes" in more

    def _first_time(self, columns: list[list[str]]) -> int:
        """A log that begins in mid-entry may give no time for its first calls."""
        for iso, zone, local, stamp in zip(*columns[:3], columns[13], strict=True):
            if time := int(stamp or 0) or self._parse_time(iso, zone, local):
                return time
        return self._undated

    def _parse_time(self, iso: str | None, zone: str | None, local: str | None) -> int | None:
        with suppress(ValueError):
            if iso:
                return int(self._unix_time(datetime.fromisoformat(iso + (zone or ""))) or 0)
            if local:
                return int(self._unix_time(datetime.strptime(local, "%y%m%d %H:%M:%S")) or 0)
        return None

    def _origin(self, who: str | None, db: str | None, sql: str, shape: str) -> Origin | None:
        if sql.isspace() or not sql:
            return None
        if self._remembered > _MAX_REMEMBERED:
            self._origins.clear()
            self._statements.clear()
            self._remembered = 0
        if shape not in self._statements:
            self._statements[shape] = _statement(sql)
        text, digest, tags = self._statements[shape]
        account = _ACCOUNT.match((who or "")[:500])
        granted, user, host, address = account.groups() if account else ("",) * 4
        origin = Origin(statement_key(db, text, digest), user or granted, host or address, tags, db, text)
        self._origins[who, db, shape] = origin
        self._remembered += len(shape) + len(who or "") + len(text) + 500
        return origin
