"""The end of the server's error log."""

from collections.abc import Sequence

from msgspec import Struct

from mysqltop.model.log_episodes import LogEpisode, read_log_episodes
from mysqltop.model.rows import select
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Panel, topic
from mysqltop.sources.error_log import SOURCES


class Entry(Struct, frozen=True, gc=False):
    time: float
    level: str
    """System, Error, Warning or Note."""
    code: str | None
    subsystem: str | None
    message: str | None
    """None after redaction."""


class ErrorLog(Section, frozen=True, kw_only=True):
    entries: Sequence[Entry] = ()
    """Newest first."""


_MILD = {
    "server-restart": "System",
    "crash-recovery": "System",
    "deadlock": "Note",
    "aborted-connections": "Note",
}


def _entry(episode: LogEpisode) -> Entry:
    """An episode of a log file as one entry."""
    message = "\n".join((f"{episode.title}.", *episode.messages))
    return Entry(episode.time, _MILD.get(episode.id, "Error"), None, None, message)


@topic(
    "error_log",
    sources=SOURCES,
    export={"error_log": "entries"},
    panel=Panel("errors", "Error log", "L", "Its last entries", ("all", "warnings", "errors")),
    doctor=False,
)
def read_error_log(snapshot: Snapshot) -> ErrorLog:
    frame = snapshot.frame
    if "error_log" not in frame.latest and not (file := read_log_episodes(snapshot)).missing:
        return ErrorLog(entries=[_entry(episode) for episode in reversed(file.all)])
    written = frame.status("Error_log_latest_write")
    if "status" in frame.latest and written is None:
        path = frame.variable("log_error") or "stderr"
        where = "mysqld's standard error, often in the system's journal" if path == "stderr" else path
        return ErrorLog(
            missing=Unavailable("only MySQL 8.0.22 and later serve their log by SQL", f"read {where}")
        )
    if frame.variable("performance_schema") == "OFF":
        return ErrorLog(missing=PERFORMANCE_SCHEMA_OFF)
    missing = source_unavailable(frame, "error_log")
    if "error_log" not in frame.latest:
        return ErrorLog(missing=missing)
    rows = select(frame, "error_log", "microseconds", "level", "code", "subsystem", "message")
    entries = [Entry((row[0] or 0) / 1e6, *row[1:]) for row in rows]
    # It is read when it grows, so an old reading is still the present.
    behind = (written or 0) > (rows[0][0] or 0 if rows else 0)
    return ErrorLog(
        unavailable={"entries": missing} if missing else {},
        age=behind * (frame.age("error_log") or 0.0),
        entries=entries,
    )
