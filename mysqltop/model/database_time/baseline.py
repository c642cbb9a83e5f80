"""What is usual on a server: learnt by watching it, or else taken from its lifetime counters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from mysqltop.model.database_time.period import Period, StatementWork, Work, total_of
from mysqltop.model.database_time.read import read_period
from mysqltop.model.rows import select_from
from mysqltop.model.section import Section
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.readings import Reading, Row
from mysqltop.sources.memo import once_per_reading

STEADY = 0.75
"""The presence from which traffic is missed when it stops."""
NEW_FOR = 900
"""Seconds for which the lifetime counters call a statement new, if others are much older."""


class Usual(NamedTuple):
    """The usual values of a statement, an account or the whole server."""

    calls_per_second: float = 0.0
    """Calls a second, over the last minute or so of the baseline."""
    load: float = 0.0
    """The number of active sessions, over the same time."""
    latency: float = 0.0
    """Seconds a call, over the last ten minutes or so."""
    lock_time: float = 0.0
    """Seconds a call."""
    rows_examined: float = 0.0
    """The number of rows a call."""
    no_index_share: float = 0.0
    """A fraction of the calls."""
    error_share: float = 0.0
    """A fraction of the calls."""
    calls: float = 0.0
    """How many calls the values for a call rest on."""
    presence: float = 0.0
    """The share of the time in which it ran at half its usual rate or more."""

    @property
    def is_steady(self) -> bool:
        """Whether it has run nearly all the time."""
        return self.presence >= STEADY


COLUMNS = ("kind", "name", *Usual._fields)
Entries = Mapping[str, Mapping[str, Usual]]
"""By kind (statement, sampled, client, account, wait, in_transaction, level, total), then by name."""


class Baseline(Section, frozen=True, kw_only=True):
    """What the present is compared with."""

    kind: Literal["watched", "lifetime"] = "lifetime"
    """Whether it was learnt by watching, or is the mean since the server started."""
    seconds: float = 0.0
    """How many seconds it rests on."""
    until: float = 0.0
    """When it last learnt, in Unix time. It does not learn during a slowdown."""
    total: Usual = Usual()
    """Of all statements together."""
    entries: Entries = {}

    def usual(self, kind: str, name: str) -> Usual | None:
        """The values of a "statement" by its key, an "account", a sampled "client" or a "wait"."""
        return self.entries.get(kind, {}).get(name)

    def load(self, kind: str, name: str) -> float:
        """Its usual active sessions; 0 if it has not been seen."""
        usual = self.usual(kind, name)
        return usual.load if usual else 0.0

    def level(self, name: str) -> float | None:
        """The usual value of one of `Period.levels`."""
        usual = self.usual("level", name)
        return usual.load if usual else None


def usual_from(work: Work, seconds: float) -> Usual:
    per_call = (work.call_seconds, work.lock_seconds, work.rows_examined, work.no_index, work.errors)
    seconds = max(seconds, 1e-3)
    return Usual._make(
        (work.calls / seconds, work.seconds / seconds, *map(work.per_call, per_call), work.calls, 0.0)
    )


def as_rows(baseline: Baseline) -> Iterator[Row]:
    yield ("about", baseline.kind, round(baseline.until, 1), round(baseline.seconds, 1), *[0.0] * 7)
    for kind, entries in sorted(baseline.entries.items()):
        for name, usual in sorted(entries.items()):
            # Three digits tell all that matters, and most stay the same from one reading to the next.
            yield (kind, name, *(round(float(f"{figure:.3g}"), 6) for figure in usual))


@once_per_reading
def _recorded(reading: Reading) -> Baseline:
    entries: defaultdict[str, dict[str, Usual]] = defaultdict(dict)
    for kind, name, *figures in select_from(reading, *COLUMNS):
        entries[kind][name] = Usual(*figures)
    [(about, (until, seconds, *_))] = entries.pop("about").items()
    return Baseline(
        kind="watched" if about == "watched" else "lifetime",
        seconds=seconds,
        until=until,
        total=entries["total"].get("", Usual()),
        entries=dict(entries),
    )


def is_new(statement: StatementWork, oldest: float) -> bool:
    """Whether the server first saw it lately, and long after the `oldest` statement's age in seconds."""
    age = statement.known_for
    return age is not None and age < min(NEW_FOR, oldest / 2, oldest - 15)


def lifetime_baseline(period: Period, uptime: float, wall: float) -> Baseline:
    """Return the means since the server started, of the statements that run now and are not new."""
    oldest = max((each.known_for or 0 for each in period.statements.values()), default=0)
    old = [each for each in period.statements.values() if each.lifetime and not is_new(each, oldest)]
    statements = {each.key: usual_from(each.lifetime or Work(), each.known_for or uptime) for each in old}
    total = usual_from(total_of(each.lifetime or Work() for each in old), uptime)._replace(
        calls_per_second=sum(usual.calls_per_second for usual in statements.values()),
        load=sum(usual.load for usual in statements.values()),
    )
    entries = {"statement": statements, "total": {"": total}}
    return Baseline(seconds=uptime, until=wall, total=total, entries=entries)


def _exported(baseline: Baseline) -> dict[str, object]:
    total = baseline.total
    return {
        "kind": baseline.kind,
        "seconds": baseline.seconds,
        "active_sessions": total.load if total.calls else None,
        "calls_per_second": total.calls_per_second if total.calls else None,
        "latency": total.latency if total.calls else None,
    }


@topic("baseline", export={"baseline": _exported}, doctor=False)
def read_baseline(snapshot: BaseSnapshot) -> Baseline:
    """Return the baseline in force: the recorded one, or else that of the lifetime counters."""
    frame = snapshot.frame
    if reading := frame.latest.get("baseline"):
        return _recorded(reading)
    period = read_period(snapshot)
    if period.missing:
        return Baseline(missing=period.missing)
    since_end = snapshot.clock - period.end
    return lifetime_baseline(period, (frame.status("Uptime") or 0) - since_end, snapshot.wall - since_end)
