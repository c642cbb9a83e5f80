"""Percentiles of latency, from performance_schema's histograms."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

_FIRST_BUCKET, _GROWTH = 10e-6, 10 ** (1 / 50)


class Percentiles(NamedTuple):
    p95: float
    p99: float
    lifetime: bool
    """True if they are of all calls since the server first saw the statement, and not of the period."""


def from_histogram(calls_by_bucket: Mapping[int, int]) -> Percentiles:
    """Return the upper bounds of the buckets in which they lie, as the server does."""
    buckets = sorted(calls_by_bucket)
    below = list(accumulate(calls_by_bucket[bucket] for bucket in buckets))
    p95, p99 = (
        next(bucket for bucket, calls in zip(buckets, below, strict=True) if calls >= below[-1] * fraction)
        for fraction in (0.95, 0.99)
    )
    return Percentiles(_FIRST_BUCKET * _GROWTH**p95, _FIRST_BUCKET * _GROWTH**p99, lifetime=False)
