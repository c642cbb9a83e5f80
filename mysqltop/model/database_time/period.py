"""The work that a server did in a stretch of time. Periods add up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import add
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.section import Section
from mysqltop.parsing.digest_text import readable

K = TypeVar("K", bound=Hashable)

IDLE_IN_TRANSACTION = "idle in transaction"
LOCK_WAITS = frozenset({"row lock", "metadata lock", "other lock"})
TIMER_WRAPS_AT = 2**64 / 1e12
"""Seconds. performance_schema adds up picoseconds in 64 bits, which 50 active sessions fill in four days."""


class Work(NamedTuple):
    """Amounts of work, over a period or since the server started."""

    seconds: float = 0.0
    """Seconds of database time inside the period, with that of statements which have not ended."""
    calls: float = 0.0
    """The number of calls that ended."""
    call_seconds: float = 0.0
    """The whole time of those calls."""
    lock_seconds: float = 0.0
    """The part of it spent waiting for locks. Row locks count only from MySQL 8.0.28."""
    rows_examined: float = 0.0
    """The number of rows that those calls examined."""
    rows_sent: float = 0.0
    """By those calls."""
    rows_affected: float = 0.0
    """By those calls."""
    no_index: float = 0.0
    """Calls that used no index."""
    disk_temp_tables: float = 0.0
    """Temporary tables created on disk."""
    errors: float = 0.0
    """The number of calls that failed."""

    def plus(self, other: "Work") -> "Work":
        """The sum of both."""
        return Work(*map(add, self, other))

    def minus(self, other: "Work") -> "Work":
        """The difference, in which nothing is below 0."""
        return Work(*(max(mine - theirs, 0) for mine, theirs in zip(self, other, strict=True)))

    def times(self, factor: float) -> "Work":
        """Each amount, multiplied."""
        return Work(*(amount * factor for amount in self))

    def per_call(self, amount: float) -> float:
        """One of the amounts for each call, or 0 if none ended."""
        return amount / self.calls if self.calls else 0.0

    @property
    def latency(self) -> float:
        """Mean seconds a call."""
        return self.per_call(self.call_seconds)


def total_of(works: Iterable[Work]) -> Work:
    return Work(*map(sum, zip(*works, strict=True)))


class StatementWork(Struct, frozen=True, gc=False):
    """What one statement did in a period, whoever sent it and by whichever protocol."""

    key: str
    """The same in every period."""
    db: str | None
    """The default schema."""
    text: str
    """As the server gave it: a digest's text, or a prepared statement's."""
    work: Work
    """Its amounts in the period."""
    kind: Literal["digest", "prepared", "running", "rest"] = "digest"
    """`running` has only been seen to run. `rest` stands for all the statements that the server does not
    count one by one; samples tell them apart."""
    lifetime: Work | None = None
    """Its amounts before the period, since the server first saw it."""
    known_for: float | None = None
    """Seconds since the server first saw it."""
    sample: str | None = None
    """One call, with its literals."""
    digest: str | None = None
    """performance_schema's hash."""
    running: float = 0
    """Calls that had run for some seconds at the end of the period, and had not ended."""
    oldest: float = 0
    """The age of the oldest of those, in seconds."""

    @property
    def readable(self) -> str:
        """The statement for people, without literals."""
        return self.text if self.kind == "rest" else readable(self.sample or self.text)


class Sample(Struct, frozen=True, gc=False):
    """Sessions that were seen doing the same thing. Their time is an estimate."""

    text: str
    """The statement without literals; empty if none was seen."""
    db: str | None
    """The default schema."""
    user: str
    """Who sent it."""
    host: str
    """From where, without the port."""
    program: str | None
    """The client's name for itself."""
    wait: str
    """What they were doing: "running", "row lock", "commit", "network" and so on."""
    tags: str
    """From the statement's comments, as "key=value,…"."""
    session: int | None
    """Its id, if it was only one."""
    seconds: float
    """Session time."""
    key: str = ""
    """Of the statement."""
    counted_in: str | None = None
    """The key of the StatementWork that includes this time, if that can be told."""
    work: Work | None = None
    """Its exact amounts, if it comes from a slow log and not from sampling."""

    @property
    def account(self) -> str:
        """user@host."""
        return f"{self.user}@{self.host}"

    @property
    def client(self) -> str:
        """The account, and the program if it gave its name."""
        return f"{self.account} ({self.program})" if self.program else self.account


class Period(Section, frozen=True, kw_only=True):
    """The clients' work between two readings of the statement counters, about five seconds apart."""

    end: float = 0.0
    """The clock at its end."""
    seconds: float = 0.0
    """Its length in seconds."""
    estimated: bool = False
    """Whether all time comes from sampling, as without performance_schema."""
    total: Work = Work()
    """The sum of `statements`."""
    statements: Mapping[str, StatementWork] = {}
    """By key. No time is in two of them."""
    samples: Sequence[Sample] = ()
    """What the active sessions were seen doing, about once a second."""
    in_transaction: Mapping[str, float] = {}
    """Session seconds between two statements of a transaction, by account."""
    accounts: Mapping[str, Work] = {}
    """Time, calls, rows examined and errors by user@host; empty where that is too costly to read."""
    routines: Mapping[str, Work] = {}
    """By name, as in "trigger shop.audit". Their time is also in the statements that set them off."""
    levels: Mapping[str, float] = {}
    """The known means over the period, such as `mysqld_cpu` in cores and `round_trip` in seconds."""
    logged: bool = False
    """Whether it comes from a slow log, and so holds only the calls above long_query_time."""

    @property
    def load(self) -> float:
        """Average active sessions: seconds of database time a second."""
        return self.total.seconds / self.seconds if self.seconds else 0.0

    def sampled(self, by: Callable[[Sample], K], statement: str | None = None) -> dict[K, float]:
        """Sampled seconds by any property, most first; with `statement`, only those under that key."""
        times: defaultdict[K, float] = defaultdict(float)
        for sample in self.samples:
            if statement is None or statement in (sample.key, sample.counted_in):
                times[by(sample)] += sample.seconds
        return dict(sorted(times.items(), key=lambda pair: -pair[1]))


def _sum_by_name(parts: Iterable[Mapping[str, Work]]) -> dict[str, Work]:
    sums: dict[str, Work] = {}
    for part in parts:
        for name, work in part.items():
            sums[name] = sums[name].plus(work) if name in sums else work
    return sums


def merge(periods: Sequence[Period]) -> Period:
    """Add up consecutive periods, given oldest first."""
    last = periods[-1]
    if len(periods) == 1:
        return last
    statements: dict[str, StatementWork] = {}
    in_transaction: defaultdict[str, float] = defaultdict(float)
    for period in periods:
        for key, each in period.statements.items():
            if first := statements.get(key):
                counted = first if each.kind == "running" else each
                each = replace(
                    counted,
                    work=first.work.plus(each.work),
                    lifetime=first.lifetime or each.lifetime,
                    running=each.running,
                    oldest=each.oldest,
                )
            statements[key] = each
        for account, seconds in period.in_transaction.items():
            in_transaction[account] += seconds
    levels = {}
    for name in last.levels:
        known = [period for period in periods if name in period.levels]
        levels[name] = sum(p.levels[name] * p.seconds for p in known) / sum(p.seconds for p in known)
    return replace(
        last,
        seconds=sum(period.seconds for period in periods),
        total=total_of(period.total for period in periods),
        statements=statements,
        samples=[sample for period in periods for sample in period.samples],
        in_transaction=in_transaction,
        accounts=_sum_by_name(p.accounts for p in periods) if all(p.accounts for p in periods) else {},
        routines=_sum_by_name(period.routines for period in periods),
        levels=levels,
    )
