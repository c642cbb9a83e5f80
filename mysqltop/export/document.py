"""A moment as the document that schema.json describes. Every other format is made from it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mysqltop.export.findings import findings_document
from mysqltop.export.plain import fields, iso_time, plain
from mysqltop.model.ddl import ddl_over
from mysqltop.model.flush_checklist import flush_checklist
from mysqltop.model.read_views import read_views
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.topic import Topic, report_error
from mysqltop.model.topics import builtin_topics
from mysqltop.model.topology import errant_gtids, true_lag
from mysqltop.model.trends import purge_trend, redo_trend
from mysqltop.model.window import Window
from mysqltop.readings import number
from mysqltop.timeline import Diagnosis, Moment

SCHEMA = 1

Document = dict[str, Any]
Peers = Mapping[str, Window]


class Part(NamedTuple):
    """One key of a server's document, and the sections that give its age and what is unavailable in it."""

    value: Any
    sections: tuple[Section, ...]
    unavailable: Mapping[str, Unavailable] = {}


Build = Callable[[Window, Peers], Part]


def _whole(section: Section, value: Callable[[], Any] | None = None) -> Part:
    if section.missing:
        return Part(None, (section,))
    return Part(value() if value else fields(section), (section,))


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


def _ddl(window: Window, _: Peers) -> Part:
    ddl = ddl_over(window)
    return _whole(ddl, lambda: plain(ddl.changes))


def _declared(topic: Topic[Any], pick: str | Callable[[Any], object]) -> Build:
    def build(window: Window, _: Peers) -> Part:
        section = topic(window.now)
        return _whole(
            section, lambda: plain(getattr(section, pick) if isinstance(pick, str) else pick(section))
        )

    return build


def _pairs(source: str) -> Build:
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
    """Make it a number only if it reads back the same: version 10.10 and a name such as 007 stay text."""
    figure = number(value)
    return figure if isinstance(figure, int) and str(figure) == value else plain(value)


def part_builders(plugin_topics: Sequence[Topic[Any]] = ()) -> dict[str, Build]:
    """Return how to build each key of a server's document."""
    return {
        **{
            key: _declared(topic, pick)
            for topic in (*builtin_topics(), *plugin_topics)
            for key, pick in topic.export.items()
        },
        # These add what one snapshot cannot tell: trends over the window, and what peers know.
        "innodb": _innodb,
        "page_cleaner": _page_cleaner,
        "replication": _replication,
        "ddl": _ddl,
        # Raw readings, which belong to no topic.
        "status": _pairs("status"),
        "variables": _pairs("variables"),
        "innodb_metrics": _pairs("metrics"),
    }


def _part(key: str, build: Build, window: Window, peers: Peers) -> Part:
    try:
        return build(window, peers)
    except Exception as error:
        return _whole(Section(missing=report_error(window.now, key, error)))


def _unavailable(key: str, part: Part) -> dict[str, str]:
    whole = {key: str(part.sections[0].missing)} if all(section.missing for section in part.sections) else {}
    unavailable = {
        name: missing for section in part.sections for name, missing in section.unavailable.items()
    } | dict(part.unavailable)
    return whole | {f"{key}.{name}": str(missing) for name, missing in unavailable.items()}


def server_document(diagnosis: Diagnosis, peers: Peers, builds: Mapping[str, Build]) -> Document:
    now = diagnosis.now
    parts = {key: _part(key, build, diagnosis.window, peers) for key, build in builds.items()}
    ages = {key: max(section.age for section in part.sections) for key, part in parts.items()}
    return {
        "name": now.name,
        "state": now.state,
        "error": now.frame.tick.error,
        "time": iso_time(now.wall),
        "flavor": now.server.flavor,
        "version": now.server.version,
        **findings_document(diagnosis.findings, peers),
        "not_judged": dict(diagnosis.not_judged),
        **{key: part.value for key, part in parts.items()},
        "age": {key: round(age, 3) for key, age in ages.items() if age},
        "unavailable": {
            name: reason for key, part in parts.items() for name, reason in _unavailable(key, part).items()
        },
    }


def document(moment: Moment, plugin_topics: Sequence[Topic[Any]] = ()) -> Document:
    peers = {name: diagnosis.window for name, diagnosis in moment.items()}
    builds = part_builders(plugin_topics)
    return {"schema": SCHEMA, "servers": [server_document(each, peers, builds) for each in moment.values()]}
