"""The rows and columns of a workload, which the first screen and the workload view share."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.breakdown.slices import Filters, Row, Slice
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.database_time import read_baseline, read_period
from mysqltop.model.database_time.baseline import Baseline
from mysqltop.model.database_time.period import Work
from mysqltop.tui.drawing.rates import amount
from mysqltop.tui.drawing.table import Column, Link, numeric, or_blank
from mysqltop.tui.page import View

ESTIMATE = "~"
ONLY_LOGGED = "From a slow log: only statements above long_query_time are counted."
WASTEFUL = 1000
"""Rows examined for each one that is sent or changed."""
_SELECT_LIST = re.compile(r"^SELECT (?:(?!SELECT ).){4,}? FROM ", re.IGNORECASE)


class Focus(NamedTuple):
    """What the workload view has been narrowed to, and what it is compared with."""

    path: tuple[tuple[Slice, str, str], ...] = ()
    """The slice, key and name of each row that was drilled into."""
    compared: bool = False
    against: float | None = None
    """The clock at which the other period ends, if that is not where this one begins."""

    @property
    def where(self) -> Filters:
        return {by: key for by, key, _ in self.path}

    def link_from(self, by: Slice, row: Row) -> Link:
        """Return where Enter leads: from a statement to its own page, and from any other row into it."""
        if by == "statement":
            return Link("digest", row.key)
        narrower = self._replace(
            path=(*(each for each in self.path if each[0] != by), (by, row.key, row.name))
        )
        order: tuple[Slice, ...] = ("statement", "user", "host", "program", "wait")
        return Link(
            "workload", narrower, mode=next((each for each in order if each not in narrower.where), by)
        )


def shortened(statement: str, width: int) -> str:
    """Leave out the select list of a statement that does not fit: its tables and conditions say more."""
    return statement if len(statement) <= width else _SELECT_LIST.sub("SELECT … FROM ", statement[:2000])


def estimated(text: str, is_estimate: bool) -> str:
    return ESTIMATE + text if is_estimate else text


def known_baseline(view: View) -> Baseline | None:
    baseline = read_baseline(view.now)
    is_known = not baseline.missing and baseline.total.calls and not read_period(view.now).logged
    return baseline if is_known else None


def usual_word(baseline: Baseline) -> str:
    """Return the label for a baseline's values.

    The lifetime means may hold the trouble itself, so they are not called usual.
    """
    return "usually" if baseline.kind == "watched" else "since start"


def is_wasteful(row: Row) -> bool:
    work = row.work if row.statement else None
    return work is not None and work.rows_examined >= WASTEFUL * max(
        work.rows_sent, work.rows_affected, work.calls, 1
    )


def counted(
    title: str, value: Callable[[Work], float | None], show: Callable[[float], str], needs: int = 0
) -> Column[Row]:
    """Make a column of the server's counters, which is blank for a row that comes from sampling."""
    return numeric(title, lambda row: value(row.work) if row.work else None, or_blank(show), needs)


def per_call(title: str, field: str, show: Callable[[float], str], needs: int = 0) -> Column[Row]:
    return counted(title, lambda work: getattr(work, field) / work.calls if work.calls else None, show, needs)


def errors_column(workload: Workload, needs: int) -> Column[Row]:
    def rate(work: Work) -> float | None:
        return work.errors / (workload.seconds or 1) if workload.counts_errors else None

    return counted("Errors/s", rate, amount, needs)


def share_column(needs: int = 0) -> Column[Row]:
    return numeric(
        "Share",
        lambda row: (row.share, row.estimated and row.share > 0),
        lambda pair: estimated(units.percent(pair[0]), pair[1]),
        needs,
    )


def call_columns(workload: Workload, needs: int = 0) -> list[Column[Row]]:
    examined = per_call("Examined", "rows_examined", units.count)
    return [
        counted("Calls/s", lambda work: work.calls / (workload.seconds or 1), amount),
        per_call("Latency", "call_seconds", units.latency),
        Column(
            examined.title,
            examined.value,
            examined.show,
            right=True,
            needs=needs,
            role=lambda row: "warning" if is_wasteful(row) else "",
        ),
    ]
