"""The little of a server that the fleet screen shows, which can be had without its window."""

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.blind_spots import blind_spots
from mysqltop.model.memory import memory_total
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import report_error
from mysqltop.model.topology import Peers, Ties, ties_of, worst_lag
from mysqltop.readings import State


class Glance(Struct, frozen=True, gc=False):
    """One server at one sample. The figures are None unless it is up."""

    wall: float
    clock: float
    state: State
    since: float | None
    error: str | None
    version: str | None
    ties: Ties = Ties()
    has_blind_spots: bool = True
    queries_per_second: float | None = None
    threads_running: float | None = None
    connections: float | None = None
    lag: float | None = None
    broken_channel: str | None = None
    lock_waits: int | None = None
    history_list_length: float | None = None
    redo_used: float | None = None
    dirty: float | None = None
    memory: float | None = None
    cpu_busy: float | None = None
    disk_busy: float | None = None


def broken_channel(now: Snapshot) -> str | None:
    """The state of the first channel that does not run."""
    for channel in now.replication.channels:
        for state in (channel.applier, channel.receiver):
            if state != "running":
                return "error" if channel.error and state == "stopped" else state
    return None


def read_glance(name: str, peers: Peers) -> Glance:
    now = peers[name].now
    tick, server = now.frame.tick, now.server
    glance = Glance(tick.wall, tick.clock, tick.state, tick.since, tick.error, server.version)
    try:
        glance = replace(glance, ties=ties_of(name, peers))
        if tick.state != "up":
            return glance
        host = now.host
        return replace(
            glance,
            has_blind_spots=bool(blind_spots(now)),
            queries_per_second=server.queries_per_second,
            threads_running=server.threads_running,
            connections=server.connections,
            lag=worst_lag(name, peers),
            broken_channel=broken_channel(now),
            lock_waits=None if now.locks.missing else now.locks.waiting,
            history_list_length=now.purge.history_list_length,
            redo_used=now.redo.used,
            dirty=now.flushing.dirty,
            memory=host.mysqld_resident or memory_total(now.frame),
            cpu_busy=host.cpu_busy,
            disk_busy=host.data_disk.busy if host.data_disk else None,
        )
    except Exception as error:
        report_error(now, "the fleet's row", error)
        return glance
