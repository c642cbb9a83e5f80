"""Which of mysqld's files are read and written now."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.section import NEEDS_TWO_READINGS, Section, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Panel, topic
from mysqltop.readings import counter_rate, number
from mysqltop.sources.host import FILES

Kind = Literal["table", "redo", "undo", "doublewrite", "binlog", "relay log", "temporary", "log", "other"]

_KINDS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    ("redo", ("innodb_log_file",)),
    ("doublewrite", ("dblwr",)),
    ("temporary", ("temp_file", "io_cache", "binlog_cache", "/ibtmp", ".ibt ", "#sql")),
    ("undo", ("/undo_0", "/undo0", ".ibu ")),
    ("binlog", ("sql/binlog",)),
    ("relay log", ("sql/relaylog",)),
    ("log", ("sql/slow_log", "sql/query_log")),
    ("table", ("innodb_data_file", "file/myisam/", "file/aria/")),
)


class File(Struct, frozen=True, gc=False):
    name: str
    """Relative to the data directory, if it is inside."""
    kind: Kind
    reads_per_second: float
    writes_per_second: float
    read_bytes_per_second: float
    written_bytes_per_second: float
    waiting: float
    """Seconds spent on it each second, syncs included, over all threads."""


class FileIo(Section, frozen=True, kw_only=True):
    files: Sequence[File] = ()
    """Those in use between the last two readings, the most waited for first."""


def _kind(name: str, event: str) -> Kind:
    text = f"/{name} {event}"
    return next((kind for kind, signs in _KINDS if any(sign in text for sign in signs)), "other")


@topic(
    "file_io",
    sources=FILES,
    export={"file_io": "files"},
    panel=Panel("io", "IO", "i", "Reads and writes by table and by file", ("table", "file")),
    doctor=False,
)
def read_file_io(snapshot: Snapshot) -> FileIo:
    frame = snapshot.frame
    if off := instrumentation_unavailable(frame):
        return FileIo(missing=off)
    now, before = frame.latest.get("file_io"), frame.previous.get("file_io")
    if now is None or before is None:
        return FileIo(missing=source_unavailable(frame, "file_io") or NEEDS_TWO_READINGS)
    old = {row[0]: row[2:] for row in before.rows}
    # A file absent from a list that was cut short has an unknown past; from a whole list, it is new.
    whole = len(before.rows) < 500
    datadir = frame.variable("datadir") or ""
    files = []
    for path, event, *counters in now.rows:
        past = old.get(path) or ([0] * len(counters) if whole else counters)
        rates = [
            counter_rate(number(new), number(was), now.clock - before.clock) or 0.0
            for new, was in zip(counters, past, strict=True)
        ]
        if any(rates):
            name = str(path).removeprefix(datadir)
            reads, writes, read, written, picoseconds = rates
            files.append(
                File(name, _kind(name, str(event)), reads, writes, read, written, picoseconds / 1e12)
            )
    stale = source_unavailable(frame, "file_io")
    return FileIo(
        age=frame.age("file_io") or 0.0,
        unavailable={"files": stale} if stale else {},
        files=sorted(files, key=lambda file: -file.waiting),
    )
