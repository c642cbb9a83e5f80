"""Reading one source on one server, with the first of its queries that the server accepts."""

import math
from collections.abc import Awaitable, Callable

from mysqltop.error_numbers import DENIED, GLOBAL_PRIVILEGE_DENIED, NO_SUCH_TABLE, UNSUPPORTED
from mysqltop.errors import ServerError
from mysqltop.readings import Failure, Frame, Reading, Result
from mysqltop.sampling import clock
from mysqltop.sampling.plan import Decision, History, decide
from mysqltop.sources.source import Argument, Query, Source
from mysqltop.text import sql_string

RETRY_REFUSED = 10.0
RETRY_UNSUPPORTED = 600.0
SLOW = 0.25
REST_PER_SLOW_SECOND = 5
LONGEST_REST = 30.0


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


class SourceReader:
    """Reads one source, and remembers when it did and which queries were refused."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.phase = 0.0
        """One period is shorter by this share, so that servers do not all come due together."""
        self.reset()

    def reset(self) -> None:
        """Forget what was learnt: this may be another server now."""
        self._history = History()
        self._last_took = 0.0
        self._refused: dict[int, tuple[float, Failure]] = {}

    def hurry(self) -> None:
        """Make it due, and give refused alternatives another try."""
        self._history.asked_at = -math.inf
        self._refused = {
            index: refusal for index, refusal in self._refused.items() if refusal[1].code not in DENIED
        }

    def decide(self, frame: Frame, now: float, interval: float) -> Decision:
        """Decide what to do about the source, and remember a trigger that came too early."""
        decision = decide(self.source, self._history, frame, now, interval)
        if decision is Decision.DEFER:
            self._history.triggered = True
        return decision

    async def read(self, run: Callable[[str], Awaitable[Result]], frame: Frame) -> Reading | None:
        """Return the answer or the failure; None if an earlier refusal stands and nothing was sent."""
        failures = []
        tried = self._history.triggered = False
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
            self._history.answers += 1
            return self._reading(began, frame, result, query.name)
        self._history.asked_at = clock.now()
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
        self._history.asked_at = began - (self.phase * self.source.every if self._history.answers == 2 else 0)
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
            self._history.resting_until = clock.now() + min(cost * REST_PER_SLOW_SECOND, LONGEST_REST)
