"""One server at one tick."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from mysqltop.model.cluster import Cluster, read_cluster
from mysqltop.model.flushing import Flushing, read_flushing
from mysqltop.model.host import Host, read_host
from mysqltop.model.innodb_status import InnodbStatus, read_innodb_status
from mysqltop.model.locks import Locks, read_locks
from mysqltop.model.memory import Memory, read_memory
from mysqltop.model.purge import Purge, read_purge
from mysqltop.model.redo import Redo, read_redo
from mysqltop.model.replication import Replication, read_replication
from mysqltop.model.semaphores import Semaphores, read_semaphores
from mysqltop.model.server import Server, read_server
from mysqltop.model.sessions import Sessions, read_sessions
from mysqltop.model.statements import Statements, read_statements
from mysqltop.readings import Frame

T = TypeVar("T")


class Snapshot:
    """A pure function of one frame. Each section is built when first asked for, and then kept."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.name = frame.tick.server
        self.state = frame.tick.state
        self.wall = frame.tick.wall
        self.clock = frame.tick.clock
        self._derived: dict[object, Any] = {}

    def derive(self, build: "Callable[[Snapshot], T]") -> T:
        """`build(self)`, remembered: for sections that have no property here."""
        derived = self._derived
        if build not in derived:
            derived[build] = build(self)
        return derived[build]  # type: ignore[no-any-return]

    def drop_cached_sections(self) -> None:
        """Let go of the bulky sections. One that is asked for later is built again, the same."""
        self._derived = {}
        for name in ("sessions", "locks", "statements", "memory", "innodb_status"):
            vars(self).pop(name, None)

    @cached_property
    def server(self) -> Server:
        return read_server(self.frame)

    @cached_property
    def sessions(self) -> Sessions:
        return read_sessions(self)

    @cached_property
    def locks(self) -> Locks:
        return read_locks(self)

    @cached_property
    def statements(self) -> Statements:
        return read_statements(self)

    @cached_property
    def innodb_status(self) -> InnodbStatus:
        return read_innodb_status(self)

    @cached_property
    def semaphores(self) -> Semaphores:
        return read_semaphores(self)

    @cached_property
    def purge(self) -> Purge:
        return read_purge(self)

    @cached_property
    def redo(self) -> Redo:
        return read_redo(self)

    @cached_property
    def flushing(self) -> Flushing:
        return read_flushing(self)

    @cached_property
    def replication(self) -> Replication:
        return read_replication(self)

    @cached_property
    def cluster(self) -> Cluster:
        return read_cluster(self)

    @cached_property
    def memory(self) -> Memory:
        return read_memory(self)

    @cached_property
    def host(self) -> Host:
        return read_host(self)
