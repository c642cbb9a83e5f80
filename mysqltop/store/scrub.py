"""Removing passwords from each reading, before anything else sees it."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

from msgspec.structs import replace

from mysqltop.parsing import sql_text
from mysqltop.readings import Reading, Row
from mysqltop.sources.source import Source

_SECRET_ENDINGS = ("_password", "_passwd", "_pwd", "sst_auth", "_secret", "_secret_key", "_token")
# Settings that end like a secret's name, such as disconnect_on_expired_password.
_HARMLESS_VALUES = frozenset({None, "", "ON", "OFF"})


def remove_passwords(reading: Reading, source: Source) -> Reading:
    """The reading without passwords. It is the same object if it had none, and so is each clean row."""
    if reading.failure:
        message = sql_text.remove_passwords(reading.failure.message)
        if message == reading.failure.message:
            return reading
        return replace(reading, failure=replace(reading.failure, message=message))
    rows = _without_secret_variables(reading.rows) if source.name == "variables" else reading.rows
    secret, unsafe = _columns_to_clean(reading.columns, frozenset(source.safe_columns))
    for index in secret:
        rows = _blanked(rows, index)
    texts = [cell for index in unsafe for cell in map(itemgetter(index), rows) if type(cell) is str]
    if texts and sql_text.may_hold_password("\n".join(texts)):
        for index in unsafe:
            rows = _without_passwords(rows, index)
    return reading if rows is reading.rows else replace(reading, rows=rows)


@lru_cache(maxsize=256)
def _columns_to_clean(columns: tuple[str, ...], safe: frozenset[str]) -> tuple[list[int], list[int]]:
    """Return the positions of the columns that are a password, and of those that may quote one."""
    unsafe = [index for index, column in enumerate(columns) if column not in safe]
    # SHOW REPLICAS has such a column on a server started with --show-replica-auth-info.
    secret = [index for index in unsafe if f"_{columns[index]}".endswith(_SECRET_ENDINGS)]
    return secret, [index for index in unsafe if index not in secret]


def _blanked(rows: Sequence[Row], index: int) -> Sequence[Row]:
    return [(*row[:index], sql_text.SECRET, *row[index + 1 :]) if row[index] else row for row in rows]


def _without_passwords(rows: Sequence[Row], index: int) -> Sequence[Row]:
    texts = {cell for cell in map(itemgetter(index), rows) if type(cell) is str}
    cleaned = {text: clean for text in texts if (clean := sql_text.remove_passwords(text)) != text}
    if not cleaned:
        return rows
    return [
        (*row[:index], cleaned[cell], *row[index + 1 :])
        if isinstance(cell := row[index], str) and cell in cleaned
        else row
        for row in rows
    ]


def _without_secret_variables(rows: Sequence[Row]) -> Sequence[Row]:
    cleaned = [row if row[1] in _HARMLESS_VALUES else _variable(row) for row in rows]
    return rows if cleaned == list(rows) else cleaned


def _variable(row: Row) -> Row:
    name, value = str(row[0]), row[1]
    if name.lower().endswith(_SECRET_ENDINGS):
        return (name, sql_text.SECRET)
    if isinstance(value, str) and len(value) > 8 and (clean := sql_text.remove_passwords(value)) != value:
        return (name, clean)
    return row
