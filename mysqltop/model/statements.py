"""Statement digests, by what they cost now."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from mysqltop.capabilities import FOR_DIGESTS, FOR_THREADS
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select_from
from mysqltop.model.section import NEEDS_TWO_READINGS, Section, source_unavailable
from mysqltop.model.server import read_server
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.readings import Frame, Reading
from mysqltop.sources.statements import MAX_DIGESTS, SOURCES

COUNTERS = (
    *("calls", "microseconds", "rows_examined", "rows_sent", "rows_affected"),
    *("temp_tables", "disk_temp_tables", "full_joins", "no_index", "errors", "lock_microseconds"),
)
_NEVER_RUN = (0,) * len(COUNTERS)
_Counters = dict[tuple[Any, ...], tuple[int, ...]]
_Growth = tuple[tuple[Any, ...], tuple[int, ...], tuple[int, ...], tuple[Any, ...], float | None]
_OVERFLOW = "(statements for which the server's digest table has no room)"
# Our sessions have no default database. Other monitors' statements are left out too.
_MONITORING = re.compile(
    r"(?:SHOW|SET|DO|XA RECOVER)\b|SELECT (?:@@|`?CURRENT_USER|`?CONNECTION_ID)"
    r"|.*(?:(?:performance|information)_schema|`mysql` \.|IS_USED_LOCK)",
    re.IGNORECASE,
)


class Digest(Struct, frozen=True, gc=False, kw_only=True):
    """One statement digest, over the executions that ended between two readings."""

    digest: str
    db: str | None
    text: str
    """The normalized statement, without literals."""
    sample: str | None = None
    calls: int
    calls_per_second: float
    """Executions a second."""
    load: float
    """Average active sessions: seconds of execution a second."""
    share: float
    """Its fraction of the time of all statements."""
    latency: float
    """Mean seconds of one execution."""
    p95: float | None = None
    p99: float | None = None
    """The server keeps percentiles only since it started."""
    rows_examined: float = 0.0
    """Mean number of rows examined by one execution."""
    rows_sent: float = 0.0
    """Mean number of rows sent by one execution."""
    rows_affected: float = 0.0
    """Mean number of rows changed by one execution."""
    temp_tables_per_second: float = 0.0
    disk_temp_tables_per_second: float = 0.0
    full_joins_per_second: float = 0.0
    no_index_share: float = 0.0
    """The fraction of calls that used no index."""
    errors_per_second: float = 0.0
    known_for: float | None = None
    """Seconds since the server first saw it."""
    usual_latency: float | None = None
    """The mean over all earlier calls."""
    disk_temp_tables: int = 0
    """Since the server first saw it."""


class Statements(Section, frozen=True, kw_only=True):
    """The statements that ended between the last two readings, by digest."""

    digests: Sequence[Digest] = ()
    """Costliest first, without our own."""
    seconds: float = 0.0
    """The time between the two readings."""
    load: float = 0.0
    """Average active sessions: seconds of execution a second, over all digests."""


@topic(
    "statements",
    sources=SOURCES,
    export={"statements": "digests"},
)
def read_statements(snapshot: BaseSnapshot) -> Statements:
    frame = snapshot.frame
    now, before = frame.latest.get("digests"), frame.previous.get("digests")
    off = instrumentation_unavailable(frame, *FOR_DIGESTS)
    # With only some instruments disabled, the other statements are still counted.
    if off and (now is None or instrumentation_unavailable(frame, *FOR_THREADS, "statements_digest")):
        return Statements(missing=off)
    if now is None:
        return Statements(missing=source_unavailable(frame, "digests"))
    if before is None or now.clock <= before.clock:
        return Statements(missing=NEEDS_TWO_READINGS)

    seconds = now.clock - before.clock
    ran = [each for each in digest_growth(snapshot) if each[0][0] or not is_monitoring(each[3][0] or "")]
    total = sum(max(counters[1] - then[1], 0) for _, counters, then, _, _ in ran)
    digests = sorted((_digest(*found, seconds, total) for found in ran), key=lambda digest: -digest.load)
    missing = source_unavailable(frame, "digests") or off
    return Statements(
        unavailable={"digests": missing} if missing else {},
        age=frame.age("digests") or 0.0,
        digests=digests,
        seconds=seconds,
        load=total / 1e6 / seconds,
    )


def is_monitoring(text: str) -> bool:
    """Whether a statement without a default schema is one that a monitor sends."""
    return _MONITORING.match(text) is not None


def digest_growth(snapshot: BaseSnapshot) -> Iterator[_Growth]:
    """Yield the key, new and old counters, texts and age of each digest that has just run."""
    frame = snapshot.frame
    now, before = frame.latest["digests"], frame.previous["digests"]
    seconds = now.clock - before.clock
    server_time = now.wall + (read_server(snapshot).clock_offset or 0)
    earlier = _Earlier(frame, before)
    names = ("text", "sample", "first_seen", "p95_microseconds", "p99_microseconds")
    details = {row[:2]: row[2:] for row in select_from(now, "db", "digest", *names)}
    for key, counters in _counters(now).items():
        detail = details[key]
        known_for = None if detail[2] is None else max(server_time - float(detail[2]), 0.0)
        then = earlier.of(key, is_new=known_for is not None and known_for <= seconds + 1)
        # Fewer calls than before: the table was emptied.
        then = _NEVER_RUN if then and counters[0] < then[0] else then
        if then and counters[0] > then[0]:
            yield key, counters, then, detail, known_for


def _counters(reading: Reading | None) -> _Counters:
    """A server can list a digest twice (MySQL bug 79533), and then both rows count."""
    found: _Counters = {}
    for row in select_from(reading, "db", "digest", *COUNTERS):
        key, counters = row[:2], row[2:]
        if key in found:
            counters = tuple(
                (one or 0) + (other or 0) for one, other in zip(found[key], counters, strict=True)
            )
        found[key] = counters
    return found


class _Earlier:
    """Each digest's counters at the previous reading, which lists only those that had run lately."""

    def __init__(self, frame: Frame, before: Reading) -> None:
        self._recent = _counters(before)
        self._complete = len(before.rows) < MAX_DIGESTS
        both = (frame.latest.get("digest_totals"), frame.previous.get("digest_totals"))
        self._totals_reading = next(
            (totals for totals in both if totals and totals.clock <= before.clock), None
        )
        self._totals: _Counters | None = None

    def of(self, key: tuple[Any, ...], is_new: bool) -> tuple[int, ...] | None:
        if key in self._recent:
            return self._recent[key]
        if is_new:
            return _NEVER_RUN
        if self._totals is None:
            self._totals = _counters(self._totals_reading) if self._complete else {}
        return self._totals.get(key)


def _digest(
    key: tuple[Any, ...],
    counters: tuple[int, ...],
    then: tuple[int, ...],
    detail: tuple[Any, ...],
    known_for: float | None,
    seconds: float,
    total: int,
) -> Digest:
    growth = (max(new - old, 0) for new, old in zip(counters[:-1], then[:-1], strict=True))
    calls, microseconds, examined, sent, affected, temp, disk_temp, full_joins, no_index, errors = growth
    text, sample, _, p95, p99 = detail
    return Digest(
        digest=key[1] or "",
        db=key[0],
        text=text or _OVERFLOW,
        sample=sample if key[1] else None,
        calls=calls,
        calls_per_second=calls / seconds,
        load=microseconds / 1e6 / seconds,
        share=microseconds / total if total else 0.0,
        latency=microseconds / 1e6 / calls,
        p95=None if p95 is None else p95 / 1e6,
        p99=None if p99 is None else p99 / 1e6,
        rows_examined=examined / calls,
        rows_sent=sent / calls,
        rows_affected=affected / calls,
        temp_tables_per_second=temp / seconds,
        disk_temp_tables_per_second=disk_temp / seconds,
        full_joins_per_second=full_joins / seconds,
        no_index_share=min(no_index / calls, 1.0),
        errors_per_second=errors / seconds,
        known_for=known_for,
        usual_latency=then[1] / 1e6 / then[0] if then[0] else None,
        disk_temp_tables=counters[6],
    )
