"""Diagnosing a moment of a past, exactly as it was diagnosed live."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.episodes import episodes_at
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import RECENT_TICKS, Window
from mysqltop.store.open import known_sources
from mysqltop.store.redact import redact_frames
from mysqltop.timeline import Diagnosis, Moment, Past

_WindowAt = Callable[[str, float], Window | None]


class _Fleet:
    """Each server's window at a moment, and the one before it if a peer's tick came in between."""

    def __init__(self, window_at: _WindowAt, servers: Sequence[str], clock: float) -> None:
        self._window_at = window_at
        self.latest = {name: window for name in servers if (window := window_at(name, clock))}
        self._earlier: dict[tuple[str, float], Window | None] = {}

    def seen_at(self, name: str, clock: float) -> Window | None:
        window = self.latest[name]
        if window.now.clock <= clock:
            return window
        recent = (each.clock for each in reversed(window.snapshots[-RECENT_TICKS:]) if each.clock <= clock)
        key = (name, next(recent, clock))
        if key not in self._earlier:
            self._earlier[key] = self._window_at(*key)
        return self._earlier[key]


class _Peers(Mapping[str, Window]):
    """The fleet as one server's advisors saw it: without the ticks that came after that server's own."""

    def __init__(self, fleet: _Fleet, names: Sequence[str], clock: float) -> None:
        self._fleet, self._names, self._clock = fleet, names, clock

    def __getitem__(self, name: str) -> Window:
        if window := self._fleet.seen_at(name, self._clock):
            return window
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def moment_at(past: Past, clock: float, advisors: Advisors, servers: Sequence[str] | None = None) -> Moment:
    """Each server (or each of `servers`) that had had a tick by `clock`, with its findings."""
    return _diagnose(past, past.window_at, clock, advisors, servers)


def redacted_moment_at(past: Past, clock: float, advisors: Advisors) -> Moment:
    sources = known_sources(advisors)

    def window_at(server: str, clock: float) -> Window | None:
        window = past.window_at(server, clock)
        frames = redact_frames([each.frame for each in window.snapshots], sources) if window else ()
        return Window(tuple(map(Snapshot, frames))) if frames else None

    return _diagnose(past, window_at, clock, advisors, None)


def _diagnose(
    past: Past, window_at: _WindowAt, clock: float, advisors: Advisors, servers: Sequence[str] | None
) -> Moment:
    fleet = _Fleet(window_at, past.servers, clock)
    episodes = episodes_at(past.marks, clock)
    moment = {}
    for name, window in fleet.latest.items():
        if servers is None or name in servers:
            now = window.now
            present = [peer for peer, seen in fleet.latest.items() if seen.snapshots[0].clock <= now.clock]
            findings = episodes.dated(name, advisors.diagnose(name, _Peers(fleet, present, now.clock)))
            # An advisor that is newer than the recording has left no marks in it.
            dated = (replace(each, since=now.wall) if each.since is None else each for each in findings)
            moment[name] = Diagnosis(window, tuple(dated))
    return moment
