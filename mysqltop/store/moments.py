"""Diagnosing a moment of a past, exactly as it was diagnosed live."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from mysqltop.advice.engine import Advisors
from mysqltop.advice.episodes import episodes_at
from mysqltop.model.glance import read_glance
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import RECENT_TICKS, Window
from mysqltop.store.redact import redact_frames
from mysqltop.timeline import Diagnosis, Moment, Past, link_servers

_WindowAt = Callable[[str, float], Window | None]


class _Fleet:
    """Each server's window at a moment, and the one before it if a peer's tick came in between."""

    def __init__(self, window_at: _WindowAt) -> None:
        self._window_at = window_at
        self.latest: dict[str, Window] = {}
        self._earlier: dict[tuple[str, float], Window | None] = {}

    def read(self, name: str, clock: float, tick_before: float | None) -> None:
        # On the way to the latest window, the one before costs nothing; afterwards it costs as much again.
        if tick_before is not None:
            self._earlier[name, tick_before] = self._window_at(name, tick_before)
        if window := self._window_at(name, clock):
            self.latest[name] = window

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


class Rebuilding:
    """A moment that is built in short steps. With `among`, it is as if no other server had been watched."""

    def __init__(
        self,
        past: Past,
        clock: float,
        advisors: Advisors,
        among: Sequence[str] | None = None,
        window_at: _WindowAt | None = None,
    ) -> None:
        self._past, self._clock, self._advisors = past, clock, advisors
        self.servers = past.servers if among is None else among
        self._fleet = _Fleet(window_at or past.window_at)
        self.moment: dict[str, Diagnosis] = {}
        """Each server that had had a tick by then, with its findings. It is whole after the last step."""
        self.progress = 0.0

    def steps(self) -> Iterator[None]:
        past, clock, fleet, servers = self._past, self._clock, self._fleet, self.servers
        for done, name in enumerate(servers):
            self.progress = done / len(servers)
            before = past.step(name, clock, -1) if len(servers) > 1 else clock
            fleet.read(name, clock, before if before < clock else None)
            yield
        episodes = episodes_at(past.marks, clock)
        for name, window in fleet.latest.items():
            now = window.now
            present = [peer for peer, seen in fleet.latest.items() if seen.snapshots[0].clock <= now.clock]
            peers = _Peers(fleet, present, now.clock)
            findings = self._advisors.diagnose(name, peers)
            # An advisor that is newer than the recording has left no marks in it.
            dated = episodes.dated(name, findings, now.wall)
            not_judged = self._advisors.not_judged(name, window, dated)
            # Saved text was never watched live, and its servers' samples come in no telling order.
            glance = read_glance(name, fleet.latest if now.frame.tick.imported else peers)
            self.moment[name] = Diagnosis(window, dated, not_judged, glance)
            yield
        self.moment = link_servers(self.moment)

    def finish(self) -> Moment:
        for _ in self.steps():
            pass
        return self.moment


def moment_at(past: Past, clock: float, advisors: Advisors, among: Sequence[str] | None = None) -> Moment:
    return Rebuilding(past, clock, advisors, among).finish()


def redacted_moment_at(past: Past, clock: float, advisors: Advisors) -> Moment:
    from mysqltop.store.open import known_sources  # The live console starts without the importers.

    sources = known_sources(advisors)

    def window_at(server: str, clock: float) -> Window | None:
        window = past.window_at(server, clock)
        frames = redact_frames([each.frame for each in window.snapshots], sources) if window else ()
        return Window(tuple(map(Snapshot, frames))) if frames else None

    return Rebuilding(past, clock, advisors, window_at=window_at).finish()
