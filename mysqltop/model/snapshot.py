"""One server at one tick."""

from mysqltop.model.cluster import read_cluster
from mysqltop.model.flushing import read_flushing
from mysqltop.model.host import read_host
from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.locks import read_locks
from mysqltop.model.memory import read_memory
from mysqltop.model.purge import read_purge
from mysqltop.model.redo import read_redo
from mysqltop.model.replication import read_replication
from mysqltop.model.semaphores import read_semaphores
from mysqltop.model.server import read_server
from mysqltop.model.sessions import read_sessions
from mysqltop.model.statements import read_statements
from mysqltop.model.topic import BaseSnapshot


class Snapshot(BaseSnapshot):
    """One server at one sample. Each section is built from the frame when first asked for, and then kept.

    A topic that has no attribute here is called with the snapshot: `read_users(snapshot)`.
    """

    server = read_server
    """Who the server is, and its headline load."""
    sessions = read_sessions
    """The sessions and their transactions."""
    locks = read_locks
    """Who is blocked by whom, over every kind of lock."""
    statements = read_statements
    """Statement digests, with what each costs now."""
    innodb_status = read_innodb_status
    """SHOW ENGINE INNODB STATUS, parsed."""
    semaphores = read_semaphores
    """Long semaphore waits inside InnoDB."""
    purge = read_purge
    """The history list length, and purge's settings."""
    redo = read_redo
    """The checkpoint age against the size of the redo log."""
    flushing = read_flushing
    """The page cleaner: dirty and free pages, and how fast they are written."""
    replication = read_replication
    """Channels, GTIDs and replicas."""
    cluster = read_cluster
    """Group Replication or Galera, as this member sees it."""
    memory = read_memory
    """Memory by instrument and by session."""
    host = read_host
    """The machine that mysqld runs on."""

    def drop_cached_sections(self) -> None:
        """Let go of the bulky sections. One that is asked for later is built again, the same."""
        self._derived = {}
        for name in ("sessions", "locks", "statements", "memory", "innodb_status"):
            vars(self).pop(name, None)
