"""Sessions and their transactions."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from mysqltop.model.section import Section

Role = Literal["client", "replication", "system", "monitor"]
"""`monitor` is one of our own sampling connections."""

Activity = Literal[
    "running",
    "row lock",
    "metadata lock",
    "other lock",
    "sort or temp table",
    "commit",
    "network",
    "sleep",
    "idle in transaction",
    "idle",
]

ACTIVE: tuple[Activity, ...] = (
    "running",
    "row lock",
    "metadata lock",
    "other lock",
    "sort or temp table",
    "commit",
    "network",
    "sleep",
)
"""What an active session can be doing, in the order in which a chart stacks them."""


def without_port(host: str) -> str:
    """Remove the port from a host as the process list gives it."""
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() and not name.endswith(":") else host


class Transaction(Struct, frozen=True, gc=False):
    """An open InnoDB transaction."""

    id: str
    """InnoDB's id. It changes at the first write, and read-only transactions share or reuse theirs."""
    session: int | None
    """Its session's id; None for a detached XA transaction, or one in crash recovery."""
    started: int
    """Unix time by the server's clock. With `session`, it tells this transaction from the next."""
    seconds: float
    """Seconds since it started."""
    state: str = "RUNNING"
    """RUNNING, LOCK WAIT, ROLLING BACK or COMMITTING."""
    rows_locked: int | None = None
    """Number of rows locked, by InnoDB's estimate."""
    rows_modified: int | None = None
    """Number of rows inserted, updated and deleted."""
    tables_locked: int | None = None
    isolation: str | None = None
    """As in "REPEATABLE READ"."""
    autocommit_read: bool = False
    """A lone SELECT that takes no locks."""
    waited: float | None = None
    """Seconds in its present lock wait."""
    last_statement: str | None = None
    """What it runs, or what it last ran if it is idle."""
    waits_at: str | None = None
    """The place of the lock that it waits for: "space:page:record", or a table's id."""

    @property
    def rolling_back(self) -> bool:
        return self.state == "ROLLING BACK"


class Execution(Struct, frozen=True, gc=False):
    """performance_schema's record of a session's running statement, or of its last one."""

    id: int
    """The event id, which grows with each statement of the session."""
    text: str | None = None
    running: bool = False
    digest: str | None = None
    rows_examined: int | None = None
    """For a running statement an estimate, from the rate at which its session reads rows."""
    rows_sent: int | None = None
    no_index_used: bool = False
    full_joins: int = 0
    disk_temp_tables: int = 0


class Session(Struct, frozen=True, gc=False):
    """One row of the process list."""

    id: int
    """The process list id, as KILL takes it."""
    user: str
    host: str
    """With the client's port, where the server reports it."""
    db: str | None
    """Its default database."""
    command: str
    state: str
    """The process list's State."""
    seconds: int
    """Seconds in its present command."""
    statement: str | None
    """What it runs now; None while it is idle."""
    since: int = 0
    """When the command began, in Unix time by the server's clock; readings can differ by a second."""
    role: Role = "client"
    activity: Activity = "idle"
    transaction: Transaction | None = None
    """Its open InnoDB transaction, or None."""
    thread_id: int | None = None
    """performance_schema's id. Known at least wherever `execution` is."""
    execution: Execution | None = None
    """Read only for sessions that matter: in a transaction, running for a while, or holding a lock."""
    program: str | None = None
    """The client's name for itself, such as mysqldump. Read for the same sessions."""

    @property
    def idle(self) -> bool:
        """Whether its command is Sleep."""
        return self.command == "Sleep"

    @property
    def active(self) -> bool:
        """Whether it is executing for a client or for replication, rather than waiting for work."""
        return self.activity in ACTIVE

    @property
    def address(self) -> str:
        """The host without the port."""
        return without_port(self.host)

    @property
    def account(self) -> str:
        """user@host, without the port."""
        return f"{self.user}@{self.address}" if self.host else self.user

    @property
    def last_statement(self) -> str | None:
        """What it runs, or else what it last ran, if that is known."""
        return self.statement or (self.execution.text if self.execution else None)

    @property
    def rolling_back(self) -> bool:
        return self.transaction is not None and self.transaction.rolling_back

    @property
    def killable(self) -> bool:
        """Whether a kill may be offered."""
        return self.role == "client" and self.command != "Killed" and not self.rolling_back


class Sessions(Section, frozen=True, kw_only=True):
    """The process list. Unavailable: `transactions`, `last_statement`, and `all` if some are hidden."""

    all: Sequence[Session] = ()
    """Every session, with the server's own threads and ours."""
    by_id: Mapping[int, Session] = {}
    """The same, by process list id."""
    transactions: Sequence[Transaction] = ()
    """Oldest first, with those that no session owns."""
    activity: Mapping[Activity, int] = {}
    """How many sessions do what, leaving out our own."""
    now: int = 0
    """Unix time by the server's clock."""

    @property
    def active(self) -> list[Session]:
        """The active sessions, without our own."""
        return [s for s in self.all if s.activity in ACTIVE and s.role != "monitor"]
