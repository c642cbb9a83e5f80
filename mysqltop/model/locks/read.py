"""Gathering every kind of wait into one graph."""

from collections.abc import Sequence

from msgspec.structs import replace

from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.locks import graph
from mysqltop.model.locks.clues import Clues
from mysqltop.model.locks.inferred import inferred_waits
from mysqltop.model.locks.metadata import read_tickets, recorded_waits
from mysqltop.model.locks.prepared import read_prepared
from mysqltop.model.locks.rows import SETTLED_SECONDS, row_waits
from mysqltop.model.locks.types import Locks, LockWait
from mysqltop.model.locks.wait_starts import with_time_waited
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Unavailable, source_unavailable
from mysqltop.model.server import read_server
from mysqltop.model.sessions import Sessions, read_sessions
from mysqltop.model.sessions.transactions import uses_status
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.parsing.lock_terms import MDL_INSTRUMENT, waited_lock
from mysqltop.parsing.sql_summary import Table
from mysqltop.readings import Frame, columns
from mysqltop.sources import row_locks
from mysqltop.sources.locks import SOURCES
from mysqltop.text import sql_string

XA_RECOVER_DENIED = 1401
"""MySQL reports the missing privilege as a fatal error in a transaction."""
_UNRECORDED = "the server does not record who holds metadata locks"
_INSTRUMENT = (
    f"UPDATE performance_schema.setup_instruments SET ENABLED = '{{}}' WHERE NAME = '{MDL_INSTRUMENT}'"
)
_INSTRUMENT_OFF = Unavailable(
    _UNRECORDED,
    "locks that are already held stay unseen",
    _INSTRUMENT.format("YES"),
    _INSTRUMENT.format("NO"),
    "a little CPU for each statement; MySQL 8 has it on by default",
)
_PLUGIN_ABSENT = Unavailable(
    _UNRECORDED,
    "it shows the locks that are already held too",
    "INSTALL SONAME 'metadata_lock_info'",
    "UNINSTALL SONAME 'metadata_lock_info'",
    "nothing until it is read",
)


@topic(
    "locks",
    sources=(*SOURCES, *row_locks.SOURCES),
    export={"lock_waits": "waits"},
    panel=Panel("locks", "Lock waits", "2", "Who blocks whom", ("waits", "deadlock", "foreign key")),
)
def read_locks(snapshot: BaseSnapshot) -> Locks:
    frame = snapshot.frame
    if "sessions" not in frame.latest and "innodb_status" not in frame.latest:
        return Locks(missing=source_unavailable(frame, "sessions"))
    unavailable = _unavailable(snapshot)
    age = frame.age("sessions") or 0.0
    in_a_wait_state = any(map(waited_lock, set(columns(frame, "sessions", "state"))))
    in_a_row_wait = any(columns(frame, "transactions", "requested_lock")) or uses_status(snapshot)
    has_prepared = "prepared" in frame.failures or any(columns(frame, "prepared", "gtrid_length"))
    if not (in_a_wait_state or in_a_row_wait or has_prepared):
        return Locks(unavailable=unavailable, age=age)

    sessions = read_sessions(snapshot)
    waits = row_waits(snapshot) if in_a_row_wait else []
    if in_a_wait_state:
        waits += _server_waits(frame, sessions, {wait.waiter for wait in waits})
    prepared = read_prepared(snapshot) if has_prepared else ()
    detached = [found for found in prepared if found.session is None]
    locks = graph.build(waits, detached[0].xid if len(detached) == 1 else None)
    return replace(locks, unavailable=unavailable, age=age, prepared=prepared)


def _server_waits(frame: Frame, sessions: Sessions, placed: set[int]) -> Sequence[LockWait]:
    """Waits for the locks above InnoDB: proven where the server records them, and otherwise inferred."""
    waiters = [s for s in sessions.all if waited_lock(s.state) and s.id not in placed and s.role != "monitor"]
    ids = {waiter.id for waiter in waiters}
    recorded = [wait for wait in recorded_waits(read_tickets(frame, sessions, waiters)) if wait.waiter in ids]
    waits = [wait for wait in recorded if wait.blocker is not None or wait.detached]
    rest = ids - {wait.waiter for wait in waits}
    if rest and "metadata_locks" in frame.latest:
        # The lock may just have been released, between our reading of the sessions and that of the locks.
        for waiter in waiters:
            kind = waited_lock(waiter.state)
            if waiter.id in rest and kind == "metadata" and waiter.seconds < SETTLED_SECONDS:
                waits.append(LockWait(kind, waiter.id, seconds=waiter.seconds))
                rest.remove(waiter.id)
    if rest:
        tables = {w.waiter: Table(*w.object.split(".", 1)) for w in recorded if w.object and "." in w.object}
        unproven = [waiter for waiter in waiters if waiter.id in rest]
        waits += inferred_waits(frame, sessions, Clues(frame, sessions), unproven, tables)
    return with_time_waited(frame, sessions, waits)


def _failure(frame: Frame, *sources: str) -> Unavailable | None:
    return next((source_unavailable(frame, source) for source in sources if source in frame.failures), None)


def _unavailable(snapshot: BaseSnapshot) -> dict[str, Unavailable]:
    frame = snapshot.frame
    row = _failure(frame, "row_lock_waits") or (
        None if uses_status(snapshot) else _failure(frame, "transactions")
    )
    unavailable = {
        "row": row or _row_locks_not_in_file(snapshot),
        "metadata": _metadata_unavailable(snapshot),
        "prepared": _prepared_unavailable(snapshot),
    }
    return {name: missing for name, missing in unavailable.items() if missing}


def _row_locks_not_in_file(snapshot: BaseSnapshot) -> Unavailable | None:
    frame = snapshot.frame
    if not frame.tick.imported or "transactions" in frame.latest:
        return None
    status, waits = read_innodb_status(snapshot), frame.status("Innodb_row_lock_current_waits")
    if waits == 0 or status.transactions or status.history_list_length is not None:
        return None
    known = f"{waits} wait for rows, but which and for whom is" if waits else "waits for rows are"
    return Unavailable(f"{known} not in this file", "add the output of SHOW ENGINE INNODB STATUS")


def _prepared_unavailable(snapshot: BaseSnapshot) -> Unavailable | None:
    failure, account = snapshot.frame.failures.get("prepared"), read_server(snapshot).account
    if failure is None or failure.code != XA_RECOVER_DENIED or account is None:
        return _failure(snapshot.frame, "prepared")
    user, _, host = account.rpartition("@")
    grant = f"GRANT XA_RECOVER_ADMIN ON *.* TO {sql_string(user)}@{sql_string(host)}"
    return Unavailable("this account may not list prepared XA transactions", sql=grant)


def _metadata_unavailable(snapshot: BaseSnapshot) -> Unavailable | None:
    frame = snapshot.frame
    if "sessions" not in frame.latest:
        return Unavailable("InnoDB's status shows only InnoDB's own locks")
    if frame.value("lock_instruments", "metadata_lock_info") == "YES":
        return _failure(frame, "metadata_locks")
    if frame.value("lock_instruments", MDL_INSTRUMENT) == "YES":
        return instrumentation_unavailable(frame) or _failure(frame, "metadata_locks")
    if read_server(snapshot).flavor == "mariadb":
        return _PLUGIN_ABSENT
    if frame.variable("performance_schema") == "OFF":
        return PERFORMANCE_SCHEMA_OFF
    return source_unavailable(frame, "lock_instruments") or _INSTRUMENT_OFF
