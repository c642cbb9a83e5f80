"""Waits for the global read lock, the backup lock and user-level locks."""

from dataclasses import replace

from mysqltop.sandbox import Expected, Stage, incident
from mysqltop.sandbox.incidents.locks.actors import (
    ALTER,
    NOTE,
    PAY,
    blames,
    holding,
    records_metadata_locks,
    sleeping,
    waiting,
    waiting_for_row,
)
from mysqltop.sandbox.incidents.locks.rows import SELL

GLOBAL, USER = "global-read-lock", "user-lock-wait"
NIGHTLY = "SELECT GET_LOCK('nightly', 3600)"


@incident(GLOBAL)
def global_read_lock(stage: Stage) -> Expected:
    """A backup holds FLUSH TABLES WITH READ LOCK, and every writer waits."""
    holder = holding(stage.server, "FLUSH TABLES WITH READ LOCK", user="backup")
    for statement in (NOTE, SELL):
        waiting(stage.server, statement)
    return blames(holder, "global read lock", "wait", proven=records_metadata_locks(stage))


@incident("global-read-lock-among-idlers", GLOBAL, prefer="mariadb")
def among_idlers(stage: Stage) -> Expected:
    """The holder has an ordinary name, among idle connections and an innocent transaction."""
    server = stage.server
    holding(server, "BEGIN", "SELECT * FROM customers", user="report")
    for _ in range(5):
        holding(server, user="app")
    holder = holding(server, "FLUSH TABLES WITH READ LOCK", "SELECT 1", user="batch")
    waiting(server, NOTE)
    return blames(holder, proven=records_metadata_locks(stage))


@incident("global-read-lock-pending", GLOBAL, prefer="9.6")
def pending(stage: Stage) -> Expected:
    """The backup has not got its lock: it waits for a long UPDATE, and all other writers wait for it."""
    holder = sleeping(stage.server, "UPDATE customers SET name = SLEEP(3600) WHERE id = 1", user="batch")
    backup = waiting(stage.server, "FLUSH TABLES WITH READ LOCK", user="backup")
    waiting(stage.server, NOTE)
    expected = blames(holder, "2 sessions", proven=records_metadata_locks(stage))
    return expected if records_metadata_locks(stage) else replace(expected, mend=backup.close)


@incident("backup-lock", GLOBAL, prefer="8.0", cannot={"5.7": "It has no backup lock."})
def backup_lock(stage: Stage) -> Expected:
    """A backup holds the backup lock, and an ALTER waits for it."""
    mariadb = ("BACKUP STAGE START", "BACKUP STAGE BLOCK_DDL")
    taking = ("LOCK INSTANCE FOR BACKUP",) if records_metadata_locks(stage) else mariadb
    holder = holding(stage.server, *taking, user="backup")
    waiting(stage.server, ALTER)
    return blames(holder, proven=records_metadata_locks(stage))


@incident(USER, prefer="5.7")
def user_lock_wait(stage: Stage) -> Expected:
    """A job took a lock with GET_LOCK and hangs, and its next runs queue for it."""
    holding(stage.server, "SELECT GET_LOCK('hourly', 0)", user="report")
    holder = holding(stage.server, NIGHTLY, "SELECT 1")
    for _ in range(2):
        waiting(stage.server, f"{NIGHTLY}, RELEASE_LOCK('nightly')")
    return blames(holder, "nightly")


@incident("two-locks-at-once", USER, prefer="mariadb")
def two_at_once(stage: Stage) -> list[Expected]:
    """A user-level lock and a row lock hold up different sessions at the same time."""
    job = holding(stage.server, NIGHTLY)
    transaction = holding(stage.server, "BEGIN", PAY, user="report")
    waiting(stage.server, NIGHTLY)
    waiting_for_row(stage.server, NOTE)
    return [blames(job), replace(blames(transaction), finding="row-lock-wait")]
