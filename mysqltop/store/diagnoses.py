"""A fleet's diagnoses as they were made live, so that going back to one takes no window and no advisor."""

import pickle
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any

from mysqltop.advice.finding import Finding
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import Window
from mysqltop.store.recording.blocks import compress, decompress
from mysqltop.timeline import Diagnosis

MAX_INLINE_SERVERS = 4
"""The moment of so few servers can be rebuilt before a key is answered, so theirs are not kept."""
RUN_TICKS = 60
RUN_BYTES = 48_000
"""A run is compressed when it has this many ticks, or this much of findings."""
_RUN_OVERHEAD = 150

_Entry = tuple[float, bytes, bytes]
"""A clock, a glance and a verdict. Those are pickled apart, so that reading one tick builds no other."""
_Verdict = tuple[tuple[Finding, ...], Mapping[str, float]]


class StoredWindow(Window):
    """A window that is read when it is first looked into."""

    __slots__ = ("_read", "_window")
    _read: Callable[[], Window | None]
    _window: Window | None

    def __init__(self, read: Callable[[], Window | None]) -> None:
        object.__setattr__(self, "_read", read)
        object.__setattr__(self, "_window", None)

    @property
    def is_read(self) -> bool:
        return self._window is not None

    def read(self) -> Window:
        if (window := self._window or self._read()) is None:
            raise LookupError("the sample is no longer kept")
        object.__setattr__(self, "_window", window)
        return window

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        return self.read().snapshots

    @property
    def _known(self) -> dict[object, Any]:
        return self.read()._known


def unread_windows(moment: Mapping[str, Diagnosis]) -> list[StoredWindow]:
    windows = (each.window for each in moment.values())
    return [each for each in windows if isinstance(each, StoredWindow) and not each.is_read]


@dataclass(frozen=True, slots=True)
class _Run:
    first: float
    last: float
    packed: bytes


@dataclass(slots=True)
class KeptDiagnoses:
    """One server's. It never leaves this process, and so may be pickled."""

    _runs: list[_Run] = field(default_factory=list)
    _open: list[_Entry] = field(default_factory=list)
    _open_bytes: int = 0
    _verdict: _Verdict | None = None

    def add(self, diagnosis: Diagnosis) -> int:
        """Keep it, and give the bytes of the run that it has completed, if any."""
        verdict = (diagnosis.findings, diagnosis.not_judged)
        if self._open and verdict == self._verdict:
            packed = self._open[-1][2]
        else:
            packed, self._verdict = pickle.dumps(verdict), verdict
            self._open_bytes += len(packed)
        glance = diagnosis.glance
        self._open.append((glance.clock, pickle.dumps(glance), packed))
        if len(self._open) < RUN_TICKS and self._open_bytes < RUN_BYTES:
            return 0
        self._runs.append(_Run(self._open[0][0], glance.clock, compress(pickle.dumps(self._open))))
        self._open, self._open_bytes = [], 0
        return len(self._runs[-1].packed) + _RUN_OVERHEAD

    def forget_before(self, clock: float) -> None:
        self._runs = [run for run in self._runs if run.last >= clock]

    def at(self, clock: float, window: Window) -> Diagnosis | None:
        """The diagnosis of the tick with just this clock."""
        entries = self._open
        if not entries or clock < entries[0][0]:
            runs = bisect_right(self._runs, clock, key=attrgetter("first"))
            entries = pickle.loads(decompress(self._runs[runs - 1].packed)) if runs else []
        found = bisect_right(entries, clock, key=itemgetter(0))
        if not found or entries[found - 1][0] != clock:
            return None
        _, glance, verdict = entries[found - 1]
        findings, not_judged = pickle.loads(verdict)
        return Diagnosis(window, findings, not_judged, pickle.loads(glance))
