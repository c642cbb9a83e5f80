"""Turn slow query logs into ticks, one for each period."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from operator import itemgetter
from typing import NamedTuple

from mysqltop import units
from mysqltop.errors import UnreadableError
from mysqltop.model.database_time import surges
from mysqltop.model.database_time.logged import COLUMNS, ONLY_SLOW_CALLS
from mysqltop.model.database_time.surges import LoggedPeriod, LoggedStatement
from mysqltop.parsing.slow_log import SlowLogParser
from mysqltop.readings import Reading, Row, Tick
from mysqltop.sources.slow_log import CALLS, SURGES
from mysqltop.store.call_buckets import MAX_ORIGINS, MAX_STATEMENTS, CallBuckets
from mysqltop.store.text_file import Import, TextFile, pack, unpack

MAX_SIZE = 64 * 2**30
"""Bytes of one file, unpacked."""


class _Bucket(NamedTuple):
    period: LoggedPeriod
    packed_calls: bytes


def read(files: Sequence[TextFile], job: Import) -> Iterator[Tick]:
    """Yield the ticks of one server's slow logs, which may be given in any order."""
    buckets = CallBuckets()
    parsers = [_add_file(file, buckets, job) for file in files]
    if not (numbers := buckets.covered()):
        raise UnreadableError(f"{files[0].name} is a slow log, but holds no whole entry")
    width = buckets.width
    packed = [_packed(buckets, number) for number in numbers]
    periods = [each.period for each in packed]
    quickest, rate_limit = min(p.quickest for p in periods), max(each.rate_limit for each in parsers)
    _note_limits(job, buckets, quickest, rate_limit)
    groups = surges.find_surges(periods, width)
    about = [
        ("logged", 1),
        ("quickest", quickest),
        ("counts_errors", int(all(p.counts_errors for p in parsers))),
    ]

    def tick(wall: float, seconds: float, calls: Reading) -> Tick:
        ongoing = [
            (number, *each)
            for number, group in enumerate(groups)
            if group[0].start < wall <= group[0].end
            for each in group
        ]
        ended = sum(group[0].end < wall for group in groups)
        levels: list[Row] = [("seconds", seconds), *about, ("ended_surges", ended)]
        readings = (
            calls,
            Reading(SURGES.name, wall, wall, surges.COLUMNS, ongoing),
            Reading("period", wall, wall, ("name", "value"), levels),
        )
        return Tick(job.server, wall, wall, readings, interval=width, imported=True)

    last = None
    for period, calls in packed:
        if (start := period.end - width) != last:
            yield tick(start, 0, Reading(CALLS.name, start, start, COLUMNS))
        yield tick(last := period.end, width, unpack(calls, period.end))


def _add_file(file: TextFile, buckets: CallBuckets, job: Import) -> SlowLogParser:
    parser = SlowLogParser(partial(job.unix_time, file=file.name), file.modified)
    buckets.add(parser.calls(file.blocks(MAX_SIZE)))
    if parser.unreadable:
        entries = units.plural(parser.unreadable, "entry", "entries")
        job.damage.append(f"{file.name} has {entries} with no statement or no possible Query_time")
    if parser.ends_in_an_entry:
        job.note(f"{file.name} ends in the middle of an entry")
    return parser


def _packed(buckets: CallBuckets, number: int) -> _Bucket:
    rows: list[Row] = []
    statements: dict[str, LoggedStatement] = {}
    quickest = inf
    for origin, work, first, least in sorted(buckets.take(number), key=lambda cell: -cell[1].seconds):
        inside, calls, whole, lock, *counts = work
        amounts = (max(inside, 0) * 1e6, calls, whole * 1e6, lock * 1e6, *counts)
        rows.append((*origin, *map(round, amounts)))
        quickest = min(quickest, least)
        if known := statements.get(origin.key):
            each = known._replace(work=known.work.plus(work), first=min(known.first, first))
        else:
            each = LoggedStatement(origin.db, origin.text, f"{origin.user}@{origin.host}", work, first)
        statements[origin.key] = each
    rows.sort(key=itemgetter(0, 1, 2, 3))
    period = LoggedPeriod(float((number + 1) * buckets.width), statements, quickest)
    return _Bucket(period, pack(Reading(CALLS.name, 0, 0, COLUMNS, rows)))


def _note_limits(job: Import, buckets: CallBuckets, quickest: float, rate_limit: int) -> None:
    job.note(
        f"{ONLY_SLOW_CALLS}; the quickest here took {units.latency(quickest)}. "
        f"It is read in periods of {units.duration(buckets.width)}"
    )
    if rate_limit > 1:
        job.note(f"log_slow_rate_limit let in one call in up to {rate_limit:,}; only those are counted")
    if buckets.has_too_many_statements:
        job.note(f"statements beyond the log's first {MAX_STATEMENTS:,} are counted together")
    if buckets.has_too_many_origins:
        job.note(f"beyond {MAX_ORIGINS:,} combinations of statement, account and tags, callers are not named")
