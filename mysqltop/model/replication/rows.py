"""The raw rows behind the replication model, in one spelling."""

from functools import cache
from typing import Any

from mysqltop.readings import Frame, Reading, Value, number

Record = dict[str, Any]


@cache
def _modern(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name.replace("master", "source")
        .replace("slave", "replica")
        .replace("connection_name", "channel_name")
        for name in columns
    )


def modern_records(reading: Reading | None) -> list[Record]:
    """Rows under the column names of MySQL 8.4."""
    if reading is None or not reading.rows:
        return []
    columns = _modern(reading.columns)
    return [dict(zip(columns, row, strict=False)) for row in reading.rows]


def by_channel(frame: Frame, source: str) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for row in frame.records(source):
        found.setdefault(row.get("channel_name") or "", []).append(row)
    return found


def whole(value: Value) -> int | None:
    figure = number(value)
    return None if figure is None else int(figure)


def text(row: Record, column: str) -> str:
    return "" if row.get(column) is None else str(row[column])


def gtid_text(value: Value) -> str | None:
    return None if value is None else "".join(str(value).split())


def seconds_since(row: Record, column: str) -> float | None:
    """The age of a timestamp, by the server's own clock. One that is not set reads 0."""
    then, now = number(row.get(column)), number(row.get("now"))
    return now - then if then and now else None
