"""Taking literals and passwords out of SQL text that may be cut short, in time linear in its length."""

import re

from mysqltop.parsing.sql_lexer import is_cut, scan

SECRET = "<secret>"

_LIST = re.compile(r"\( ?-?\?(?: ?, ?(?:-?\?|NULL))++ ?(?:\)|,? ?\Z)|(?<=\bIN )\( ?-?\? ?\)", re.IGNORECASE)
_LISTS = re.compile(r"\((?:\.\.\.|\?)\)(?: ?, ?\((?:\.\.\.|\?)\))++")
_AFTER_A_STRING = re.compile(r"[\w\\]")


def normalize(sql: str) -> str:
    """The statement as a digest on one line: a literal becomes ?, a list of them (...), and comments go."""
    parts = []
    position = 0
    doubtful: int | None = None
    for token in scan(sql):
        kind = token.lastgroup
        if kind == "name" or kind == "hint":
            continue
        parts += [sql[position : token.start()], " " if kind == "comment" else "?"]
        position = token.end()
        if kind != "string":
            continue
        # Under NO_BACKSLASH_ESCAPES \' ends a string, and reading on would turn the next one inside out.
        if doubtful is None and ("\\'" in token[0] or '\\"' in token[0]):
            doubtful = len(parts)
        if doubtful is not None and (is_cut(token) or _AFTER_A_STRING.match(sql, position)):
            del parts[doubtful:]
            break
    else:
        parts.append(sql[position:])
    text = " ".join("".join(parts).split())
    return _LISTS.sub("(...)", _LIST.sub("(...)", text)) if "?" in text else text


_HINTS = (
    "identified",
    "passw",
    "pwd",
    "://",
    "_auth",
    "authentication_string",
    "_external_",
    "_change_master",
)
_GAP = r"(?:\s++|/\*M?!\d*+|\*/|/\*.{0,500}?\*/|(?:--|\#)[^\n]{0,500}+\n){0,8}+"
_CALLS = rf"(?:\w{{1,20}}+{_GAP}\({_GAP}){{0,3}}"
_OPENING = r"""(?P<value>(?:[xn]|_[a-z0-9]{3,10}\s?)?\\*+['"]|0x)"""
_KEYWORD = r"(?:password|passwd|pwd|sst_auth|authentication_string)\w{0,30}+"
_FLAGS = re.IGNORECASE | re.DOTALL


def _before_a_value(lead: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{lead}){_GAP}{_CALLS}{_OPENING}", _FLAGS)


# (what the statement must contain, what comes before a password there)
_FORMS = (
    (re.compile("identified", _FLAGS), _before_a_value(rf"\b(?:by(?:{_GAP}password)?|as|using|replace)")),
    (re.compile(rf"\bset{_GAP}password\b", _FLAGS), _before_a_value(r"=|\breplace")),
    (re.compile(rf"\boptions{_GAP}\(", _FLAGS), _before_a_value(r"\bpassword")),
    (
        re.compile(_KEYWORD, _FLAGS),
        _before_a_value(rf"""{_KEYWORD}(?:`?{_GAP}(?::?=|\()|\\?["']\s?:|(?=\s))"""),
    ),
)
_PLAIN_VALUE = re.compile(
    r"""(?:[xn]|_\w++\s?)?(?:'[^'\\]++'|"[^"\\]++")(?=[\s,;)}]|\Z)(?!\s*+['"])|0x\w*+""", _FLAGS
)
_URL = re.compile(r"""(://[^\s:/@'"]{0,128}+:)(?:[^\s'"]{1,256}(?=@)|(?!\d{1,5}\b)[^\s'"]{1,256}+\Z)""")
_IN_OPTION_LIST = re.compile(r"""((?<=[;,'"])(?:password|pwd)=)(?![\\?<]|\w++\()[^;,'"]++""", _FLAGS)
# Where a password is told only by its position, every value goes.
_POSITIONAL = re.compile(
    r"\b(?:rds_set_external_\w{1,60}|az_replication_change_master\w{0,20})`?\s*+\("
    rf"|{_KEYWORD}[\w\s`,]{{0,1000}}+\)\s*+values?\s*+\(",
    _FLAGS,
)
_END_OF_STATEMENT_IN_STATUS = re.compile(
    r"(\n(?=---|\*\*\* |RECORD LOCKS |TABLE LOCK |Trx read view |Foreign key ))"
)


def may_hold_password(text: str) -> bool:
    """Whether `remove_passwords` has anything to look at. It is quick on many statements joined together."""
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS)


def remove_passwords(text: str) -> str:
    """A statement, an error message or InnoDB's status, with <secret> in place of each password."""
    if not may_hold_password(text):
        return text
    pieces = (
        _END_OF_STATEMENT_IN_STATUS.split(text)
        if "MySQL thread id" in text or "MariaDB thread id" in text
        else [text]
    )
    return "".join(_remove_from_statement(piece) if may_hold_password(piece) else piece for piece in pieces)


def _remove_from_statement(sql: str) -> str:
    if positional := _POSITIONAL.search(sql):
        sql = sql[: positional.end()] + SECRET + ")"
    for context, lead in _FORMS:
        if found := context.search(sql):
            sql = _remove_values(sql, lead, found.start())
    return _IN_OPTION_LIST.sub(rf"\1{SECRET}", _URL.sub(rf"\1{SECRET}", sql))


def _remove_values(sql: str, lead: re.Pattern[str], start: int) -> str:
    parts = []
    position = 0
    while found := lead.search(sql, max(position, start)):
        parts += [sql[position : found.start("value")], SECRET]
        plain = _PLAIN_VALUE.match(sql, found.start("value"))
        if not plain:
            # Escaped, nested in another string or cut short: its end is uncertain, so the rest goes too.
            return "".join(parts)
        position = plain.end()
    return "".join(parts) + sql[position:]
