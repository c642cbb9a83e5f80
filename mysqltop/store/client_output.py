"""Reading what the mysql and mysqladmin clients print."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mysqltop.readings import Row

_ROW = re.compile(r"^\*{20,} (\d{1,9})\. row \*{20,}\n", re.MULTILINE)
_FIELD = re.compile(r" *+(\w++):(?: |$)")
_STAMP = re.compile(r"^TS (\d{9,10}\.\d++) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$", re.MULTILINE)
_BOXED_PAIR = re.compile(r"^\| (\w++) *+\| ([^|\n]*+)\|$", re.MULTILINE)

Record = dict[str, str | None]


class Stamp(NamedTuple):
    unix: float
    local: str


def stamps(text: str) -> list[Stamp]:
    """pt-stalk's "TS" lines."""
    return [Stamp(round(float(unix), 3), local) for unix, local in _STAMP.findall(text)]


def stamped_parts(text: str) -> list[tuple[float, str]]:
    """What follows each "TS" line, with its time."""
    parts = _STAMP.split(text)
    return [(round(float(unix), 3), part) for unix, part in zip(parts[1::3], parts[3::3], strict=True)]


def vertical_results(text: str) -> Iterator[list[Record]]:
    """Each result that was printed by \\G, with lower-case column names. An empty one prints nothing."""
    parts = _ROW.split(text)
    result: list[Record] = []
    for number, body in zip(parts[1::2], parts[2::2], strict=True):
        if number == "1" and result:
            yield result
            result = []
        result.append(_record(body))
    if result:
        yield result


def _record(body: str) -> Record:
    """Names are aligned on their colons, which tells them from the further lines of a value."""
    fields: dict[str, list[str]] = {}
    colon, lines = body.find(":"), list[str]()
    for line in body.rstrip("\n").split("\n"):
        field = _FIELD.match(line)
        if field and field.end(1) == colon and field[1].lower() not in fields:
            lines = fields[field[1].lower()] = [line[field.end() :]]
        elif line.endswith("\\G") or _STAMP.match(line):
            break
        else:
            lines.append(line)
    values = {name: "\n".join(lines).rstrip("\n") for name, lines in fields.items()}
    return {name: None if value == "NULL" else value for name, value in values.items()}


def boxed_pairs(text: str) -> Iterator[list[Row]]:
    """Each table that `mysqladmin extended-status` printed."""
    for table in text.split("| Variable_name ")[1:]:
        yield [(name, value.rstrip()) for name, value in _BOXED_PAIR.findall(table)]


def tabbed_pairs(text: str) -> list[Row]:
    """The first result of SHOW VARIABLES in batch mode."""
    table = text.partition("Variable_name\tValue")[2].partition("\n\n")[0]
    pairs = (line.partition("\t") for line in table.split("\n") if line)
    return [(name, value.replace("\\n", "\n").replace("\\\\", "\\")) for name, _, value in pairs]
