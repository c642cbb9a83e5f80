"""The readers of an Aurora cluster. They share the writer's storage, so they have no replication channel."""

from msgspec import Struct

from mysqltop.model.provider import provider_of
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import topic
from mysqltop.readings import number
from mysqltop.sources.provider import AURORA_INSTANCES

_STALE_SECONDS = 300
"""The row of a deleted instance stays, but is no longer updated."""
_NO_READ_VIEWS = Unavailable("this version does not tell its readers' oldest read views", "watch the readers")


class AuroraReader(Struct, frozen=True):
    name: str
    """The DB instance's identifier."""
    lag: float | None = None
    """Seconds."""
    oldest_read_view: int | None = None
    """The transaction id up to which it lets the writer purge."""
    local: bool = False


class Aurora(Section, frozen=True, kw_only=True):
    """Aurora's readers; none on any other server."""

    is_writer: bool = False
    readers: tuple[AuroraReader, ...] = ()


@topic("aurora", sources=[AURORA_INSTANCES], export={"aurora_readers": "readers"})
def read_aurora(snapshot: Snapshot) -> Aurora:
    frame = snapshot.frame
    if provider_of(frame) != "aurora":
        return Aurora()
    if missing := source_unavailable(frame, AURORA_INSTANCES.name):
        return Aurora(missing=missing)
    readers = []
    for row in frame.records(AURORA_INSTANCES.name):
        if not row["is_writer"] and (number(row["updated_ago"]) or 0) < _STALE_SECONDS:
            lag, view = number(row["lag_milliseconds"]), number(row.get("oldest_read_view"))
            local = row["name"] == frame.variable("aurora_server_id")
            readers.append(AuroraReader(row["name"], lag and lag / 1000, int(view) if view else None, local))
    untold = readers and frame.latest[AURORA_INSTANCES.name].query != "read views"
    return Aurora(
        unavailable={"oldest_read_view": _NO_READ_VIEWS} if untold else {},
        age=frame.age(AURORA_INSTANCES.name) or 0.0,
        is_writer=not frame.enabled("innodb_read_only"),
        readers=tuple(readers),
    )
