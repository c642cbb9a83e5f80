"""Spread summaries over equal buckets of time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mysqltop.model.breakdown.slices import Shares, Slicer
from mysqltop.model.breakdown.summary import MICRO, Summary
from mysqltop.model.database_time.period import Work

OTHER_ROWS = "(others)"


class Buckets(NamedTuple):
    start: float
    width: float
    number: int

    def overlaps(self, start: float, end: float) -> Iterator[tuple[int, float]]:
        """Yield each bucket that the stretch touches, and the fraction of the stretch that is in it."""
        first, last = ((clock - self.start) / self.width for clock in (start, end))
        for bucket in range(max(int(first), 0), min(int(last) + 1, self.number)):
            if (inside := min(last, bucket + 1) - max(first, bucket)) > 1e-6:
                yield bucket, inside / (last - first)


class Chart(NamedTuple):
    start: float
    """The clock at which the first bucket begins."""
    width: float
    """Of a bucket, in seconds."""
    loads: Mapping[str, Sequence[float]]
    """Average active sessions in each bucket, by the row's key. OTHER_ROWS comes last, if there are any."""
    watched: Sequence[bool]
    """False for a bucket of which nothing is known."""


def _divided(amounts: Iterable[tuple[str, float]], shares: Mapping[str, Shares]) -> dict[str, float]:
    rows: defaultdict[str, float] = defaultdict(float)
    for key, amount in amounts:
        for name, share in shares.get(key, ()):
            rows[name] += amount * share
    return rows


def _with_others(rows: Mapping[str, float], shown: Sequence[str]) -> list[float]:
    amounts = [rows.get(name, 0.0) for name in shown]
    return [*amounts, max(sum(rows.values()) - sum(amounts), 0.0)]


def _stretches(
    part: Summary, slicer: Slicer, shown: Sequence[str], width: float
) -> Iterator[tuple[float, float, float, list[float]]]:
    """Yield the start, end, watched seconds and each shown row's microseconds, as finely as is useful."""
    shares, left = slicer.shares_in(part), dict(zip(part.keys, part.amounts[0], strict=True))
    accounts = slicer.accounts_in(part)
    steps = part.steps if len(part.steps) > 1 and part.end - part.start > 1.5 * width else ()
    if accounts is not None:
        rows = _divided(
            ((name, w.seconds * MICRO) for name, w in accounts), {n: [(n, 1)] for n, _ in accounts}
        )
        steps = [step._replace(leaders={}) for step in steps]
    else:
        for step in steps:
            for key, amount in step.leaders.items():
                left[key] = max(left.get(key, 0) - amount, 0)
        rows = _divided(left.items(), shares)
    rest, whole = _with_others(rows, shown), sum(left.values())
    if not steps:
        yield part.start, part.end, part.seconds, rest
    for step in steps:
        fraction = max(step.microseconds - sum(step.leaders.values()), 0) / whole if whole else 0
        leaders = _with_others(_divided(step.leaders.items(), shares), shown)
        amounts = [own + other * fraction for own, other in zip(leaders, rest, strict=True)]
        yield step.end - step.seconds, step.end, step.seconds, amounts


def stacked(parts: Iterable[Summary], slicer: Slicer, shown: Sequence[str], buckets: Buckets) -> Chart:
    watched = [0.0] * buckets.number
    sums = [[0.0] * (len(shown) + 1)] * buckets.number
    for part in parts:
        for start, end, seconds, amounts in _stretches(part, slicer, shown, buckets.width):
            for bucket, fraction in buckets.overlaps(start, end):
                watched[bucket] += seconds * fraction
                sums[bucket] = [
                    total + new * fraction for total, new in zip(sums[bucket], amounts, strict=True)
                ]
    loads = {
        name: [
            amount / MICRO / seconds if seconds else 0.0 for amount, seconds in zip(row, watched, strict=True)
        ]
        for name, row in zip((*shown, OTHER_ROWS), zip(*sums, strict=True), strict=True)
        if name in shown or max(row) >= 1
    }
    return Chart(buckets.start, buckets.width, loads, [seconds > 0 for seconds in watched])


def rates(parts: Iterable[Summary], key: str | None, buckets: Buckets) -> list[Work | None]:
    watched, sums = [0.0] * buckets.number, [Work()] * buckets.number
    for part in parts:
        work = part.total if key is None else part.work(key)
        for bucket, fraction in buckets.overlaps(part.start, part.end):
            watched[bucket] += part.seconds * fraction
            sums[bucket] = sums[bucket].plus(work.times(fraction))
    return [work.times(1 / seconds) if seconds else None for work, seconds in zip(sums, watched, strict=True)]
