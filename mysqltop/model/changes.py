"""Changes that can explain trouble: DDL, variables, and statements, accounts and programs that are new."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from mysqltop.model.rows import select, select_from
from mysqltop.model.section import Section
from mysqltop.model.statements import is_monitoring
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.parsing.ddl import CHANGE_COUNTERS, is_change
from mysqltop.parsing.digest_text import readable
from mysqltop.readings import Frame, Reading, Row, Value, columns
from mysqltop.sources.settings import NOT_SETTINGS
from mysqltop.text import one_line


def _shown(value: Value) -> str:
    return one_line(str(value), 200) if value not in (None, "") else "(empty)"


def changed_variables(before: Frame, after: Frame) -> list[tuple[str, str, str]]:
    """(name, old, new) for each variable that both frames have, with different values."""
    earlier, later = before.latest["variables"], after.latest["variables"]
    if earlier.rows == later.rows:
        return []
    old = earlier.pairs
    new = {str(row[0]): row[1] for row in set(later.rows).difference(earlier.rows)}
    return [
        (name, _shown(old[name]), _shown(value))
        for name, value in sorted(new.items())
        if old.get(name, value) != value and name not in NOT_SETTINGS
    ]


class Change(Struct, frozen=True):
    """Something that changed on the server."""

    kind: Literal["ddl", "variable", "statement", "client"]
    """DDL or a change of privileges; a global variable; a new statement; a new account or program."""
    time: float
    """Unix time, by our clock."""
    subject: str = ""
    """The variable, the client, or how many statements are new."""
    db: str | None = None
    """The statement's default schema."""
    statement: str | None = None
    """Without literals."""
    values: str | None = None
    """As in "from 0 to 1"."""
    account: str | None = None
    """Who set the variable, where the server says."""

    def __str__(self) -> str:
        text = one_line(readable(self.statement), 300) if self.statement else ""
        if self.kind == "variable":
            by = f"(set by {self.account})" if self.account else None
            return " ".join(filter(None, (self.subject, "changed", self.values, by)))
        if self.kind == "statement":
            return (
                f"New statement: {text}"
                if self.subject == "1"
                else f"{self.subject} new statements, such as {text}"
            )
        return (
            f"New {self.subject}"
            if self.kind == "client"
            else text or f"{self.subject} ran (its text is not known)"
        )


COLUMNS = Change.__struct_fields__
MAX_CHANGES = 30
MAX_CLIENTS = 5000
_NEW_STATEMENTS_APART = 30.0


class Changes(Section, frozen=True, kw_only=True):
    """The latest changes. DDL from before we connected is included, for up to a day."""

    all: Sequence[Change] = ()
    """Oldest first."""


@topic("changes", export={}, doctor=False)
def read_changes(snapshot: BaseSnapshot) -> Changes:
    return Changes(all=[Change(*row) for row in select(snapshot.frame, "changes", *COLUMNS)])


def new_clients(frame: Frame) -> list[Change]:
    """Return the accounts and programs that were recorded as new at this very tick."""
    rows = select(frame, "changes", *COLUMNS) if frame.age("changes") == 0 else ()
    return [Change(*row) for row in rows if row[:2] == ("client", frame.tick.wall)]


def _schema_changes(frame: Frame) -> list[Any]:
    return sorted(columns(frame, "schema_changes", "time", "db", "text", "calls"), key=itemgetter(0))


def _clock_offset(frame: Frame) -> float:
    server_time = next(columns(frame, "identity", "server_time"), None)
    return float(server_time) - frame.latest["identity"].wall if server_time else 0.0


class ChangeLog:
    """Notices changes in the frames of one server."""

    def __init__(self) -> None:
        self._latest: list[Change] = []
        self._has_news = False
        # Frames forget everything at a restart, which is when most variables change.
        self._with_variables: Frame | None = None
        self._ddl: set[Row] | None = None
        self._digests: Reading | None = None
        self._statements_due = 0.0
        self._clients: dict[str, set[str]] = {}

    def observe(self, frame: Frame) -> list[Change]:
        """Return what has just changed."""
        is_first = self._ddl is None
        ddl = list(self._schema(frame))
        others = [*self._variables(frame), *self._statements(frame), *self._new_clients(frame)]
        # Digests keep their own first call, so new statements need no place here.
        for change in (*ddl, *others):
            if change.kind != "statement":
                self._keep(change)
        is_from_before = is_first and self._ddl is not None
        return others if is_from_before else [*ddl, *others]

    def resume(self, frames: Sequence[Frame]) -> None:
        """Take the variables and the DDL of these frames as known."""
        self._with_variables = next((each for each in reversed(frames) if "variables" in each.latest), None)
        if last := next((each for each in reversed(frames) if "schema_changes" in each.latest), None):
            self._ddl = set(_schema_changes(last))

    def take_rows(self, is_lost: bool) -> list[Row]:
        """Return the rows of the `changes` reading, if they have changed or the frame has lost them."""
        has_news, self._has_news = self._has_news, False
        return list(map(astuple, self._latest)) if has_news or is_lost else []

    def _keep(self, change: Change) -> None:
        """What recurs, such as a job's DDL or a cluster's new hosts, must not push out the rest."""
        latest = [*(each for each in self._latest if replace(each, time=change.time) != change), change]
        if len(latest) > MAX_CHANGES:
            [(commonest, _)] = Counter(each.kind for each in latest).most_common(1)
            latest.remove(next(each for each in latest if each.kind == commonest))
        self._latest, self._has_news = latest, True

    def _variables(self, frame: Frame) -> Iterator[Change]:
        if frame.age("variables") != 0:
            return
        before, self._with_variables = self._with_variables, frame
        changed = changed_variables(before, frame) if before else []
        setters = (
            dict(columns(frame, "origins", "name", "account"))
            if changed and frame.age("origins") == 0
            else {}
        )
        for name, old, new in changed:
            yield Change(
                "variable", frame.tick.wall, name, values=f"from {old} to {new}", account=setters.get(name)
            )

    def _schema(self, frame: Frame) -> Iterator[Change]:
        if frame.age("schema_changes") == 0:
            rows = _schema_changes(frame)
            known, self._ddl = self._ddl or set(), set(rows)
            for row in rows:
                if row not in known:
                    yield Change("ddl", round(row[0] - _clock_offset(frame), 1), db=row[1], statement=row[2])
        if frame.age("status") == 0 and not _has_room_for_digests(frame):
            for counter, name in CHANGE_COUNTERS.items():
                if frame.rate(counter):
                    running = (
                        text for text in columns(frame, "sessions", "info") if text and is_change(text)
                    )
                    yield Change("ddl", frame.tick.wall, name, statement=next(map(readable, running), None))

    def _statements(self, frame: Frame) -> Iterator[Change]:
        """Report the statements that are new.

        A deploy brings many at once, so they are told together, and not more often than twice a minute.
        """
        if frame.age("digests") != 0 or frame.tick.clock < self._statements_due:
            return
        before, self._digests = self._digests, frame.latest["digests"]
        if before is None:
            return
        # Before MySQL 8, first_seen is in whole seconds.
        since = before.wall + _clock_offset(frame) - 1
        names = ("db", "digest", "first_seen", "calls", "microseconds", "text")
        young = [row for row in select(frame, "digests", *names) if float(row[2] or 0) > since]
        known = set(select_from(before, "db", "digest")) if young else set()
        new = [
            (time or 0, db, text)
            for db, digest, _, calls, time, text in young
            if (db, digest) not in known and text and (calls > 1 or time > 1e6)
            if not is_change(text) and (db or not is_monitoring(text))
        ]
        if new:
            self._statements_due = frame.tick.clock + _NEW_STATEMENTS_APART
            _, db, text = max(new, key=itemgetter(0))
            yield Change("statement", frame.tick.wall, str(len(new)), db, text)

    def _new_clients(self, frame: Frame) -> Iterator[Change]:
        for source, kind in (("accounts", "account"), ("programs", "program")):
            if frame.age(source) != 0:
                continue
            if source == "accounts":
                names = {f"{user}@{host}" for user, host in columns(frame, source, "user", "host")}
            else:
                names = set(filter(None, columns(frame, source, "program")))
            known = self._clients.setdefault(source, names)
            if (new := sorted(names - known)) and len(known) < MAX_CLIENTS:
                known.update(new)
                more = f" and {len(new) - 3} more" if len(new) > 3 else ""
                yield Change("client", frame.tick.wall, one_line(f"{kind} {', '.join(new[:3])}{more}", 200))


def _has_room_for_digests(frame: Frame) -> bool:
    if not frame.enabled("performance_schema") or "schema_changes" in frame.failures:
        return False
    return not frame.status("Performance_schema_digest_lost")
