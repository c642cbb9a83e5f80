"""Where the work goes now: by table and by wait event."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from mysqltop.capabilities import MAX_ROWS, MAX_TABLES, has_few_tables
from mysqltop.model.file_io import File, read_file_io
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.summaries import (
    instrument_unavailable,
    is_off,
    rates,
    seconds_between,
    summary_unavailable,
)
from mysqltop.model.topic import topic
from mysqltop.readings import Frame
from mysqltop.sources.workload import INSTRUMENTS, TABLE_IO, WAIT_EVENTS

TOO_MANY_TABLES = Unavailable(
    f"not read: with over {MAX_TABLES:,} tables this summary is costly for the server"
)
_TABLE_IO_OFF = instrument_unavailable(
    "reads and writes are not counted by table",
    "wait/io/table/%",
    "A timer on each row operation. It counts only tables that are opened afterwards.",
)
_LATCHES_OFF = instrument_unavailable(
    "mutexes and read-write locks are not timed",
    "wait/synch/%",
    "Two timer reads each time one is taken, which can slow a busy server by a tenth or more.",
)


class TableUse(Struct, frozen=True, gc=False):
    name: str
    read_per_second: float
    inserted_per_second: float
    updated_per_second: float
    deleted_per_second: float
    load: float
    """Seconds spent on its rows each second, over all sessions, waits for row locks included."""


class TableIo(Section, frozen=True, kw_only=True):
    tables: Sequence[TableUse] = ()
    """Those in use between the last two readings, costliest first."""
    seconds: float = 0.0


class WaitEvent(Struct, frozen=True, gc=False):
    name: str
    waits_per_second: float
    load: float
    latency: float


class Waits(Section, frozen=True, kw_only=True):
    events: Sequence[WaitEvent] = ()
    seconds: float = 0.0


def _missing(frame: Frame, source: str) -> Unavailable | None:
    return summary_unavailable(
        frame, source, "instruments", None if has_few_tables(frame) else TOO_MANY_TABLES
    )


@topic("table_io", sources=TABLE_IO, export={"table_io": "tables"}, doctor=False)
def read_table_io(snapshot: Snapshot) -> TableIo:
    frame = snapshot.frame
    if missing := _TABLE_IO_OFF if is_off(frame, "table io") else _missing(frame, "table_io"):
        return TableIo(missing=missing)
    counters = ("fetched", "inserted", "updated", "deleted", "milliseconds")
    tables = [
        TableUse(f"{db}.{name}", read, inserted, updated, deleted, milliseconds / 1000)
        for (db, name), (read, inserted, updated, deleted, milliseconds) in rates(
            frame, "table_io", ("db", "name"), counters, MAX_ROWS
        )
        if read or inserted or updated or deleted
    ]
    missing = source_unavailable(frame, "table_io")
    if missing is None and len(frame.latest["table_io"].rows) >= MAX_ROWS:
        missing = Unavailable(
            f"only the {MAX_ROWS} that have taken most time since the server started are followed"
        )
    return TableIo(
        unavailable={"tables": missing} if missing else {},
        age=frame.age("table_io") or 0.0,
        tables=sorted(tables, key=lambda table: (-table.load, -table.read_per_second)),
        seconds=seconds_between(frame, "table_io"),
    )


def _file_events(snapshot: Snapshot) -> list[WaitEvent]:
    """Sum the waits of the files that are read anyway, where the server's own sums cost too much."""
    by_kind: defaultdict[str, list[File]] = defaultdict(list)
    for file in read_file_io(snapshot).files:
        by_kind[file.kind].append(file)
    events = []
    for kind, files in by_kind.items():
        calls = sum(file.reads_per_second + file.writes_per_second for file in files)
        load = sum(file.waiting for file in files)
        events += [WaitEvent(f"io/file/{kind}", calls, load, load / calls)] if calls else []
    return events


@topic(
    "wait_events",
    sources=(*INSTRUMENTS, *WAIT_EVENTS),
    export={"wait_events": "events"},
    doctor=False,
)
def read_waits(snapshot: Snapshot) -> Waits:
    frame = snapshot.frame
    if missing := _missing(frame, "wait_events"):
        return Waits(missing=missing)
    events = [
        WaitEvent(name.removeprefix("wait/"), waits, microseconds / 1e6, microseconds / 1e6 / waits)
        for (name,), (waits, microseconds) in rates(
            frame, "wait_events", ("name",), ("waits", "microseconds"), MAX_ROWS
        )
        if waits
    ]
    if frame.latest["wait_events"].query == "tables":
        events += _file_events(snapshot)
    unavailable = {
        "events": source_unavailable(frame, "wait_events"),
        "latches": _LATCHES_OFF if is_off(frame, "latches") else None,
    }
    return Waits(
        unavailable={name: missing for name, missing in unavailable.items() if missing},
        age=frame.age("wait_events") or 0.0,
        events=sorted(events, key=lambda event: -event.load),
        seconds=seconds_between(frame, "wait_events"),
    )
