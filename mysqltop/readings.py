"""Raw answers from a server: all that is recorded, and all that the model is built from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from mysqltop import error_numbers

Value = str | int | float | None
Row = tuple[Value, ...]
State = Literal["up", "stalled", "down"]
Refusal = Literal["limit", "login", "expired", "offline"]


class Result(NamedTuple):
    """A statement's answer."""

    columns: tuple[str, ...]
    rows: Sequence[Row]


class Failure(Struct, frozen=True):
    message: str
    code: int | None = None
    grant: str | None = None
    """The GRANT statement that fixes it, when a privilege is what is missing."""


UNANSWERED = Failure("the server has not answered this read")


@lru_cache(maxsize=32)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


class _Pairs(Mapping[str, Value]):
    """Readings with the same names share one index: a dict for each would be most of a window's memory."""

    __slots__ = ("_positions", "_rows")

    def __init__(self, rows: Sequence[Any]) -> None:
        self._rows = rows
        self._positions = _positions(tuple(map(itemgetter(0), rows)))

    def get(self, name: str, default: Any = None) -> Any:
        position = self._positions.get(name)
        return default if position is None else self._rows[position][1]

    def number(self, name: str) -> int | float | None:
        """`number(self.get(name))` in one call, since every tick makes hundreds."""
        if (position := self._positions.get(name)) is None:
            return None
        value = self._rows[position][1]
        return int(value) if type(value) is str and value.isdecimal() and len(value) <= 20 else number(value)

    def __getitem__(self, name: str) -> Any:
        return self._rows[self._positions[name]][1]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Reading(Struct, frozen=True, dict=True):
    """One source's answer, or its failure to give one."""

    source: str
    wall: float
    clock: float
    columns: tuple[str, ...] = ()
    """In lower case."""
    rows: Sequence[Row] = ()
    took: float = 0.0
    query: str = ""
    """The name of the alternative that answered."""
    version: int = 1
    failure: Failure | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=False)) for row in self.rows)

    @cached_property
    def pairs(self) -> _Pairs:
        """The second column by the first, as in SHOW GLOBAL STATUS."""
        return _Pairs(self.rows)


class ServerIdentity(Struct, frozen=True, array_like=True):
    """What tells one server from another. It outlasts a restart."""

    hostname: str = ""
    port: str = ""
    datadir: str = ""
    id: str = ""
    """The server_uuid or, on MariaDB, the server_id."""

    @classmethod
    def from_variables(cls, variables: Mapping[str, Value]) -> "ServerIdentity":
        id = "server_uuid" if "server_uuid" in variables else "server_id"
        return cls(*(str(variables.get(name) or "") for name in ("hostname", "port", "datadir", id)))

    def __str__(self) -> str:
        return f"{self.hostname}:{self.port}"


_REFUSALS: dict[Refusal, frozenset[int]] = {
    "limit": error_numbers.LIMIT_REACHED,
    "login": error_numbers.LOGIN_REFUSED,
    "expired": error_numbers.PASSWORD_EXPIRED,
    "offline": error_numbers.OFFLINE_MODE,
}


class Tick(Struct, frozen=True):
    """What one round of sampling learnt about one server."""

    server: str
    wall: float
    """Unix time, for display."""
    clock: float
    """Close to Unix time, but it never jumps: rates, windows and seeks use it."""
    readings: tuple[Reading, ...] = ()
    """Only those that arrived since the last tick."""
    dropped: tuple[str, ...] = ()
    """Sources that are no longer asked, because the signal that called for them has gone."""
    state: State = "up"
    error: str | None = None
    since: float | None = None
    """When a stalled or down server last answered, in wall time."""
    started: float | None = None
    """When mysqld started, in wall time. It changes only with a restart."""
    own_sessions: tuple[int, ...] = ()
    interval: float = 1.0
    imported: bool = False
    """True when it was made from saved text, such as InnoDB status or a pt-stalk collection."""
    error_code: int | None = None
    """The error number that came with `error`, the server's or the client library's."""
    identity: ServerIdentity | None = None
    """The server that was sampled. None before the first login, in saved text and in older recordings."""
    other_servers: tuple[ServerIdentity, ...] = ()
    """Those that the same address has also led to, as behind a load balancer."""
    proxied: bool = False
    """Whether a proxy chooses the server for each statement, so that readings may come from several."""

    @property
    def refusal(self) -> Refusal | None:
        """Why a server that runs turns us away: a limit, our login, an expired password or offline_mode."""
        return next((name for name, numbers in _REFUSALS.items() if self.error_code in numbers), None)

    def is_failover_from(self, before: "Tick") -> bool:
        """Tell whether another server answers than at the earlier tick, or may do so behind a proxy."""
        if before.identity is None or before.started in (None, self.started):
            return False
        return self.proxied or self.identity != before.identity


def number(value: Value) -> int | float | None:
    """The value as a finite number, or None."""
    if isinstance(value, str):
        try:
            return int(value)
        except ValueError:
            try:
                value = float(value)
            except ValueError:
                return None
    return None if isinstance(value, float) and not math.isfinite(value) else value


def counter_rate(now: float | None, before: float | None, seconds: float) -> float | None:
    """Growth a second. A counter that went back was reset or wrapped, so its rate is unknown."""
    if now is None or before is None or seconds <= 0 or now < before:
        return None
    return (now - before) / seconds


def _outdates_answers(failure: Failure, last: Failure | None) -> bool:
    """Tell whether a source's old answers must go, so that they cannot pass for live ones.

    One failure may be an accident, but a refusal or a second failure is not. A read that hangs is an
    incident of its own, whose evidence the last answers are.
    """
    if failure.code in error_numbers.DENIED or failure.code in error_numbers.UNSUPPORTED:
        return True
    return last is not None and UNANSWERED not in (failure, last)


@dataclass(frozen=True, slots=True)
class Frame:
    """The raw answers known at one sample: each source's last two, and its failure since, if any."""

    tick: Tick
    latest: Mapping[str, Reading] = field(default_factory=dict)
    previous: Mapping[str, Reading] = field(default_factory=dict)
    failures: Mapping[str, Failure] = field(default_factory=dict)

    @classmethod
    def first(cls, tick: Tick) -> "Frame":
        return cls(tick).advance(tick)

    def advance(self, tick: Tick) -> "Frame":
        """Return the frame after `tick`. Nothing is carried over a restart or a lasting failure."""
        base = self if tick.started == self.tick.started else Frame(tick)
        latest, previous, failures = dict(base.latest), dict(base.previous), dict(base.failures)
        for source in tick.dropped:
            for known in (latest, previous, failures):
                known.pop(source, None)
        for reading in tick.readings:
            source = reading.source
            if reading.failure:
                if _outdates_answers(reading.failure, failures.get(source)):
                    latest.pop(source, None)
                    previous.pop(source, None)
                failures[source] = reading.failure
                continue
            failures.pop(source, None)
            if source in latest:
                previous[source] = latest[source]
            latest[source] = reading
        return Frame(tick, latest, previous, failures)

    @property
    def unanswered(self) -> list[str]:
        """The sources whose reads hang in the server or were lost on the way. Others may be held up too."""
        return [source for source, failure in self.failures.items() if failure == UNANSWERED]

    def records(self, source: str) -> list[dict[str, Any]]:
        """The source's latest rows, keyed by lower-case column name; empty if it has not answered."""
        reading = self.latest.get(source)
        return list(reading.records()) if reading else []

    def value(self, source: str, name: str) -> Value:
        reading = self.latest.get(source)
        return reading.pairs.get(name) if reading else None

    def status(self, name: str) -> int | float | None:
        """A status variable in its own unit, spelt as the server spells it: Threads_running."""
        reading = self.latest.get("status")
        return reading.pairs.number(name) if reading else None

    def metric(self, name: str) -> int | float | None:
        """An INNODB_METRICS counter in its own unit, or None while it is disabled."""
        reading = self.latest.get("metrics")
        return reading.pairs.number(name) if reading else None

    def variable(self, *names: str) -> str | None:
        """The first of these global variables that the server has."""
        if reading := self.latest.get("variables"):
            for name in names:
                if (value := reading.pairs.get(name)) is not None:
                    return str(value)
        return None

    def setting(self, *names: str) -> int | float | None:
        """`variable` as a number, in the variable's own unit."""
        return number(self.variable(*names))

    def enabled(self, *names: str) -> bool:
        """Whether the first of these global variables that the server has is on."""
        # The last two are MariaDB 12's stricter kinds of read_only.
        return self.variable(*names) in ("ON", "1", "YES", "NO_LOCK", "NO_LOCK_NO_ADMIN")

    def rate(self, name: str, source: str = "status") -> float | None:
        """A counter's growth a second between the source's last two answers."""
        now, before = self.latest.get(source), self.previous.get(source)
        if now is None or before is None:
            return None
        seconds = now.clock - before.clock
        return counter_rate(now.pairs.number(name), before.pairs.number(name), seconds)

    def age(self, source: str) -> float | None:
        """Seconds since the source last answered: 0 if it did in this sample, None if it never has."""
        reading = self.latest.get(source)
        if reading is None:
            return None
        for fresh in self.tick.readings:
            if fresh is reading:
                return 0.0
        return max(self.tick.clock - reading.clock, 0.0)


@lru_cache(maxsize=256)
def _picker(present: tuple[str, ...], names: tuple[str, ...]) -> Callable[[Row], Any] | None:
    return itemgetter(*map(present.index, names)) if set(names) <= set(present) else None


def columns(frame: Frame, source: str, *names: str) -> Iterator[Any]:
    """These columns of each row, or nothing if the answer lacks one. A single column comes bare."""
    reading = frame.latest.get(source)
    if reading is None or (pick := _picker(reading.columns, names)) is None:
        return iter(())
    return map(pick, reading.rows)
