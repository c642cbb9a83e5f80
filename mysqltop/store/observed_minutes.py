"""Keep what a recorder observed in each minute, so that a report need not diagnose that minute again."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import msgspec

from mysqltop.advice.engine import Advisors
from mysqltop.advice.fingerprint import fingerprint
from mysqltop.model.window import REACH, RECENT_TICKS
from mysqltop.pipeline import Update
from mysqltop.store.observation import Observation, Observer
from mysqltop.store.recording.blocks import MALFORMED, compress, decompress
from mysqltop.store.recording.records import ObservedMinute

MINUTE = 60
LARGEST = 2**19
"""Bytes of one server's minute, unpacked. A larger one is not kept, and a report diagnoses it again."""
_DECODER = msgspec.msgpack.Decoder(list[Observation])


def minute_of(clock: float) -> int:
    """Return the clock at which the minute begins."""
    return int(clock // MINUTE) * MINUTE


def within_reach(newest_first: Iterable[float], start: float) -> list[float]:
    """Return the clocks of all the ticks that a window can hold in the minute that begins at `start`."""
    clocks, horizon = list[float](), start - REACH
    for clock in newest_first:
        if len(clocks) >= RECENT_TICKS and clocks[-RECENT_TICKS] < horizon:
            break
        clocks.append(clock)
    return clocks


def signature(advisors_fingerprint: bytes, servers: Iterable[str], clocks: Sequence[float]) -> bytes:
    """Identify what a minute's findings depend on: the advisors, the peers, and the ticks within reach.

    Those ticks differ from the recorder's after damage, or if it had just started after another.
    """
    described = ascii(sorted(servers)).encode() + msgspec.msgpack.encode(clocks)
    return blake2b(described, key=advisors_fingerprint, digest_size=8).digest()


def unpack_minute(minute: ObservedMinute) -> list[Observation] | None:
    try:
        return _DECODER.decode(decompress(minute.data))
    except MALFORMED:
        return None


@dataclass(slots=True)
class _Server:
    start: int
    parts: list[msgspec.Raw] = field(default_factory=list)
    size: int = 0
    clocks: list[float] = field(default_factory=list)
    observer: Observer = field(default_factory=Observer)


class MinuteKeeper:
    def __init__(self, advisors: Advisors) -> None:
        self._advisors, self._fingerprint = advisors, fingerprint(advisors)
        self._servers: dict[str, _Server] = {}

    def add(self, update: Update) -> ObservedMinute | None:
        """Take every diagnosed tick. Return its server's last minute, if that has just ended."""
        tick, finished = update.tick, None
        start = minute_of(tick.clock)
        server = self._servers.get(tick.server) or self._servers.setdefault(tick.server, _Server(start))
        if start != server.start:
            finished = self._finish(tick.server, server)
            server.start, server.parts, server.size = start, [], 0
        server.clocks.append(float(tick.clock))
        try:
            seen = server.observer.observe(update.diagnosis.now, update.found, update.marks, update.lost)
            if server.size <= LARGEST:
                packed = msgspec.msgpack.encode(seen)
                server.parts.append(msgspec.Raw(packed))
                server.size += len(packed)
        except Exception:
            # Such as text that MessagePack cannot hold. The ticks must be recorded all the same.
            logging.getLogger(__name__).debug(
                "%s: a minute's findings are not kept", tick.server, exc_info=True
            )
            server.size = LARGEST + 1
        return finished

    def _finish(self, name: str, server: _Server) -> ObservedMinute | None:
        clocks = within_reach(reversed(server.clocks), server.start)
        del server.clocks[: -len(clocks)]
        # A plugin that has failed has left its part unjudged, and a report must say so.
        if server.size > LARGEST or self._advisors.failures:
            return None
        signed = signature(self._fingerprint, self._servers, clocks)
        return ObservedMinute(name, server.start, signed, compress(msgspec.msgpack.encode(server.parts)))
