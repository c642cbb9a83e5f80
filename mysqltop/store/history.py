"""The rewind buffer, with a recorder's files as the time before it."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from operator import attrgetter
from pathlib import Path

from mysqltop.errors import UnreadableError, UsageError
from mysqltop.model.database_time.baseline import Baseline, read_baseline
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame, ServerIdentity, Tick
from mysqltop.store.directory import recordings_in
from mysqltop.store.recording.blocks import Block
from mysqltop.store.recording.past import Segment
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.summaries import Stored
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import Mark, Vitals

STALE_AFTER = 3600.0
"""Seconds after which a recorded baseline is no longer what is usual, since traffic changes with the hour."""
_SAME_START = 5.0
_TRIED_TICKS = (0, -10, -100, -1000, -10_000)
"""How far before its end a recording is looked at for a tick in which the server answered."""


@dataclass(eq=False)
class _CutShort:
    """A recorded segment without the ticks that the rewind buffer has."""

    whole: Segment
    end: float

    @property
    def first(self) -> float:
        return self.whole.first

    @cached_property
    def _blocks(self) -> dict[str, list[Block]]:
        return {
            server: [
                Block(server, block.base, block.clocks[:kept], block.packed[:kept])
                for block in blocks
                if (kept := bisect_left(block.clocks, self.end))
            ]
            for server, blocks in self.whole.blocks().items()
        }

    def blocks(self) -> Mapping[str, Sequence[Block]]:
        return self._blocks

    def base(self, number: int) -> bytes:
        return self.whole.base(number)

    def report(self, block: Block, position: int, error: Exception) -> None:
        self.whole.report(block, position, error)


def _open(path: Path) -> Recording:
    try:
        paths = recordings_in(path) if path.is_dir() else [path]
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
    if not paths:
        raise UnreadableError(f"{path} holds no recording")
    return Recording(*paths, verify=False)


def _identity(frame: Frame) -> ServerIdentity | None:
    """Return the server's identity. Format 1 has only the variables that it is made of."""
    variables = frame.latest.get("variables")
    return frame.tick.identity or (ServerIdentity.from_variables(variables.pairs) if variables else None)


def _last_answer(recording: Recording, server: str) -> Frame:
    first, last = recording.spans[server]
    frame = Frame(Tick(server, last, last))
    for ticks in _TRIED_TICKS:
        frame = next(recording.frames_of(server, max(last + ticks, first), inf), frame)
        if _identity(frame):
            break
    return frame


class History(Rewind):
    """Each watched server is given the recorded past of the same server, under whatever name that has."""

    def __init__(self, path: Path, on_baseline: Callable[[str, Baseline], None]) -> None:
        super().__init__()
        self._path, self._on_baseline = path, on_baseline
        self._recording = _open(path)
        self._unclaimed = {name: _last_answer(self._recording, name) for name in self._recording.servers}
        self._names: dict[str, str] = {}
        """The watched servers by their recorded names."""
        self._strangers: dict[str, ServerIdentity] = {}
        self._opened: float | None = None
        self._seams: dict[str, float] = {}
        """Of each server that has a recorded past, the first clock that comes from the buffer."""
        self._recorded_segments: dict[str, list[Segment]] = {}
        self._recorded_marks: list[Mark] = []
        self._whole_spans: dict[str, tuple[float, float]] = {}

    def check(self) -> None:
        """Raise if the recording is of none of the servers that have answered."""
        if self._strangers and not self._names:
            (name, frame), *others = self._unclaimed.items()
            recorded = f"{name} ({_identity(frame) or 'which never answered'})"
            server, identity = next(iter(self._strangers.items()))
            more = f" and {len(others)} more" if others else ""
            raise UsageError(
                f"{self._path} is a recording of another server: {recorded}{more}, not {server} ({identity})"
            )

    def add(self, frame: Frame, vitals: Vitals, marks: Sequence[Mark] = ()) -> None:
        server, clock, oldest = frame.tick.server, frame.tick.clock, self._segments[:1]
        super().add(frame, vitals, marks)
        self._opened = self._opened or clock
        has_moved = oldest != self._segments[:1]
        # What the buffer forgets, the recorder has meanwhile written.
        if has_moved and self._segments[0].first > self._opened:
            self._reopen(clock)
        if self._claim(frame) or has_moved:
            self._join()
        self._whole_spans[server] = (self._whole_spans.get(server, self._spans[server])[0], clock)

    @property
    def spans(self) -> Mapping[str, tuple[float, float]]:
        return self._whole_spans

    @property
    def marks(self) -> Sequence[Mark]:
        return [*self._recorded_marks, *self._marks]

    @property
    def damage(self) -> Sequence[str]:
        return self._recording.damage

    def segments(self, server: str) -> Sequence[Segment]:
        if (seam := self._seams.get(server)) is None:
            return self._segments
        if (recorded := self._recorded_segments.get(server)) is None:
            whole = self._recording.segments(server)
            kept = whole[: bisect_left(whole, min(seam, self._segments[0].first), key=attrgetter("first"))]
            recorded = [*kept[:-1], *(_CutShort(last, seam) for last in kept[-1:])]
            self._recorded_segments[server] = recorded
        return [*recorded, *self._segments]

    def stored_summaries(self, server: str) -> Sequence[Stored]:
        recorded = self._recording.stored_summaries(server) if server in self._seams else ()
        earlier = (each for each in recorded if each.end <= self._seams[server])
        return [*earlier, *super().stored_summaries(server)]

    def _claim(self, frame: Frame) -> bool:
        """Look for the server in the recording, once. One that has not answered can be told only by name."""
        server, identity = frame.tick.server, _identity(frame)
        if server in self._strangers or server in self._names.values():
            return False
        for name, last in self._unclaimed.items():
            if _identity(last) == identity if identity and _identity(last) else name == server:
                self._names[name] = server
                del self._unclaimed[name]
                self._pass_on_baseline(last, frame.tick)
                return True
        if identity:
            self._strangers[server] = identity
        return False

    def _pass_on_baseline(self, last: Frame, now: Tick) -> None:
        is_same_run = abs((last.tick.started or inf) - (now.started or -inf)) <= _SAME_START
        if "baseline" in last.latest and is_same_run and now.wall - last.tick.wall <= STALE_AFTER:
            self._on_baseline(now.server, read_baseline(Snapshot(last)))

    def _reopen(self, clock: float) -> None:
        self._opened = clock
        with suppress(UnreadableError):
            self._recording = _open(self._path)

    def _join(self) -> None:
        recording = self._recording
        recording.rename(self._names)
        self._seams = {
            server: first
            for server, (first, _) in self._spans.items()
            if recording.spans.get(server, (inf,))[0] < first
        }
        self._whole_spans = {
            server: (recording.spans[server][0] if server in self._seams else first, last)
            for server, (first, last) in self._spans.items()
        }
        self._recorded_marks = [m for m in recording.marks if m.clock < self._seams.get(m.server, -inf)]
        self._recorded_segments = {}
        self.rest()
