"""Sample the active sessions at each tick, and sum up what was seen at the end of each period."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from mysqltop.model.database_time.period import IDLE_IN_TRANSACTION
from mysqltop.model.rows import by_first_column, select
from mysqltop.model.sessions.activity import activity_of, role_of
from mysqltop.model.sessions.types import without_port
from mysqltop.model.statements import is_monitoring
from mysqltop.parsing.digest_text import comment_tags
from mysqltop.parsing.sql_text import normalize
from mysqltop.readings import Frame, Row, columns, number
from mysqltop.sources.session_signals import asked_at

COLUMNS = (
    *("text", "db", "user", "host", "program", "wait", "tags", "prepared", "session"),
    *("milliseconds", "unfinished_milliseconds", "running", "oldest"),
)
MAX_SAMPLED = 40
"""Of a tick's active sessions. Each stands for its share of the others."""
MAX_ROWS = 300
LONG_STATEMENT = 2
"""Seconds. The server counts a statement's time only when it ends, so a longer one is counted as it runs."""
_LONGEST_WEIGHT = 10.0
"""Seconds for which one sample stands after a gap."""

_Doing = tuple[Any, ...]
"""The first eight of COLUMNS."""


class _Active(NamedTuple):
    id: int
    user: str
    host: str | None
    db: str | None
    command: str
    state: str | None
    since: int | None
    text: str | None


class _Totals(Struct):
    session: int | None
    seconds: float = 0.0
    unfinished: float = 0.0
    running: int = 0
    oldest: int = 0


class _Unfinished(NamedTuple):
    text: str | None
    since: int
    doing: _Doing
    counted: float


def _named(row: Sequence[Any]) -> _Active:
    return _Active._make(row[:8])


@lru_cache(maxsize=2048)
def _text_and_tags(text: str | None) -> tuple[str, str]:
    return (normalize(text), comment_tags(text)) if text else ("", "")


def _sessions(frame: Frame) -> tuple[Sequence[Any], int]:
    """Return the sessions' rows, with the columns of _Active and the thread's name, and the server's time."""
    reading = frame.latest["sessions"]
    names = ("id", "user", "host", "db", "command", "state")
    if "since" in reading.columns:
        rows = select(frame, "sessions", *names, "since", "info", "thread_id", "name")
        return rows, asked_at(frame) or int(reading.wall)
    now = int(reading.wall)
    listed = select(frame, "sessions", *names, "time", "info")
    return [(*row[:6], now - int(number(row[6]) or 0), row[7], None, None) for row in listed], now


class SessionSampler:
    def __init__(self) -> None:
        self._totals: dict[_Doing, _Totals] = {}
        self._unfinished: dict[int, _Unfinished] = {}
        self._active: list[Any] = []
        """Their rows."""
        self._waiting: set[int] = set()
        self._now = 0
        self._clock: float | None = None
        self._ticks = 0

    @property
    def active(self) -> int:
        return len(self._active)

    def sample(self, frame: Frame) -> None:
        """Count what the sessions do, for the time since they were last read."""
        if frame.age("sessions") != 0:
            return
        clock, own = frame.tick.clock, frame.tick.own_sessions
        longest = max(_LONGEST_WEIGHT, 2 * frame.tick.interval)
        weight = 0.0 if self._clock is None else min(clock - self._clock, longest)
        self._clock, self._ticks = clock, self._ticks + 1
        rows, self._now = _sessions(frame)
        transactions = dict(columns(frame, "transactions", "session", "requested_lock"))
        self._waiting = {session for session, lock in transactions.items() if lock}
        self._active = [
            row
            for row in rows
            if row[4] != "Sleep"
            and row[0] not in own
            and (row[7] or row[4] == "Execute")
            and role_of(row[9], row[1], row[4]) == "client"
            and (row[3] or not is_monitoring(row[7] or ""))
        ]
        # One that has been idle for longer is forgotten, not slow.
        between = [
            row
            for row in (rows if transactions else ())
            if row[4] == "Sleep" and row[0] in transactions and self._now - (row[6] or 0) <= LONG_STATEMENT
        ]
        for sessions in (self._active, between):
            step = len(sessions) // MAX_SAMPLED + 1
            chosen = sessions[self._ticks % step :: step]
            for session in map(_named, chosen):
                totals = self._totals_of(self._doing(session, frame), session.id)
                totals.seconds += weight * len(sessions) / len(chosen)

    def end_period(self, frame: Frame, seconds: float) -> list[Row]:
        """Return the rows of the `active_sessions` reading, and begin anew."""
        before, self._unfinished = self._unfinished, {}
        for session in map(_named, self._active if "sessions" in frame.latest else ()):
            if session.since is None or (age := self._now - session.since) < LONG_STATEMENT:
                continue
            known = before.get(session.id)
            if known and known.text == session.text and abs(known.since - session.since) <= 1:
                doing, counted = before.pop(session.id)[2:]
            else:
                doing, counted = self._doing(session, frame), 0.0
            # Its age is in whole seconds, and SET TIMESTAMP can make it anything.
            grown = seconds if counted else min(age, seconds)
            self._unfinished[session.id] = _Unfinished(
                session.text, session.since, doing, counted + (grown if seconds else age)
            )
            totals = self._totals_of(doing, session.id)
            totals.unfinished += grown
            totals.running += 1
            totals.oldest = max(totals.oldest, age)
        for id, ended in before.items():
            self._totals_of(ended.doing, id).unfinished -= ended.counted
        totals_by_doing, self._totals = self._totals, {}
        return list(_rows(totals_by_doing))

    def _totals_of(self, doing: _Doing, session: int) -> _Totals:
        totals = self._totals.get(doing) or self._totals.setdefault(doing, _Totals(session))
        if totals.session != session:
            totals.session = None
        return totals

    def _doing(self, session: _Active, frame: Frame) -> _Doing:
        wait: str = "row lock" if session.id in self._waiting else activity_of(session.command, session.state)
        text = session.text
        if session.command == "Sleep":
            wait, text = IDLE_IN_TRANSACTION, None
        elif text is None:
            text = by_first_column(frame, "prepared_text").get(session.id)
        normal, tags = _text_and_tags(text)
        if wait == "running" and normal[:6].upper() == "COMMIT":
            wait = "commit"
        programs = by_first_column(frame, "programs")
        client = (session.user, without_port(session.host or ""), programs.get(session.id))
        return (normal, session.db, *client, wait, tags, int(session.command == "Execute"))


def _rows(totals: Mapping[_Doing, _Totals]) -> Iterator[Row]:
    largest = sorted(totals.items(), key=lambda pair: -pair[1].seconds - abs(pair[1].unfinished))[:MAX_ROWS]
    # In a steady order, so that a recording stores little more than the numbers.
    for doing, each in sorted(largest, key=lambda pair: str(pair[0])):
        milliseconds = (round(each.seconds * 1000), round(each.unfinished * 1000))
        yield (*doing, each.session, *milliseconds, each.running, each.oldest)
