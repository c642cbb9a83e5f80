"""One source on one server: when it is due, and which of its alternatives the server accepts."""

import math
from collections.abc import Awaitable, Callable

from mysqltop.errors import ServerError
from mysqltop.readings import Failure, Frame, Reading, Result
from mysqltop.sampling import clock
from mysqltop.sources.source import Argument, Query, Source
from mysqltop.text import sql_string

GLOBAL_PRIVILEGE_DENIED = 1227
DENIED = frozenset({GLOBAL_PRIVILEGE_DENIED, 1044, 1142, 1143})
NO_SUCH_TABLE = frozenset({1049, 1146})
UNSUPPORTED = NO_SUCH_TABLE | frozenset({1046, 1054, 1064, 1109, 1193, 1235, 1286, 1305})

RETRY_REFUSED = 10.0
RETRY_UNSUPPORTED = 600.0
SLOW = 0.25
REST_PER_SLOW_SECOND = 5
LONGEST_REST = 30.0
RARE = 30.0
EARLY_SECOND_READING = 10.0
"""A source with at most this cadence is read in both of the first two ticks, so its rates show at once."""


class LinkLost(Exception):
    """The connection went, which says nothing about the source."""


def _literal(value: Argument) -> str:
    if isinstance(value, str):
        return sql_string(value)
    if isinstance(value, int):
        return str(int(value))
    return ", ".join(map(_literal, value)) or "NULL"


def render(query: Query, frame: Frame) -> str:
    if query.arguments is None:
        return query.sql
    return query.sql.format_map({name: _literal(value) for name, value in query.arguments(frame).items()})


def _grant(query: Query, code: int | None, frame: Frame) -> str | None:
    identity = next(iter(frame.records("identity")), None)
    if code not in DENIED or not query.grants or identity is None:
        return None
    is_global = code == GLOBAL_PRIVILEGE_DENIED
    grant = next((g for g in query.grants if g.endswith(" *.*") == is_global), query.grants[0])
    user, _, host = identity["account"].rpartition("@")
    return f"GRANT {grant} TO {sql_string(user)}@{sql_string(host)}"


class Question:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.phase = 0.0
        """One period is shorter by this share, so that a fleet's servers do not all come due together."""
        self._always_applies = any(query.applies is None for query in source.queries)
        self.reset()

    def reset(self) -> None:
        """Forget what was learnt: this may be another server now."""
        self._asked = -math.inf
        self._prompted = False
        self._answers = 0
        self._last_took = 0.0
        self._resting_until = -math.inf
        self._refused: dict[int, tuple[float, Failure]] = {}

    def hurry(self) -> None:
        """Make it due, and give refused alternatives another try."""
        self._asked = -math.inf
        self._refused = {
            index: refusal for index, refusal in self._refused.items() if refusal[1].code not in DENIED
        }

    def waits_behind(self, other: "Question | None") -> bool:
        """Whether asking this while `other` is unanswered could hang on the same thing."""
        if other is None:
            return False
        return other is self or bool(
            self.source.blocks_on and other.source.blocks_on == self.source.blocks_on
        )

    def dormant(self, now: float, interval: float) -> bool:
        """Between a rare source's readings, not even its conditions are worth looking at."""
        source = self.source
        return source.every >= RARE and not source.trigger and now - self._asked < source.every - interval

    def wanted(self, frame: Frame) -> bool:
        source = self.source
        if source.when and not source.when(frame):
            return False
        return self._always_applies or any(query.applies and query.applies(frame) for query in source.queries)

    def due(self, frame: Frame, now: float, interval: float) -> bool:
        source = self.source
        if now < self._resting_until:
            return False
        # Half a tick of slack, or jitter would add a whole tick to every period.
        if now - self._asked >= source.every - interval / 2 or not source.every:
            return True
        if self._answers == 1 and (source.min_interval or source.every) <= EARLY_SECOND_READING:
            return True
        self._prompted = self._prompted or bool(source.trigger and source.trigger(frame))
        return self._prompted and now - self._asked >= source.min_interval

    async def ask(self, run: Callable[[str], Awaitable[Result]], frame: Frame) -> Reading | None:
        """The answer or the failure; None if it is the same refusal as before, without asking again."""
        failures = []
        tried = self._prompted = False
        for index, query in enumerate(self.source.queries):
            if query.applies and not query.applies(frame):
                continue
            began = clock.now()
            if (refusal := self._refused.get(index)) and began < refusal[0]:
                failures.append(refusal[1])
                continue
            tried = True
            try:
                result = await run(render(query, frame))
            except ServerError as error:
                failures.append(self._note_failure(index, error, began, frame))
                continue
            self._answers += 1
            return self._reading(began, frame, result, query.name)
        self._asked = clock.now()
        if not failures or (not tried and self.source.name in frame.failures):
            return None
        # An alternative for another version is the least telling of the failures.
        return self.failed(min(failures, key=lambda failure: failure.code in UNSUPPORTED))

    def failed(self, failure: Failure) -> Reading:
        source = self.source
        return Reading(source.name, clock.wall(), clock.now(), version=source.version, failure=failure)

    def _note_failure(self, index: int, error: ServerError, began: float, frame: Frame) -> Failure:
        failure = Failure(str(error), error.code, _grant(self.source.queries[index], error.code, frame))
        # With no alternative, a missing table is one that the user has yet to create.
        if error.code in DENIED or (error.code in NO_SUCH_TABLE and len(self.source.queries) == 1):
            self._refused[index] = (began + RETRY_REFUSED, failure)
        elif error.code in UNSUPPORTED:
            self._refused[index] = (began + RETRY_UNSUPPORTED, failure)
        else:
            self._rest_if_slow(clock.now() - began, frame)
        return failure

    def _reading(self, began: float, frame: Frame, result: Result, query: str) -> Reading:
        now = clock.now()
        self._asked = began - (self.phase * self.source.every if self._answers == 2 else 0)
        self._rest_if_slow(now - began, frame)
        source = self.source
        took = round(now - began, 3)
        return Reading(
            source.name, clock.wall(), now, result.columns, result.rows, took, query, source.version
        )

    def _rest_if_slow(self, took: float, frame: Frame) -> None:
        # The status read shows what the link and this machine add to any statement.
        status = frame.latest.get("status")
        if status is None or self.source.name == "status":
            return
        took -= status.took
        # One slow answer may be a pause of the whole server; two in a row are the source's own cost.
        cost, self._last_took = min(took, self._last_took), took
        if cost > SLOW:
            self._resting_until = clock.now() + min(cost * REST_PER_SLOW_SECOND, LONGEST_REST)
