"""What a long period's workload needs beyond the recent digests: histograms, and old statements' texts."""

from collections.abc import Mapping
from heapq import nlargest

from mysqltop.capabilities import is_mysql_8_or_later
from mysqltop.readings import Frame, Reading, columns
from mysqltop.sources.memo import once_per_reading
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Argument, Query, Source, has_performance_schema, safe

MAX_HISTOGRAMS = 8
HISTOGRAMS_EVERY = 14.0
MAX_DIGESTS = 5000
"""The server passes over every bucket of every digest to find one histogram."""
SERVER_SHARE = 0.001
MAX_TEXTS = 100


@once_per_reading
def _microseconds(digests: Reading) -> dict[tuple[str, str], int]:
    rows = digests.records()
    return {(row["db"], row["digest"]): row["microseconds"] for row in rows if row["db"] and row["digest"]}


def _costliest(frame: Frame) -> list[tuple[str, str]]:
    """Choose the digests whose histograms to read.

    Those that were read last time are preferred, since a histogram needs two readings.
    """
    if "digests" not in frame.previous:
        return []
    now, before = _microseconds(frame.latest["digests"]), _microseconds(frame.previous["digests"])
    followed = set(columns(frame, "digest_histograms", "db", "digest"))
    grown = {key: (time - before.get(key, time)) * (4 if key in followed else 1) for key, time in now.items()}
    return nlargest(MAX_HISTOGRAMS, grown, key=lambda key: (grown[key], key in followed, now[key]))


def _arguments(frame: Frame) -> Mapping[str, Argument]:
    """Return the schemas and digests to ask for.

    Each schema is looked up with each digest, so more schemas leave room for fewer digests.
    """
    chosen = _costliest(frame)
    while len({db for db, _ in chosen}) * len(chosen) > 2 * MAX_HISTOGRAMS:
        chosen.pop()
    dbs, digests = zip(*chosen or [("", "")], strict=True)
    return {"schemas": sorted(set(dbs)), "digests": sorted(set(digests))}


def _are_affordable(frame: Frame) -> bool:
    totals = frame.latest.get("digest_totals")
    return (
        has_performance_schema(frame)
        and is_mysql_8_or_later(frame)
        and "digests" in frame.previous
        and totals is not None
        and len(totals.rows) <= MAX_DIGESTS
    )


def _are_due(frame: Frame) -> bool:
    own, status = frame.latest.get("digest_histograms"), frame.latest.get("status")
    if own is None or "digest_histograms" in frame.failures:
        return False
    cost = own.took - (status.took if status else 0)
    return frame.latest["digests"].clock - own.clock >= max(HISTOGRAMS_EVERY, cost / SERVER_SHARE)


SOURCES = (
    Source(
        "digest_histograms",
        (
            Query(
                "SELECT schema_name AS db, digest, bucket_number AS bucket, count_bucket AS calls"
                " FROM performance_schema.events_statements_histogram_by_digest"
                " WHERE schema_name IN ({schemas}) AND digest IN ({digests}) AND count_bucket > 0",
                grants=(PERFORMANCE_SCHEMA,),
                arguments=_arguments,
            ),
        ),
        about="Histograms of the latency of the costliest statements",
        every=600,
        when=_are_affordable,
        trigger=_are_due,
        order=89,
        safe_columns=safe("db digest bucket calls"),
    ),
    Source(
        "costliest_digests",
        (
            Query(
                "SELECT schema_name AS db, digest, LEFT(digest_text, 1024) AS text"
                " FROM performance_schema.events_statements_summary_by_digest"
                f" ORDER BY sum_timer_wait DESC LIMIT {MAX_TEXTS}",
                grants=(PERFORMANCE_SCHEMA,),
            ),
        ),
        about="The text of the statements that have taken most time since the server started",
        every=600,
        when=has_performance_schema,
        order=89,
        safe_columns=safe("db digest"),
        statement_columns=safe("text"),
    ),
)
