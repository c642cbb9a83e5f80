"""What is kept of a stretch of a server's work. Summaries add up, and are stored beside the raw readings."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import nlargest
from operator import itemgetter, mul
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.database_time.period import Period, Work, total_of
from mysqltop.parsing.digest_text import readable

MICRO = 1e6
MAX_STATEMENTS = 2000
MAX_SAMPLES = 1000
MAX_ACCOUNTS = 1000
LEADERS = 6
MINOR = "minor"
"""The key of the statements that a summary has no room for."""

UNITS = tuple(MICRO if name.endswith("seconds") else 1 for name in Work._fields)
_NO_WORK = (0,) * len(UNITS)


class Statement(NamedTuple):
    db: str | None
    text: str
    """As the server gave it: a digest's text, a prepared statement's, or a sampled one without literals."""
    kind: str = "digest"
    """As in StatementWork, or `sampled` for one that the server does not count by itself."""
    digest: str | None = None

    @property
    def readable(self) -> str:
        return self.text if self.kind == "rest" else readable(self.text) or "(statement not seen)"


class Caller(NamedTuple):
    """Who sent a statement, and what it was doing."""

    user: str
    host: str
    program: str | None
    wait: str
    tags: str


class Step(NamedTuple):
    """The outline of one part, so that a chart can be finer than the summary that it is drawn from."""

    end: float
    seconds: float
    microseconds: float
    leaders: Mapping[str, float]
    """The microseconds of its costliest statements, by key."""


class Summary(Struct, frozen=True, kw_only=True):
    """Held in columns, which are small and quick to unpack."""

    start: float = 0.0
    end: float = 0.0
    wall: float = 0.0
    """Unix time at `end`."""
    seconds: float = 0.0
    """How much of the stretch was watched."""
    sampled_seconds: float = 0.0
    """The part of that in which the server counted no statements."""
    cpus: float | None = None
    keys: Sequence[str] = ()
    amounts: Sequence[Sequence[float]] = ((),) * len(UNITS)
    """For each field of Work, a value for each key. Times are in microseconds."""
    callers: Sequence[Caller] = ()
    samples: Sequence[tuple[int, int, int, float]] = ()
    """The positions of the key that counts it, of the key that was seen and of the caller; milliseconds."""
    accounts: Mapping[str, Work] | None = None
    """The server's own counters by user@host, if they were read throughout."""
    own_account: str | None = None
    histograms: Mapping[str, Mapping[int, int]] = {}
    """Calls by latency bucket, by key; all statements' are under the empty key."""
    steps: Sequence[Step] = ()
    logged_seconds: float = 0.0
    """The part of `seconds` that is known only from a slow log."""
    logged: Mapping[tuple[str, Caller], Work] = {}
    """What a slow log holds, by statement and caller. It is exact, and is in `amounts` too."""
    counts_errors: bool = True
    """False if it has a slow log that does not say which calls failed."""
    statements: Callable[[], Mapping[str, Statement]] = dict
    """Gives the statements by key. Their texts are most of a stored summary, and are seldom needed."""

    @property
    def total(self) -> Work:
        return work_from(map(sum, self.amounts))

    def works(self) -> dict[str, Work]:
        return dict(zip(self.keys, map(work_from, zip(*self.amounts, strict=True)), strict=True))

    def work(self, key: str) -> Work:
        return work_from(map(itemgetter(self.keys.index(key)), self.amounts)) if key in self.keys else Work()


_Samples = Mapping[tuple[str, str, Caller], float]


def work_from(amounts: Iterable[float]) -> Work:
    return Work._make(amount / unit for amount, unit in zip(amounts, UNITS, strict=True))


def _add_to(works: dict[tuple[str, Caller], Work], name: tuple[str, Caller], work: Work) -> None:
    works[name] = works[name].plus(work) if name in works else work


def _filled(
    summary: Summary, rows: dict[str, Sequence[float]], samples: _Samples, texts: Mapping[str, Statement]
) -> Summary:
    for counted, seen, _ in samples:
        rows.setdefault(counted, _NO_WORK)
        rows.setdefault(seen, _NO_WORK)
    keys = sorted(rows)
    places = {key: place for place, key in enumerate(keys)}
    callers = {caller: place for place, caller in enumerate(dict.fromkeys(each[2] for each in samples))}
    statements = {key: texts[key] for key in keys}
    return replace(
        summary,
        keys=keys,
        amounts=[array("d", each) for each in zip(*map(rows.__getitem__, keys), strict=True)]
        or summary.amounts,
        callers=list(callers),
        samples=sorted((places[a], places[b], callers[who], ms) for (a, b, who), ms in samples.items()),
        statements=lambda: statements,
    )


def summarize(period: Period, wall: float | None = None) -> Summary:
    """Return the summary of one period, which ended at the Unix time `wall`."""
    rows: dict[str, Sequence[float]] = {}
    texts = {}
    for key, each in period.statements.items():
        rows[key] = tuple(map(mul, each.work, UNITS))
        texts[key] = Statement(each.db, each.text, each.kind, each.digest)
    samples: defaultdict[tuple[str, str, Caller], float] = defaultdict(float)
    logged: dict[tuple[str, Caller], Work] = {}
    for sample in period.samples:
        caller = Caller(sample.user or "", sample.host, sample.program, sample.wait, sample.tags)
        if sample.work:
            _add_to(logged, (sample.key, caller), sample.work)
            continue
        counted = sample.counted_in or sample.key
        known = texts.setdefault(counted, Statement(sample.db, sample.text, "sampled"))
        seen = sample.key if known.kind == "rest" else counted
        texts.setdefault(seen, Statement(sample.db, sample.text, "sampled"))
        samples[counted, seen, caller] += sample.seconds * 1000
    summary = Summary(
        start=period.end - period.seconds,
        end=period.end,
        wall=period.end if wall is None else wall,
        seconds=period.seconds,
        sampled_seconds=period.seconds if period.estimated else 0.0,
        cpus=period.levels.get("cpus"),
        accounts=period.accounts or (None if period.total.seconds else {}),
        logged_seconds=period.seconds if period.logged else 0.0,
        logged=logged,
        counts_errors=bool(period.levels.get("counts_errors", True)),
    )
    return as_one_step(_filled(summary, rows, samples, texts))


def as_one_step(summary: Summary) -> Summary:
    """Return the summary with its own outline in place of those of its parts."""
    leaders = dict(nlargest(LEADERS, zip(summary.keys, summary.amounts[0], strict=True), key=itemgetter(1)))
    return replace(summary, steps=[Step(summary.end, summary.seconds, sum(summary.amounts[0]), leaders)])


def _texts_of(parts: Sequence[Summary]) -> dict[str, Statement]:
    texts: dict[str, Statement] = {}
    settled: set[str] = set()
    for part in reversed(parts):
        # The text of a statement that the server counts is better than that of one that was only seen.
        counted = {key for key, calls in zip(part.keys, part.amounts[1], strict=True) if calls} - settled
        if counted or not texts.keys() >= set(part.keys):
            known = part.statements()
            texts = {**known, **texts, **{key: known[key] for key in counted}}
            settled |= counted
    return texts


def _accounts_of(parts: Sequence[Summary]) -> dict[str, Work] | None:
    """Add up the work by account, or return None if over 2% of the time has no accounts.

    The first period of a run has none, so a little may be missing.
    """
    missing = sum(sum(part.amounts[0]) for part in parts if part.accounts is None)
    if missing > 0.02 * sum(sum(part.amounts[0]) for part in parts):
        return None
    works: defaultdict[str, list[Work]] = defaultdict(list)
    for part in parts:
        for account, work in (part.accounts or {}).items():
            works[account].append(work)
    return {name: total_of(each) for name, each in works.items()} if len(works) <= MAX_ACCOUNTS else None


def _keep_largest(
    rows: dict[str, Sequence[float]], samples: _Samples, texts: dict[str, Statement]
) -> _Samples:
    if len(rows) > MAX_STATEMENTS:
        minor = sorted(rows, key=lambda key: rows[key][0])[:-MAX_STATEMENTS]
        together = [rows.pop(key) for key in {*minor, MINOR} if key in rows]
        rows[MINOR] = tuple(map(sum, zip(*together, strict=True)))
        texts[MINOR] = Statement(None, f"(statements beyond the costliest {MAX_STATEMENTS:,})", "rest")
    kept = (pair for pair in samples.items() if pair[0][0] in rows)
    return dict(nlargest(MAX_SAMPLES, kept, key=itemgetter(1)))


def add_up(parts: Sequence[Summary], *, bounded: bool = False) -> Summary:
    """Add up summaries, given oldest first. A `bounded` sum keeps only its largest statements and samples."""
    if not (parts := [part for part in parts if part.seconds]):
        return Summary()
    found: defaultdict[str, list[Sequence[float]]] = defaultdict(list)
    samples: defaultdict[tuple[str, str, Caller], float] = defaultdict(float)
    histograms: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for part in parts:
        keys, callers = part.keys, part.callers
        for key, row in zip(keys, zip(*part.amounts, strict=True), strict=True):
            found[key].append(row)
        for counted, seen, caller, milliseconds in part.samples:
            samples[keys[counted], keys[seen], callers[caller]] += milliseconds
        for key, buckets in part.histograms.items():
            histograms[key].update(buckets)
    rows: dict[str, Sequence[float]] = {
        key: tuple(map(sum, zip(*each, strict=True))) for key, each in found.items()
    }
    texts, last = _texts_of(parts), parts[-1]
    kept = _keep_largest(rows, samples, texts) if bounded else samples
    logged: dict[tuple[str, Caller], Work] = {}
    for part in parts:
        for name, work in part.logged.items():
            _add_to(logged, name if name[0] in rows else (MINOR, name[1]), work)
    summary = Summary(
        start=parts[0].start,
        end=last.end,
        wall=last.wall,
        seconds=sum(part.seconds for part in parts),
        sampled_seconds=sum(part.sampled_seconds for part in parts),
        cpus=next((part.cpus for part in reversed(parts) if part.cpus), None),
        accounts=_accounts_of(parts),
        own_account=last.own_account,
        histograms=dict(histograms),
        steps=[step for part in parts for step in part.steps],
        logged_seconds=sum(part.logged_seconds for part in parts),
        logged=logged,
        counts_errors=all(part.counts_errors for part in parts),
    )
    return _filled(summary, rows, kept, texts)
