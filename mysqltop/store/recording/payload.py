"""One server's frames as a series of payloads, each holding what changed since the one before."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import add, attrgetter, sub
from typing import NamedTuple

import msgspec
from msgspec import Struct

from mysqltop.readings import Failure, Frame, Reading, Row, ServerIdentity, State, Tick
from mysqltop.store.recording.cells import CellReader, CellWriter, Streams
from mysqltop.store.recording.numbers import unpack_numbers
from mysqltop.store.recording.tables import Delta, diff, patch
from mysqltop.timeline import Vitals

Offset = int | tuple[float]
"""Milliseconds from a time that is already known, or [seconds] where those would not be exact."""


class Shape(Struct, frozen=True, array_like=True):
    columns: tuple[str, ...]
    query: str
    version: int


class Table(NamedTuple):
    shape: Shape
    rows: Sequence[Row]


class Condition(Struct, frozen=True, array_like=True):
    """The part of a tick that seldom changes."""

    state: State
    error: str | None
    since: float | None
    started: float | None
    own_sessions: tuple[int, ...]
    interval: float
    imported: bool | None = None
    """None in a file that is older than this mark."""
    error_code: int | None = None
    identity: ServerIdentity | None = None
    other_servers: tuple[ServerIdentity, ...] = ()
    proxied: bool = False


class Head(Struct, array_like=True):
    source: str
    news: Shape | None = None
    failure: Failure | None = None


class Payload(Struct, array_like=True):
    """What tends to repeat comes first and the values last, so that each compresses among its like."""

    condition: Condition | None
    dropped: tuple[str, ...]
    vital_names: tuple[str, ...] | None
    carried: int
    """How many of the readings are from earlier ticks."""
    heads: list[Head]
    deltas: list[Delta]
    times: list[Offset]
    vitals: list[int] | int
    """Version 1 gives their count, and begins the numbers with them."""
    numbers: list[int] | bytes
    shapes: Sequence[bytes] = ()
    digits: bytes = b""


class _Chart(Struct, array_like=True):
    """A payload, read for its vitals alone."""

    condition: msgspec.Raw
    dropped: msgspec.Raw
    vital_names: tuple[str, ...] | None
    carried: int
    heads: msgspec.Raw
    deltas: msgspec.Raw
    times: msgspec.Raw
    vitals: list[int] | int
    numbers: list[int] | bytes


class Base(Struct, array_like=True):
    tables: list[tuple[str, Shape, Delta]]
    numbers: list[int] | bytes
    shapes: Sequence[bytes] = ()
    digits: bytes = b""


Known = dict[tuple[str, float], Reading]
"""Readings by source and clock. As when live, a reading must be one object in all the frames that hold it."""

_PAYLOAD = msgspec.msgpack.Decoder(Payload)
_CHART = msgspec.msgpack.Decoder(_Chart)
_BASE = msgspec.msgpack.Decoder(Base)
_condition_of = attrgetter(*Condition.__struct_fields__)
_LATEST_TIME = 2e11  # Within what datetime can show.


def _pack(content: object) -> bytes:
    try:
        return msgspec.msgpack.encode(content)
    except (OverflowError, UnicodeEncodeError):
        # MessagePack has no room for an integer beyond 64 bits or for a lone surrogate.
        return json.dumps(msgspec.to_builtins(content)).encode()


def _is_json(data: bytes) -> bool:
    return data.startswith(b"[")


def _shape(reading: Reading) -> Shape:
    return Shape(reading.columns, reading.query, reading.version)


def base_tables(frame: Frame) -> dict[str, Table]:
    """Every source's latest table in full: what key frames are differences from."""
    return {source: Table(_shape(reading), reading.rows) for source, reading in frame.latest.items()}


def pack_base(tables: Mapping[str, Table]) -> bytes:
    cells = CellWriter()
    deltas = [
        (source, shape, diff(source, (), rows, len(shape.columns), cells))
        for source, (shape, rows) in tables.items()
    ]
    return _pack(Base(deltas, *cells.take()))


def unpack_base(data: bytes) -> dict[str, Table]:
    base = msgspec.convert(json.loads(data), Base) if _is_json(data) else _BASE.decode(data)
    cells = CellReader()
    cells.begin(Streams(base.numbers, base.shapes, base.digits))
    return {
        source: Table(shape, patch(source, (), delta, len(shape.columns), cells))
        for source, shape, delta in base.tables
    }


def carried_readings(frame: Frame) -> list[Reading]:
    """The readings that, replayed before the frame's own tick, give the frame."""
    tick = frame.tick
    fresh = {id(reading) for reading in tick.readings}
    answers = (each for source, last in frame.latest.items() for each in (frame.previous.get(source), last))
    failed_now = {reading.source for reading in tick.readings if reading.failure}
    return [
        *(reading for reading in answers if reading is not None and id(reading) not in fresh),
        *(
            Reading(source, tick.wall, tick.clock, failure=failure)
            for source, failure in frame.failures.items()
            if source not in failed_now
        ),
    ]


def offset(time: float, known: float) -> Offset:
    milliseconds = round(time * 1000)
    return milliseconds - round(known * 1000) if milliseconds / 1000 == time else (time,)


def at_offset(offset: Offset, known: float) -> float:
    time = offset[0] if isinstance(offset, tuple) else (round(known * 1000) + offset) / 1000
    if not -_LATEST_TIME / 10 < time < _LATEST_TIME:
        raise ValueError("not a time")
    return time


@lru_cache(maxsize=256)
def vital_code(value: float) -> int:
    """A value to three significant digits, as an integer that changes little when the value does."""
    size = abs(value)
    decade = max(math.floor(math.log10(size or 1e-9)) + 4, 0)
    code = decade * 900 + round(size / 10.0 ** (decade - 6))
    return -code if value < 0 else code


@lru_cache(maxsize=2048)
def vital_value(code: int) -> float:
    decade = max(abs(code) - 100, 0) // 900
    digits = abs(code) - decade * 900
    size = digits * 10.0 ** (decade - 6) if decade >= 6 else digits / 10.0 ** (6 - decade)
    return math.copysign(size, code)


class PayloadWriter:
    def __init__(self, base: Mapping[str, Table]) -> None:
        self._tables = dict(base)
        self._condition: Condition | None = None
        self._vital_names: tuple[str, ...] = ()
        self._vital_codes: list[int] = []
        self._cells = CellWriter()
        self.digit_bytes = 0
        """How many bytes at the end of the last payload are digits."""

    def pack(self, tick: Tick, vitals: Vitals, carried: Sequence[Reading] = ()) -> bytes:
        condition = Condition(*_condition_of(tick))
        readings = (*carried, *tick.readings)
        known = {name: vital_code(value) for name, value in vitals.items() if math.isfinite(value)}
        names, codes = tuple(known), list(known.values())
        renamed = names != self._vital_names
        heads, deltas = self._changes(readings)
        payload = Payload(
            condition if condition != self._condition else None,
            tick.dropped,
            names if renamed else None,
            len(carried),
            heads,
            deltas,
            _times(tick, readings),
            codes if renamed else list(map(sub, codes, self._vital_codes)),
            *self._cells.take(),
        )
        self._condition, self._vital_names, self._vital_codes = condition, names, codes
        self.digit_bytes = len(payload.digits)
        return _pack(payload)

    def _changes(self, readings: Iterable[Reading]) -> tuple[list[Head], list[Delta]]:
        heads, deltas = [], []
        for reading in readings:
            shape = _shape(reading)
            if reading.failure:
                heads.append(Head(reading.source, shape, reading.failure))
                continue
            table = self._tables.get(reading.source)
            old = table.rows if table and table.shape == shape else None
            heads.append(Head(reading.source, shape if old is None else None))
            deltas.append(diff(reading.source, old or (), reading.rows, len(shape.columns), self._cells))
            self._tables[reading.source] = Table(shape, reading.rows)
        return heads, deltas


def _times(tick: Tick, readings: Sequence[Reading]) -> list[Offset]:
    """The tick's wall time, then the readings' wall times, clocks and durations."""
    clocks = [reading.clock for reading in readings]
    skew = tick.wall - tick.clock
    return [
        offset(tick.wall, tick.clock),
        *(offset(reading.wall, reading.clock + skew) for reading in readings),
        *map(offset, clocks, [tick.clock, *clocks]),
        *(offset(reading.took, 0) for reading in readings),
    ]


class PayloadReader:
    def __init__(self, server: str, base: Mapping[str, Table], known: Known | None = None) -> None:
        self._known = known
        self._server = server
        self._tables = dict(base)
        self._condition: Condition | None = None
        self._frame: Frame | None = None
        self._cells = CellReader()

    def unpack(self, data: bytes, clock: float) -> Frame:
        payload = msgspec.convert(json.loads(data), Payload) if _is_json(data) else _PAYLOAD.decode(data)
        condition = self._condition = payload.condition or self._condition
        if condition is None:
            raise ValueError("no condition")
        wall = at_offset(payload.times[0], clock)
        readings = self._readings(payload, wall, clock)
        fresh = tuple(readings[payload.carried :])
        if condition.imported is None:
            # Only saved text has readings that took no time, and no connection of ours.
            untimed = bool(readings) and not (condition.own_sessions or any(each.took for each in readings))
            condition = msgspec.structs.replace(condition, imported=untimed)
        tick = Tick(self._server, wall, clock, fresh, payload.dropped, *msgspec.structs.astuple(condition))
        before = self._frame or Frame.first(
            Tick(self._server, wall, clock, tuple(readings[: payload.carried]), started=tick.started)
        )
        self._frame = before.advance(tick)
        return self._frame

    def _readings(self, payload: Payload, tick_wall: float, clock: float) -> list[Reading]:
        skew, count, times = tick_wall - clock, len(payload.heads), payload.times
        deltas = payload.deltas[::-1]
        skipped = payload.vitals if isinstance(payload.vitals, int) else 0
        self._cells.begin(Streams(payload.numbers, payload.shapes, payload.digits), skipped)
        readings = []
        for index, head in enumerate(payload.heads, 1):
            clock = at_offset(times[index + count], clock)
            wall, took = at_offset(times[index], clock + skew), at_offset(times[index + 2 * count], 0)
            shape, rows = Table(head.news, ()) if head.news else self._tables[head.source]
            if not head.failure:
                rows = patch(head.source, rows, deltas.pop(), len(shape.columns), self._cells)
                self._tables[head.source] = Table(shape, rows)
            reading = Reading(
                head.source, wall, clock, shape.columns, rows, took, shape.query, shape.version, head.failure
            )
            twin = reading if self._known is None else self._known.setdefault((head.source, clock), reading)
            readings.append(twin if twin is reading or twin == reading else reading)
        return readings


class VitalsReader:
    """Follows the payloads' vitals without building any table."""

    def __init__(self) -> None:
        self._names: tuple[str, ...] = ()
        self._codes: list[int] = []

    def unpack(self, data: bytes) -> Vitals:
        chart = msgspec.convert(json.loads(data), Payload) if _is_json(data) else _CHART.decode(data)
        numbers = chart.vitals
        if isinstance(numbers, int):
            # A vital's code fits in three bytes.
            numbers = unpack_numbers(bytes(chart.numbers[: 3 * numbers]))[:numbers]
        if chart.vital_names is None:
            self._codes = list(map(add, self._codes, numbers))
        else:
            self._names, self._codes = chart.vital_names, numbers
        return dict(zip(self._names, map(vital_value, self._codes), strict=True))


def rounded_vitals(vitals: Vitals) -> Vitals:
    """The vitals as they will be read back."""
    return {name: vital_value(vital_code(value)) for name, value in vitals.items() if math.isfinite(value)}
