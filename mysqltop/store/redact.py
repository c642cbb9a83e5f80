"""Taking every literal out of a tick, by what each source declares about its columns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from mysqltop.parsing.sql_text import normalize
from mysqltop.readings import Failure, Frame, Reading, Row, Tick, Value
from mysqltop.sources.source import Source

_STATEMENT_VARIABLES = frozenset({"init_connect", "init_slave", "init_replica"})
# Refusals of a login, a privilege or a table quote only names, and the remedy needs those.
_QUOTE_ONLY_NAMES = frozenset({1044, 1045, 1054, 1109, 1142, 1143, 1146, 1227})
_FROM_FIRST_QUOTE = re.compile(r"""(?<![A-Za-z])['"].*""", re.DOTALL)


def redact_tick(tick: Tick, sources: Mapping[str, Source]) -> Tick:
    return _with_readings(tick, (redact_reading(each, sources.get(each.source)) for each in tick.readings))


def redact_frames(frames: Sequence[Frame], sources: Mapping[str, Source]) -> list[Frame]:
    """The frames without literals. Frames that shared a reading share its redacted form."""
    done: dict[int, Reading] = {}

    def redact(reading: Reading) -> Reading:
        if id(reading) not in done:
            done[id(reading)] = redact_reading(reading, sources.get(reading.source))
        return done[id(reading)]

    return [
        Frame(
            _with_readings(frame.tick, map(redact, frame.tick.readings)),
            {name: redact(reading) for name, reading in frame.latest.items()},
            {name: redact(reading) for name, reading in frame.previous.items()},
            {name: _redact_failure(failure) for name, failure in frame.failures.items()},
        )
        for frame in frames
    ]


def _with_readings(tick: Tick, readings: Iterable[Reading]) -> Tick:
    return replace(tick, readings=tuple(readings), error=tick.error and redact_message(tick.error))


def redact_message(message: str) -> str:
    """The message up to its first quote: a server does not escape what it quotes, so the rest is unsafe."""
    return _FROM_FIRST_QUOTE.sub("?", message)


def redact_reading(reading: Reading, source: Source | None) -> Reading:
    """The reading without literals. Undeclared columns become NULL, as do all of an unknown source's."""
    if reading.failure:
        return replace(reading, failure=_redact_failure(reading.failure), rows=())
    if not reading.rows:
        return reading
    source = source or Source(reading.source, ())
    if source.name == "variables":
        return replace(reading, rows=[_redact_variable(row) for row in reading.rows])
    if all(_is_safe(column, source) for column in reading.columns):
        return reading
    columns = zip(reading.columns, zip(*reading.rows, strict=True), strict=True)
    cells = [_redact_column(column, values, source) for column, values in columns]
    return replace(reading, rows=list(zip(*cells, strict=True)))


def _redact_failure(failure: Failure) -> Failure:
    if failure.code in _QUOTE_ONLY_NAMES:
        return failure
    return replace(failure, message=redact_message(failure.message))


def _redact_variable(row: Row) -> Row:
    return (row[0], normalize(str(row[1]))) if row[0] in _STATEMENT_VARIABLES and row[1] else row


def _is_safe(column: str, source: Source) -> bool:
    return column in source.safe_columns and column not in source.statement_columns | source.redactors.keys()


def _redact_column(column: str, values: Sequence[Value], source: Source) -> Sequence[Value]:
    if _is_safe(column, source):
        return values
    redactor: Callable[[str], str] | None = source.redactors.get(column)
    if redactor is None and column in source.statement_columns:
        redactor = normalize
    if redactor is None:
        return [None] * len(values)
    redacted = {value: redactor(str(value)) for value in set(values) if value is not None}
    return [None if value is None else redacted[value] for value in values]
