"""A moment as the document that schema.json describes. Every other format is made from it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mysqltop.advice.finding import Finding
from mysqltop.export.plain import fields, iso_time, plain
from mysqltop.model.ddl import ddl_over
from mysqltop.model.error_log import read_error_log
from mysqltop.model.file_io import read_file_io
from mysqltop.model.flushing import flush_checklist
from mysqltop.model.purge import purge_trend, read_views
from mysqltop.model.redo import redo_trend
from mysqltop.model.rocksdb import read_rocksdb
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.sessions import Session
from mysqltop.model.settings import read_origins
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.tables import read_tables
from mysqltop.model.thread_pool import read_thread_pool
from mysqltop.model.topology import errant_gtids, true_lag
from mysqltop.model.users import read_users
from mysqltop.model.window import Window
from mysqltop.model.workload import read_table_io, read_waits
from mysqltop.readings import number
from mysqltop.timeline import Diagnosis, Moment

SCHEMA = 1

Document = dict[str, Any]
Peers = Mapping[str, Window]


class Part(NamedTuple):
    """One key of a server's document, and the sections whose age and gaps are its own."""

    value: Any
    sections: tuple[Section, ...]
    unavailable: Mapping[str, Unavailable] = {}


def _whole(section: Section, value: Callable[[], Any] | None = None) -> Part:
    if section.missing:
        return Part(None, (section,))
    return Part(value() if value else fields(section), (section,))


def _session(session: Session) -> Document:
    names = ("id", "user", "host", "db", "command", "state", "seconds", "statement", "role", "activity")
    return fields(session, *names, "last_statement", "transaction")


def _sessions(window: Window, _: Peers) -> Part:
    sessions = window.now.sessions
    return _whole(sessions, lambda: [_session(session) for session in sessions.all])


def _innodb(window: Window, _: Peers) -> Part:
    now = window.now
    purge, redo = fields(now.purge), fields(now.redo)
    trend, rates = purge_trend(window), redo_trend(window)
    value = {
        "history_list_length": purge["history_list_length"],
        "history_growth_per_second": plain(trend.growth_per_second),
        "purged_per_second": plain(trend.purged_per_second),
        "read_views": plain(now.derive(read_views)),
        **redo,
        "redo_written_per_hour": plain(rates.written_per_hour),
        "redo_seconds_held": plain(rates.seconds_held),
    }
    unavailable = dict(trend.unavailable)
    if now.purge.missing:
        unavailable["history_list_length"] = now.purge.missing
    if now.redo.missing:
        unavailable.update(
            dict.fromkeys(
                ("lsn", "checkpoint_age", "checkpoint_stall_age", "redo_capacity"), now.redo.missing
            )
        )
    return Part(value, (now.purge, now.redo), unavailable)


def _page_cleaner(window: Window, _: Peers) -> Part:
    flushing = window.now.flushing

    def value() -> Document:
        checklist = [
            {**fields(line, "name", "passed", "seen"), "unavailable": line.missing and str(line.missing)}
            for line in flush_checklist(window)
        ]
        return {**fields(flushing), "checklist": checklist}

    return _whole(flushing, value)


def _replication(window: Window, peers: Peers) -> Part:
    name, replication = window.now.name, window.now.replication
    if replication.missing:
        return _whole(replication)
    value = fields(replication)
    errant = value["errant_gtids"] = errant_gtids(name, peers)
    for entry, channel in zip(value["channels"], replication.channels, strict=True):
        entry["lag"] = plain(true_lag(name, channel, peers))
    unknown = Unavailable("they can be told only with GTIDs on and every source among the targets")
    return Part(
        value, (replication,), {"errant_gtids": unknown} if errant is None and replication.channels else {}
    )


def _cluster(window: Window, _: Peers) -> Part:
    cluster = window.now.cluster
    return _whole(cluster, lambda: fields(cluster) if cluster.kind else None)


def _field(section_of: Callable[[Window], Section], name: str) -> Callable[[Window, Peers], Part]:
    def build(window: Window, _: Peers) -> Part:
        section = section_of(window)
        return _whole(section, lambda: plain(getattr(section, name)))

    return build


def _rows(read: Callable[[Snapshot], Section], name: str) -> Callable[[Window, Peers], Part]:
    return _field(lambda window: window.now.derive(read), name)


def _pairs(source: str) -> Callable[[Window, Peers], Part]:
    def build(window: Window, _: Peers) -> Part:
        frame = window.now.frame
        reading = frame.latest.get(source)
        section = Section(
            missing=None if reading else source_unavailable(frame, source), age=frame.age(source) or 0
        )
        pairs = reading.pairs if reading else {}
        return _whole(section, lambda: {name: _number_or_text(value) for name, value in pairs.items()})

    return build


def _number_or_text(value: Any) -> Any:
    """Only what reads back the same: version 10.10 and a name such as 007 stay text."""
    figure = number(value)
    return figure if isinstance(figure, int) and str(figure) == value else plain(value)


PARTS: dict[str, Callable[[Window, Peers], Part]] = {
    "server": lambda window, _: _whole(window.now.server),
    "sessions": _sessions,
    "lock_waits": _field(lambda window: window.now.locks, "waits"),
    "semaphore_waits": _field(lambda window: window.now.semaphores, "waits"),
    "deadlock": _field(lambda window: window.now.innodb_status, "deadlock"),
    "foreign_key_error": _field(lambda window: window.now.innodb_status, "foreign_key_error"),
    "innodb": _innodb,
    "page_cleaner": _page_cleaner,
    "replication": _replication,
    "cluster": _cluster,
    "memory": lambda window, _: _whole(window.now.memory),
    "host": lambda window, _: _whole(window.now.host),
    "statements": _field(lambda window: window.now.statements, "digests"),
    "table_io": _rows(read_table_io, "tables"),
    "file_io": _rows(read_file_io, "files"),
    "wait_events": _rows(read_waits, "events"),
    "accounts": _rows(read_users, "accounts"),
    "ddl": _field(ddl_over, "changes"),
    "error_log": _rows(read_error_log, "entries"),
    "table_sizes": _rows(read_tables, "sizes"),
    "spare_indexes": _rows(read_tables, "spare_indexes"),
    "thread_pool": lambda window, _: _whole(window.now.derive(read_thread_pool)),
    "rocksdb": lambda window, _: _whole(window.now.derive(read_rocksdb)),
    "status": _pairs("status"),
    "variables": _pairs("variables"),
    "variable_sources": _rows(read_origins, "by_name"),
    "innodb_metrics": _pairs("metrics"),
}


def finding_document(finding: Finding) -> Document:
    names = (
        "id",
        "key",
        "kind",
        "severity",
        "since",
        "title",
        "evidence",
        "sessions",
        "victims",
        "statement",
    )
    return fields(finding, *names, "fix")


def _unavailable(key: str, part: Part) -> dict[str, str]:
    whole = {key: str(part.sections[0].missing)} if all(section.missing for section in part.sections) else {}
    unavailable = {
        name: missing for section in part.sections for name, missing in section.unavailable.items()
    } | dict(part.unavailable)
    return whole | {f"{key}.{name}": str(missing) for name, missing in unavailable.items()}


def server_document(diagnosis: Diagnosis, peers: Peers) -> Document:
    now = diagnosis.now
    parts = {key: build(diagnosis.window, peers) for key, build in PARTS.items()}
    ages = {key: max(section.age for section in part.sections) for key, part in parts.items()}
    return {
        "name": now.name,
        "state": now.state,
        "error": now.frame.tick.error,
        "time": iso_time(now.wall),
        "flavor": now.server.flavor,
        "version": now.server.version,
        "findings": [finding_document(finding) for finding in diagnosis.findings],
        **{key: part.value for key, part in parts.items()},
        "age": {key: round(age, 3) for key, age in ages.items() if age},
        "unavailable": {
            name: reason for key, part in parts.items() for name, reason in _unavailable(key, part).items()
        },
    }


def document(moment: Moment) -> Document:
    peers = {name: diagnosis.window for name, diagnosis in moment.items()}
    return {"schema": SCHEMA, "servers": [server_document(each, peers) for each in moment.values()]}
