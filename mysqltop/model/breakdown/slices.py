"""Divide a summary's time by statement, table, user and so on. Every slice adds up to the same total."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple, get_args

from mysqltop.model.breakdown.summary import MICRO, Caller, Statement, Summary
from mysqltop.model.database_time.period import Work, total_of
from mysqltop.parsing.sql_summary import tables_of

Slice = Literal["statement", "table", "wait", "user", "host", "schema", "program", "tag"]
SLICES: tuple[Slice, ...] = get_args(Slice)
Filters = Mapping[Slice, str]
"""The key of a row of each slice that has been drilled into."""
Shares = Sequence[tuple[str, float]]
"""Rows' keys, each with its fraction of a statement's time."""

NONE = "(none)"
NOT_SAMPLED = "(not sampled)"
"""The row of statements that were too brief to be seen running."""

_CALLER_FIELDS: dict[Slice, int] = {"user": 0, "host": 1, "program": 2, "wait": 3, "tag": 4}
_ACCOUNT_TOLERANCE = 0.05


class Row(NamedTuple):
    key: str
    """What a filter takes: a statement's key, and otherwise the name."""
    name: str
    seconds: float
    share: float
    """Of all the rows."""
    work: Work | None
    """The server's counters; None where the row comes from sampling."""
    statement: Statement | None = None
    counts_errors: bool = True

    @property
    def estimated(self) -> bool:
        return self.work is None

    @property
    def calls(self) -> int | None:
        return None if self.work is None else round(self.work.calls)

    @property
    def errors(self) -> int | None:
        return round(self.work.errors) if self.work and self.counts_errors else None

    @property
    def rows_examined(self) -> int | None:
        return None if self.work is None else round(self.work.rows_examined)

    @property
    def latency(self) -> float | None:
        return self.work.latency if self.work and self.work.calls else None


@lru_cache(maxsize=8192)
def _tables(statement: Statement) -> tuple[str, ...]:
    tables = () if statement.kind == "rest" else tables_of(statement.text, statement.db)
    return tuple(dict.fromkeys(f"{db}.{name}" if db else name for db, name in tables)) or (NONE,)


@lru_cache(maxsize=8192)
def _readable(statement: Statement) -> str:
    return statement.readable


class Slicer:
    """One slice, with its filters, of a summary and of the parts that it was added up from."""

    def __init__(self, whole: Summary, by: Slice, where: Filters) -> None:
        self._whole, self._by, self._where = whole, by, where
        self._statements = whole.statements()
        self._needs_callers = any(name in _CALLER_FIELDS for name in (by, *where))
        self._rest = {key for key, each in self._statements.items() if each.kind == "rest"}
        self._of_statement = lru_cache(None)(partial(_statement_shares, self._statements, by, where))
        self._of_caller = lru_cache(None)(partial(_row_of_caller, by, where))
        self._sampled = {key: _combined(each) for key, each in self._sampled_shares(whole).items()}
        self._shares = {key: self._unsampled_shares(key) for key in whole.keys} | self._sampled

    def rows(self) -> list[Row]:
        """Return the rows, costliest first."""
        seconds: defaultdict[str, float] = defaultdict(float)
        works: defaultdict[str, list[Work]] = defaultdict(list)
        estimated: set[str] = set()
        for name, amount, work in self._amounts():
            seconds[name] += amount
            if work is None:
                estimated.add(name)
            else:
                works[name].append(work)
        total = sum(seconds.values())
        rows = []
        for name, amount in seconds.items():
            statement = self._statements.get(name) if self._by == "statement" else None
            work = None if name in estimated else total_of(works[name])
            label = _readable(statement) if statement else name
            share = amount / total if total else 0.0
            rows.append(Row(name, label, amount, share, work, statement, self._whole.counts_errors))
        return sorted(rows, key=lambda row: (-row.seconds, row.name))

    def shares_in(self, part: Summary) -> Mapping[str, Shares]:
        """Return each statement's shares by the part's own samples or, without any, by those of the whole."""
        own = self._sampled_shares(part)
        return self._shares | own if own else self._shares

    def accounts_in(self, part: Summary) -> list[tuple[str, Work]] | None:
        """Return the rows that the server's counters by account give, if they can answer."""
        if not {self._by, *self._where} <= {"user", "host"} or not (accounts := _clients(part)):
            return None
        named = ((dict(zip(("user", "host"), name.rsplit("@", 1), strict=False)), w) for name, w in accounts)
        return [
            (names.get(self._by) or NONE, work)
            for names, work in named
            if all((names.get(name) or NONE) == wanted for name, wanted in self._where.items())
        ]

    def _amounts(self) -> Iterator[tuple[str, float, Work | None]]:
        if (accounts := self.accounts_in(self._whole)) is not None:
            yield from ((name, work.seconds, work) for name, work in accounts)
            return
        if self._needs_callers and self._whole.logged_seconds >= self._whole.seconds:
            for (key, caller), logged in self._whole.logged.items():
                if (row := self._of_caller(caller)) is not None:
                    for name, share in self._of_statement(key):
                        yield row or name, logged.seconds * share, logged
            return
        for key, work in self._whole.works().items():
            is_sampled = key in self._sampled or self._needs_callers
            is_exact = not is_sampled and not (key in self._rest and self._whole.sampled_seconds)
            for name, share in self._shares[key] if work.seconds or (work.calls and is_exact) else ():
                yield name, work.seconds * share, work if is_exact else None

    def _unsampled_shares(self, key: str) -> Shares:
        caller = self._of_caller(None) if self._needs_callers else ""
        return () if caller is None else [(caller or name, share) for name, share in self._of_statement(key)]

    def _sampled_shares(self, summary: Summary) -> dict[str, Shares]:
        keys, samples, everyone = summary.keys, summary.samples, summary.callers
        if summary.logged and self._needs_callers:
            places = {key: place for place, key in enumerate(keys)}
            logged = (
                (places[key], places[key], place, work.seconds * 1000)
                for place, ((key, _), work) in enumerate(summary.logged.items(), len(everyone))
            )
            samples, everyone = [*samples, *logged], [*everyone, *(caller for _, caller in summary.logged)]
        if not self._needs_callers:
            rest = {keys.index(key) for key in self._rest if key in keys}
            samples = [each for each in samples if each[0] in rest] if rest else ()
        if not samples:
            return {}
        callers = list(map(self._of_caller, everyone))
        totals = [0.0] * len(keys)
        for counted, _, _, milliseconds in samples:
            totals[counted] += milliseconds
        shares: list[list[tuple[str, float]]] = [[] for _ in keys]
        of_statements = list(map(self._of_statement, keys))
        for counted, seen, place, milliseconds in samples:
            if milliseconds and (caller := callers[place]) is not None:
                for name, share in of_statements[seen]:
                    shares[counted].append((caller or name, share * milliseconds / totals[counted]))
        return {key: each for key, each, total in zip(keys, shares, totals, strict=True) if total}


def _combined(shares: Shares) -> Shares:
    sums: defaultdict[str, float] = defaultdict(float)
    for name, share in shares:
        sums[name] += share
    return list(sums.items())


def _row_of_caller(by: Slice, where: Filters, caller: Caller | None) -> str | None:
    """Return its row; "" if the slice is not by caller, and None if it is filtered out."""

    def name(field: int) -> str:
        return (caller[field] or NONE) if caller else NOT_SAMPLED

    for each, wanted in where.items():
        if each in _CALLER_FIELDS and name(_CALLER_FIELDS[each]) != wanted:
            return None
    return name(_CALLER_FIELDS[by]) if by in _CALLER_FIELDS else ""


def _statement_shares(statements: Mapping[str, Statement], by: Slice, where: Filters, key: str) -> Shares:
    """Divide a statement among the rows of a slice. Its tables share its time equally."""
    statement = statements.get(key)
    names: dict[Slice, str] = {"statement": key, "schema": (statement.db if statement else None) or NONE}
    if any(names.get(name, wanted) != wanted for name, wanted in where.items()):
        return ()
    tables = _tables(statement) if statement and (by == "table" or "table" in where) else (NONE,)
    return [
        (table if by == "table" else names.get(by, ""), 1 / len(tables))
        for table in tables
        if where.get("table", table) == table
    ]


def _clients(summary: Summary) -> list[tuple[str, Work]]:
    """Return the accounts without our own statements, unless they disagree with the statements' total.

    They do while a long statement runs, which an account's counters take in only when it ends.
    """
    if not summary.accounts or not (seconds := sum(summary.amounts[0]) / MICRO):
        return []
    accounts = dict(summary.accounts)
    if own := accounts.pop(summary.own_account or "", None):
        total = summary.total
        left = Work._make(map(min, own, total.minus(total_of(accounts.values()))))
        if left.calls >= 1 and left.seconds > seconds * 0.01:
            accounts[summary.own_account or ""] = left
    counted = sum(work.seconds for work in accounts.values())
    if abs(counted - seconds) > seconds * _ACCOUNT_TOLERANCE:
        return []
    return [
        (name, work._replace(seconds=work.seconds * seconds / counted))
        for name, work in accounts.items()
        if work.seconds or work.calls
    ]
