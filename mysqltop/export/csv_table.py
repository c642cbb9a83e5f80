"""One section of the document as CSV, with a row for each item of each server."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from mysqltop.export.document import Document, part_builders
from mysqltop.model.topic import Topic
from mysqltop.text import printable

# Sections that are a list inside another one.
_NESTED = {
    "channels": ("replication", "channels"),
    "members": ("cluster", "members"),
    "memory_events": ("memory", "events"),
    "disks": ("host", "disks"),
    "read_views": ("innodb", "read_views"),
}
_BY_NAME = ("status", "variables", "innodb_metrics")
# Spelt out because it is absent from most sessions, and the columns must not depend on the rows.
_TRANSACTION = ("seconds", "state", "rows_locked", "rows_modified")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")

DEFAULT_SECTION = "sessions"


def sections(plugin_topics: Sequence[Topic[Any]] = ()) -> list[str]:
    return ["findings", *part_builders(plugin_topics), *_NESTED]


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    # Spreadsheets skip leading blanks before they decide that a cell is a formula.
    return (
        "'" + text if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
    )


def _items(server: Document, section: str) -> Iterator[Document]:
    outer, inner = _NESTED.get(section, (section, None))
    value = server[outer]
    if section == "findings":  # A row has no room for a chain, so each server lists all of its own.
        value = [*value, *(cause["finding"] for cause in server["affected_by"])]
    if inner and value:
        value = value[inner]
    if not value:
        return
    if section in _BY_NAME:
        yield from ({"name": name, "value": item} for name, item in value.items())
    elif section == "sessions":
        for session in value:
            transaction = session["transaction"] or {}
            own = {name: item for name, item in session.items() if name != "transaction"}
            yield own | {f"transaction_{name}": transaction.get(name) for name in _TRANSACTION}
    else:
        items = value if isinstance(value, list) else [value]
        yield from (item if isinstance(item, dict) else {"value": item} for item in items)


class CsvTable:
    """Writes the header once, however many snapshots follow."""

    def __init__(self, section: str | None) -> None:
        self._section = section or DEFAULT_SECTION
        self._columns: list[str] = []

    def __call__(self, document: Document) -> str:
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        for server in document["servers"]:
            for item in _items(server, self._section):
                if not self._columns:
                    self._columns = list(item)
                    own = [f"{self._section}_{c}" if c in ("server", "time") else c for c in self._columns]
                    writer.writerow(["server", "time", *own])
                values = (server["name"], server["time"], *map(item.get, self._columns))
                writer.writerow(map(cell, values))
        return out.getvalue()
