"""Statements that change a table's structure: how far they are, and how long they may still take."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.summaries import consumer_unavailable, instrument_unavailable, is_off
from mysqltop.model.topic import Panel, topic
from mysqltop.model.window import Window
from mysqltop.parsing.ddl import is_ddl
from mysqltop.readings import Frame
from mysqltop.sources.workload import DDL

PACE_OVER = 60.0
PACE_AFTER = 3.0
"""The first seconds read what is cached, and say little about the rest."""

_WAITING = ("metadata lock", "other lock")
_STAGES_UNKEPT = consumer_unavailable(
    "the server does not keep the stages of statements",
    "events_stages_current",
    "Negligible. DDL that already runs is counted only from its next stage, if at all.",
)
_STAGES_OFF = instrument_unavailable(
    "InnoDB's stages are not counted", "stage/innodb/alter table%", "Negligible."
)


class Change(Struct, frozen=True, kw_only=True):
    session: int
    account: str
    statement: str
    seconds: int
    stage: str
    done: float | None = None
    """A fraction, by the server's own estimate."""
    seconds_left: float | None = None


class Ddl(Section, frozen=True, kw_only=True):
    changes: Sequence[Change] = ()


class _Progress(NamedTuple):
    clock: float
    done: float
    stage: str | None
    scale: object
    """Fractions can be compared only within one of these."""


def _progress(snapshot: Snapshot) -> dict[int, _Progress]:
    frame, found = snapshot.frame, {}
    for id, stage, stages, percent in select(frame, "ddl_progress", "id", "stage", "max_stage", "progress"):
        if percent:
            # The value is of one stage; the first copies the rows, and InnoDB has little to do after it.
            name = None if stage <= 1 else f"stage {stage} of {stages}"
            found[id] = _Progress(frame.latest["ddl_progress"].clock, percent / 100, name, stage)
    for id, event, done, total in select(frame, "ddl_stages", "id", "stage", "done", "total"):
        if total and done is not None:
            name = event.split("/", 2)[-1].removeprefix("alter table (").removesuffix(")")
            found[id] = _Progress(frame.latest["ddl_stages"].clock, min(done / total, 1.0), name, "stages")
    return found


def _seconds_left(window: Window, change: Change) -> float | None:
    session = window.now.sessions.by_id[change.session]
    now = window.now.derive(_progress).get(session.id)
    if now is None or session.activity in _WAITING:
        return None
    for snapshot in window.last(min(PACE_OVER, session.seconds)):
        then = snapshot.derive(_progress).get(session.id)
        earlier = snapshot.sessions.by_id.get(session.id) if then else None
        same = earlier is not None and abs(earlier.since - session.since) <= 1
        if (
            then
            and same
            and then.scale == now.scale
            and then.done < now.done < 1
            and now.clock - then.clock >= PACE_AFTER
        ):
            return (1 - now.done) * (now.clock - then.clock) / (now.done - then.done)
    return None


def _unavailable(frame: Frame) -> dict[str, Unavailable]:
    if off := instrumentation_unavailable(frame):
        return {"progress in place": off}
    failed = next(
        (name for name in ("instruments", "ddl_stages", "ddl_progress") if name in frame.failures), ""
    )
    unavailable = {
        "progress": _STAGES_UNKEPT if is_off(frame, "events_stages_current") else None,
        "progress in place": _STAGES_OFF if is_off(frame, "stages") else None,
        "done": source_unavailable(frame, failed) if failed else None,
    }
    return {name: missing for name, missing in unavailable.items() if missing}


@topic(
    "ddl",
    sources=DDL,
    export={"ddl": "changes"},
    panel=Panel("ddl", "DDL", "o", "Progress of ALTER TABLE, with the time left"),
    doctor=False,
)
def read_ddl(snapshot: Snapshot) -> Ddl:
    """List the running DDL, longest first. Its time left needs a window: see `ddl_over`."""
    sessions = snapshot.sessions
    if sessions.missing:
        return Ddl(missing=sessions.missing)
    changes = []
    for session in sessions.all:
        if session.statement and is_ddl(session.statement):
            progress = snapshot.derive(_progress).get(session.id)
            stage = progress.stage if progress and session.activity not in _WAITING else None
            changes.append(
                Change(
                    session=session.id,
                    account=session.account,
                    statement=session.statement,
                    seconds=session.seconds,
                    stage=stage or session.state,
                    done=progress.done if progress else None,
                )
            )
    changes.sort(key=lambda change: -change.seconds)
    return Ddl(unavailable=_unavailable(snapshot.frame), age=sessions.age, changes=changes)


def ddl_over(window: Window) -> Ddl:
    """Return the running DDL, each with its time left at the pace of the last minute."""
    ddl = read_ddl(window.now)
    return replace(ddl, changes=[replace(c, seconds_left=_seconds_left(window, c)) for c in ddl.changes])
