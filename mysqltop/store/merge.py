"""Merging the ticks of one server's files into one timeline."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from mysqltop.readings import Reading, Tick

LONGEST_PAUSE = 300.0
"""Samples that are further apart say nothing about the time between them."""
_NEXT_TICK = 0.001


class Stream(NamedTuple):
    ticks: Iterable[Tick]
    """Oldest first."""
    is_log: bool = False
    """A log tells of all the time that it covers, and has a tick only when something happens."""


def _by_wall_time(ticks: Iterable[Tick]) -> Iterator[Tick]:
    """The ticks, with their clocks moved to agree with the time of day, which is all that files share."""
    ahead = None
    for tick in ticks:
        ahead = round(tick.clock - tick.wall, 3) if ahead is None else ahead
        if ahead:
            readings = tuple(replace(each, clock=round(each.clock - ahead, 3)) for each in tick.readings)
            tick = replace(tick, clock=round(tick.clock - ahead, 3), readings=readings)
        yield tick


def _with_next(number: int, stream: Stream) -> Iterator[tuple[float, int, Tick, float]]:
    for tick, following in pairwise(chain(_by_wall_time(stream.ticks), [None])):
        assert tick
        yield tick.clock, number, tick, following.clock if following else inf


def merge(streams: Sequence[Stream], server: str) -> Iterator[Tick]:
    """All the ticks in order, under one name.

    While an earlier stream is sampling, it says what state the server is in, and its sources are its own.
    """
    held: dict[str, tuple[int, Reading]] = {}
    sampling: dict[int, Tick] = {}
    last: Tick | None = None
    for clock, number, tick, next_clock in heapq.merge(*(_with_next(*each) for each in enumerate(streams))):
        senior = {other for other in sampling if other < number}
        taken = {source for source, (owner, _) in held.items() if owner in senior}
        expired = (
            source
            for source, (owner, _) in held.items()
            if owner != number and owner not in sampling and not streams[owner].is_log
        )
        dropped = tuple(source for source in (*tick.dropped, *expired) if source not in taken)
        readings = [each for each in tick.readings if each.source not in taken]
        for source in dropped:
            held.pop(source, None)

        base = sampling[min(senior)] if senior else tick
        started = base.started or (last.started if last else None)
        if last and started != last.started:
            # A frame forgets everything at a restart, but what a log has said stays true.
            held = {source: each for source, each in held.items() if streams[each[0]].is_log}
            fresh = {each.source for each in readings}
            readings += (reading for source, (_, reading) in held.items() if source not in fresh)
        held |= {each.source: (number, each) for each in tick.readings if each.source not in taken}

        interval = base.interval
        if streams[number].is_log:
            interval = max(interval, clock - last.clock) if last and not senior else interval
        elif next_clock - clock <= LONGEST_PAUSE:
            sampling[number] = tick
        else:
            sampling.pop(number, None)
        late = max(round(last.clock + _NEXT_TICK - clock, 3), 0) if last else 0
        last = replace(
            base,
            server=server,
            wall=round(tick.wall + late, 3),
            clock=round(clock + late, 3),
            readings=tuple(readings),
            dropped=dropped,
            started=started,
            identity=base.identity or (last.identity if last else None),
            interval=interval,
        )
        yield last
