"""Copying part of a past to a new recording, redacted if asked."""

from collections.abc import Callable, Collection, Iterator, Sequence
from math import inf
from pathlib import Path

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.model.window import REACH
from mysqltop.parsing.sql_text import normalize
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Frame
from mysqltop.store.marks import unfinished
from mysqltop.store.open import known_sources
from mysqltop.store.recording.packer import Packed, Packer
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.recording.writer import write_recording
from mysqltop.store.redact import redact_tick
from mysqltop.timeline import Mark, Vitals

_Item = tuple[Frame, Vitals, Sequence[Mark]]


def write_excerpt(
    past: StoredPast,
    path: Path,
    start: float = -inf,
    end: float = inf,
    *,
    servers: Collection[str] | None = None,
    redact_for: Advisors | None = None,
    progress: Callable[[float], None] = lambda clock: None,
) -> int:
    """Write it, and return its number of ticks. `redact_for` knows plugins' sources, and makes new marks."""
    items = _redacted(past, start, end, redact_for) if redact_for else _as_stored(past, start, end)

    def packed() -> Iterator[tuple[Packed, Sequence[Mark]]]:
        packer, waiting = Packer(), list[Mark]()
        for frame, vitals, marks in items:
            progress(frame.tick.clock)
            waiting += (mark for mark in marks if servers is None or mark.server in servers)
            if servers is None or frame.tick.server in servers:
                yield packer.pack(frame, vitals), waiting
                waiting = []

    return write_recording(path, packed())


def _as_stored(past: StoredPast, start: float, end: float) -> Iterator[_Item]:
    due = [mark for mark in reversed(past.marks) if start <= mark.clock <= end]
    marks = unfinished(mark for mark in past.marks if mark.clock < start)
    for frame, vitals in past.entries(start, end):
        while due and due[-1].clock <= frame.tick.clock:
            marks.append(due.pop())
        yield frame, vitals, marks
        marks = []


def _redacted(past: StoredPast, start: float, end: float, advisors: Advisors) -> Iterator[_Item]:
    """Redact the ticks and diagnose them again, since the stored marks can quote literals."""
    pipeline, sources = Pipeline(advisors), known_sources(advisors)
    actions = [mark for mark in reversed(past.marks) if mark.kind == "action" and start <= mark.clock <= end]
    marks: list[Mark] = []
    for tick, vitals in past.ticks_with_vitals(start - REACH, end):
        update = pipeline.add(redact_tick(tick, sources))
        marks += update.marks
        if tick.clock < start:
            marks = unfinished(marks)
            continue
        while actions and actions[-1].clock <= tick.clock:
            action = actions.pop()
            marks.append(replace(action, text=normalize(action.text), key=""))
        yield update.diagnosis.now.frame, vitals, marks
        marks = []
