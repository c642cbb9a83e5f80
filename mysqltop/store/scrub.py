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


def remove_passwords(reading: Reading, source: Source, clean: Reading | None = None) -> Reading:
    """The reading without passwords. It is the same object if it had none, and so is each clean row.

    `clean` is an earlier result for this source, whose texts need no second look.
    """
    if reading.failure:
        message = sql_text.remove_passwords(reading.failure.message)
        if message == reading.failure.message:
            return reading
        return replace(reading, failure=replace(reading.failure, message=message))
    rows, known = reading.rows, clean.rows if clean and clean.columns == reading.columns else ()
    if source.name == "variables":
        rows = _without_secret_variables(rows, known)
    secret, unsafe = _columns_to_clean(reading.columns, frozenset(source.safe_columns))
    for index in secret:
        rows = _blanked(rows, index)
    for index in unsafe:
        rows = _without_passwords(rows, index, known)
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


def _without_passwords(rows: Sequence[Row], index: int, known: Sequence[Row]) -> Sequence[Row]:
    pick = itemgetter(index)
    if not (new := set(map(pick, rows)).difference(map(pick, known))):
        return rows
    texts = [cell for cell in new if type(cell) is str]
    if not sql_text.may_hold_password("\n".join(texts)):
        return rows
    cleaned = {text: clean for text in texts if (clean := sql_text.remove_passwords(text)) != text}
    if not cleaned:
        return rows
    return [
        (*row[:index], cleaned[cell], *row[index + 1 :])
        if isinstance(cell := row[index], str) and cell in cleaned
        else row
        for row in rows
    ]


def _without_secret_variables(rows: Sequence[Row], known: Sequence[Row]) -> Sequence[Row]:
    new = (row for row in set(rows).difference(known) if row[1] not in _HARMLESS_VALUES)
    cleaned = {row: clean for row in new if (clean := _variable(row)) != row}
    return [cleaned.get(row, row) for row in rows] if cleaned else rows


def _variable(row: Row) -> Row:
    name, value = str(row[0]), row[1]
    if name.lower().endswith(_SECRET_ENDINGS):
        return (name, sql_text.SECRET)
    if isinstance(value, str) and len(value) > 8 and (clean := sql_text.remove_passwords(value)) != value:
        return (name, clean)
    return row
