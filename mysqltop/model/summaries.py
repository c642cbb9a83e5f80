"""What performance_schema's summaries share: rates between two readings, and switches for instruments."""

from collections.abc import Iterator
from typing import Any

from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select_from
from mysqltop.model.section import NEEDS_TWO_READINGS, Unavailable, source_unavailable
from mysqltop.readings import Frame, counter_rate


def instrument_unavailable(reason: str, pattern: str, cost: str) -> Unavailable:
    sql = (
        "UPDATE performance_schema.setup_instruments SET enabled = '{0}', timed = '{0}' WHERE name LIKE '{1}'"
    )
    return Unavailable(reason, sql=sql.format("YES", pattern), undo=sql.format("NO", pattern), cost=cost)


def consumer_unavailable(reason: str, name: str, cost: str) -> Unavailable:
    sql = "UPDATE performance_schema.setup_consumers SET enabled = '{}' WHERE name = '{}'"
    return Unavailable(reason, sql=sql.format("YES", name), undo=sql.format("NO", name), cost=cost)


def is_off(frame: Frame, instrument: str) -> bool:
    return frame.value("instruments", instrument) == 0


def summary_unavailable(
    frame: Frame, source: str, signal: str, too_costly: Unavailable | None
) -> Unavailable | None:
    """Why a summary has no rates. `signal` is the source that tells whether it is affordable."""
    if off := instrumentation_unavailable(frame):
        return off
    if seconds_between(frame, source) > 0:
        return None
    if signal not in frame.latest:
        return source_unavailable(frame, signal)
    return too_costly or source_unavailable(frame, source) or NEEDS_TWO_READINGS


def seconds_between(frame: Frame, source: str) -> float:
    now, before = frame.latest.get(source), frame.previous.get(source)
    return now.clock - before.clock if now and before and now.query == before.query else 0.0


def rates(
    frame: Frame, source: str, keys: tuple[str, ...], counters: tuple[str, ...], limit: int
) -> Iterator[tuple[tuple[Any, ...], list[float]]]:
    """Each row's growth a second. A row is left out if it was reset, or its past is unknown."""
    seconds, size = seconds_between(frame, source), len(keys)
    if seconds <= 0:
        return
    old = {row[:size]: row[size:] for row in select_from(frame.previous[source], *keys, *counters)}
    # A row absent from a whole list is new; absent from one that was cut short, it may be old.
    unlisted = (0,) * len(counters) if len(old) < limit else None
    for row in select_from(frame.latest[source], *keys, *counters):
        if (past := old.get(row[:size], unlisted)) is not None:
            grown = [counter_rate(new, was, seconds) for new, was in zip(row[size:], past, strict=True)]
            if None not in grown:
                yield row[:size], [rate or 0.0 for rate in grown]
