"""Reading what the mysql and mysqladmin clients print: tables, \\G and batch mode."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mysqltop.errors import UnreadableError
from mysqltop.readings import Row

_STAMP = re.compile(r"^TS (\d{9,10}\.\d++) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$", re.MULTILINE)
_ROW = re.compile(r"^ *+\*{3,}+ ++(\d{1,9})\. ++row ++\*{3,}+$", re.MULTILINE)
_FIELD = re.compile(r" *+(\w++):(?: |$)")
_AFTER_RESULT = re.compile(
    r"(?:\d++ rows? in set|Empty set|\w++(?: \[.{0,99}\])?> |ERROR(?: \d|:$)|```|TS \d)"
)
_BORDER = re.compile(r"\+(?:-++\+)++")
_BATCH_HEADER = (
    r"(?i:Variable_name\s++(?:Variable_)?Value$|Id\s++User\s++Host\s++db\s"
    r"|(?:Slave|Replica)_IO_State\s|Connection_name\s)"
)
_PAIR = re.compile(r"([A-Za-z][\w.]*+)(?:(?:\t| ++)(.*+))?")
_ESCAPE = re.compile(r"\\([nt0\\])")
_ESCAPED = {"n": "\n", "t": "\t", "0": "\0", "\\": "\\"}
_FREE_TEXT = ("info", "value", "variable_value")
PAIR = ("variable_name", "value")

BEGINNING = re.compile(
    rf"^(?:(?P<table> *+\+-[-+]++\n *+\|)|(?P<vertical> *+\*{{3,}}+ ++1\. ++row )|(?P<batch>{_BATCH_HEADER})"
    r"|(?P<bare>(?:Aborted_clients|auto_increment_increment|activate_all_roles_on_login|allow_suspicious_udfs"
    r"|alter_algorithm|admin_address)\t(?=.*+\n[A-Za-z]\w++\s)))",
    re.MULTILINE,
)
"""The first line of a result. With -N, the status counters and the variables come bare, without a header."""

Record = dict[str, str | None]


class Stamp(NamedTuple):
    unix: float
    local: str


def stamps(text: str) -> list[Stamp]:
    """pt-stalk's "TS" lines."""
    return [Stamp(round(float(unix), 3), local) for unix, local in _STAMP.findall(text)]


def stamped_parts(text: str) -> list[tuple[float | None, str]]:
    """What follows each "TS" line, with its time, after what precedes the first."""
    parts = _STAMP.split(text)
    stamped = ((round(float(unix), 3), part) for unix, part in zip(parts[1::3], parts[3::3], strict=True))
    return [(None, parts[0]), *stamped]


def results(text: str) -> Iterator[tuple[int, list[Record]]]:
    """Each result's position and rows, with lower-case column names. An empty one prints nothing."""
    position = 0
    while found := BEGINNING.search(text, position):
        lines = _Lines(text, found.start())
        rows = {"table": _table, "vertical": _vertical}.get(found.lastgroup or "", _batch)(lines)
        if rows:
            yield found.start(), rows
        position = max(lines.position, found.start() + 1)


def vertical_results(text: str) -> Iterator[list[Record]]:
    return (rows for _, rows in results(text))


def pairs(rows: Sequence[Record]) -> list[Row]:
    """The names and values of SHOW STATUS or SHOW VARIABLES; none for another result."""
    if not rows or list(rows[0]) not in (list(PAIR), ["variable_name", "variable_value"]):
        return []
    return [(name, value) for name, value in (row.values() for row in rows if len(row) == 2) if name]


class _Lines:
    """The text's lines from a position on."""

    def __init__(self, text: str, position: int) -> None:
        self.text, self.position = text, position

    def peek(self) -> str | None:
        """The next line. One that was cut off is as good as none."""
        end = self.text.find("\n", self.position)
        return None if end < 0 else self.text[self.position : end]

    def take(self) -> str:
        line = self.peek() or ""
        self.position += len(line) + 1
        return line


def _record(names: Sequence[str], cells: Sequence[str]) -> Record:
    values = map(_without_wrapping, names, cells)
    return {name: None if value == "NULL" else value for name, value in zip(names, values, strict=True)}


def _without_wrapping(name: str, cell: str) -> str:
    if "\n" not in cell or name == "info":
        return cell
    if "gtid" in name or " " not in cell:
        return "".join(cell.split())
    return cell if name in _FREE_TEXT else cell.replace("\n", " ")


def _damaged(what: str, line: str) -> UnreadableError:
    start = re.match(r"[^'\"]{0,30}", line)
    return UnreadableError(
        f"{what}, at `{start and start[0]}…`: the text was wrapped or edited on its way; send it as a file"
    )


def _table(lines: _Lines) -> list[Record]:
    border = lines.take().strip()
    count = border.count("+") - 1
    header = _cells(lines, count, _BORDER) if _BORDER.fullmatch(border) else None
    if not header or len(header) != count or (lines.peek() or "").strip() != border:
        return []
    lines.take()
    names = [name.strip().lower() for name in header]
    free = next((names.index(name) for name in _FREE_TEXT if name in names), None)
    next_row = re.compile(r"\| ++\d++\s++\|" if names[0] == "id" else r"\|\s")
    rows = []
    while (lines.peek() or "").lstrip().startswith("|") and (cells := _cells(lines, count, next_row)):
        if surplus := len(cells) - count:
            if free is None:
                if "last_error" in names:
                    raise UnreadableError("a value in the replica's status holds a |: show it with \\G")
                return []
            cells[free : free + surplus + 1] = ["|".join(cells[free : free + surplus + 1])]
        rows.append(_record(names, [cell.strip() for cell in cells]))
    if (lines.peek() or "").strip() == border:
        lines.take()
    return rows


def _cells(lines: _Lines, count: int, next_row: re.Pattern[str]) -> list[str] | None:
    """One row's cells. It goes on over a value's line breaks, and over those of a mail program."""
    start, bars, end = lines.position, 0, None
    while lines.peek() is not None:
        line = lines.take()
        bars += line.count("|")
        following = (lines.peek() or "").strip()
        is_last = _BORDER.fullmatch(following)
        # Someone may have written a remark after a row.
        if bars > count and (line.endswith("|") or is_last or next_row.match(following)):
            end = lines.position if is_last or next_row.match(following) else end or lines.position
            if next_row.match(following):
                break
        if is_last:
            break
    if end is None:
        return None
    lines.position = end
    return lines.text[start:end].strip().split("|")[1:-1]


def _vertical(lines: _Lines) -> list[Record]:
    bodies: list[list[str]] = []
    while (line := lines.peek()) is not None:
        if row := _ROW.fullmatch(line):
            if row[1] == "1" and bodies:
                break
            bodies.append([])
        elif not bodies or _AFTER_RESULT.match(line) or BEGINNING.match(lines.text, lines.position):
            break
        else:
            bodies[-1].append(line)
        lines.take()
    is_open = not _AFTER_RESULT.match(line or "")
    rows = [_fields(body, is_last=is_open and body is bodies[-1]) for body in bodies]
    # Only the last row can have been cut short.
    return [row for row in rows if row and row.keys() >= rows[0].keys()]


def _fields(body: Sequence[str], is_last: bool) -> Record:
    """A row's fields. Names are aligned on their colons, which tells them from a value's further lines."""
    matches = [_FIELD.match(line) for line in body]
    colons = [field.end(1) for field in matches[:2] if field]
    is_aligned = len(set(colons)) == 1
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    # A terminal has broken the lines, in mid-word too, if several go on from its last column.
    width = max(map(len, body), default=0)
    going_on = [len(line) for line, field in zip(body, matches[1:], strict=False) if not field]
    going_on = [length for length in going_on if length > width * 0.7]
    is_folded = len(going_on) > 1 and min(going_on) >= width - 1 and "Info:" not in "".join(body)
    for before, line, field in zip(["", *body], body, matches, strict=False):
        if field and (not is_aligned or field.end(1) == colons[0]) and field[1].lower() not in fields:
            value = fields[field[1].lower()] = [line[field.end() :]]
        elif line.endswith("\\G"):
            break
        elif is_folded and value and len(before) == width:
            value[-1] += line
        else:
            value.append(line)
    if is_last and "" in value[1:]:
        del value[value.index("", 1) :]  # Whatever was written below the result.
    return _record(list(fields), ["\n".join(each).strip("\n ") for each in fields.values()])


def _batch(lines: _Lines) -> list[Record]:
    header = lines.peek() or ""
    names = header.lower().split()
    if not re.match(_BATCH_HEADER, header):
        return _batch_pairs(lines)
    lines.take()
    if names[0] == "variable_name":
        return _batch_pairs(lines)
    is_row = re.compile(r"\d++\s").match if names[0] == "id" else re.compile(r"(?:[^\t]*+\t){9}").match
    rows = []
    while (line := lines.peek()) and is_row(line) and not _AFTER_RESULT.match(line):
        cells = [_unescaped(cell) for cell in lines.take().split("\t")]
        # Blanks at the end of a line are lost on the way, and with them the empty values there.
        if not len(names) - (0 if names[0] == "id" else 30) <= len(cells) <= len(names):
            raise _damaged("a row has lost its tabs or its end", line)
        rows.append(_record(names, cells + [""] * (len(names) - len(cells))))
    _check_end(lines, is_row)
    if not rows and line:
        raise _damaged("a header has no row under it", header)
    return rows


def _batch_pairs(lines: _Lines) -> list[Record]:
    found: dict[str, str] = {}
    has_tabs = "\t" in lines.text[lines.position : lines.position + 500]
    while (line := lines.peek()) and (pair := _PAIR.fullmatch(line)) and pair[1] not in found:
        begins = found and BEGINNING.match(lines.text, lines.position)
        words = pair[2] or ""
        if "\t" in words:
            break  # Another statement's result.
        is_prose = words and line[pair.end(1)] != "\t" and (has_tabs or ("_" not in pair[1] and " " in words))
        if is_prose or (begins and (not begins["bare"] or pair[1].islower() != next(iter(found)).islower())):
            break
        found[pair[1]] = _unescaped(pair[2] or "")
        lines.take()
    _check_end(lines, re.compile(r"[A-Za-z]\w*_\w++\t[^\t]*+").fullmatch)
    return [dict(zip(PAIR, pair, strict=True)) for pair in found.items()]


def _unescaped(cell: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED[escape[1]], cell)


def _check_end(lines: _Lines, is_row: Callable[[str], object]) -> None:
    """Refuse a result whose rows go on after a line that is no row."""
    ahead = _Lines(lines.text, lines.position)
    for _ in range(60):
        if (
            not (line := ahead.peek())
            or BEGINNING.match(ahead.text, ahead.position)
            or _AFTER_RESULT.match(line)
        ):
            return
        if "\t" in line and is_row(line):
            raise _damaged("a result is broken in two", line)
        ahead.take()
