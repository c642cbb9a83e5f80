"""Percentiles of latency, from performance_schema's histograms."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from mysqltop.model.rows import select_from
from mysqltop.readings import Frame, Reading

_FIRST_BUCKET, _GROWTH = 10e-6, 10 ** (1 / 50)


class Percentiles(NamedTuple):
    p95: float
    p99: float
    lifetime: bool
    """True if they are of all calls since the server first saw the statement, and not of the period."""


def _histograms(reading: Reading | None) -> dict[tuple[str, str], dict[int, int]]:
    found: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for db, digest, bucket, calls in select_from(reading, "db", "digest", "bucket", "calls"):
        found[db, digest][bucket] = calls
    return found


def histogram_growth(frame: Frame) -> dict[tuple[str, str], dict[int, int]]:
    """Return the calls by bucket between the last two readings, of each digest that is in both."""
    before = _histograms(frame.previous.get("digest_histograms"))
    grown = {
        key: {bucket: more for bucket, calls in now.items() if (more := calls - before[key].get(bucket, 0))}
        for key, now in _histograms(frame.latest.get("digest_histograms")).items()
        if key in before
    }
    # Fewer calls than before: the table was emptied.
    return {key: buckets for key, buckets in grown.items() if buckets and min(buckets.values()) > 0}


def from_histogram(calls_by_bucket: Mapping[int, int]) -> Percentiles:
    """Return the upper bounds of the buckets in which they lie, as the server does."""
    buckets = sorted(calls_by_bucket)
    below = list(accumulate(calls_by_bucket[bucket] for bucket in buckets))
    p95, p99 = (
        next(bucket for bucket, calls in zip(buckets, below, strict=True) if calls >= below[-1] * fraction)
        for fraction in (0.95, 0.99)
    )
    return Percentiles(_FIRST_BUCKET * _GROWTH**p95, _FIRST_BUCKET * _GROWTH**p99, lifetime=False)
