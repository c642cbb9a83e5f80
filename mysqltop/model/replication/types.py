"""A server as replica and as source. GTID sets are text on one line, in the server's own syntax."""

from typing import Literal

from msgspec import Struct

from mysqltop.model.section import Section
from mysqltop.readings import Value, number

Role = Literal["standalone", "primary", "replica", "relay"]
ThreadState = Literal["running", "connecting", "stopped"]
LagBasis = Literal["heartbeat table", "commit timestamps", "stuck worker", "caught up", "reported"]


class ThreadError(Struct, frozen=True):
    code: int
    message: str
    thread: Literal["receiver", "applier", "worker"]
    worker: int | None = None
    gtid: str | None = None
    time: float | None = None


class Worker(Struct, frozen=True, kw_only=True):
    id: int
    session: int | None = None
    thread_id: int | None = None
    running: bool = False
    state: str | None = None
    applying: str | None = None
    """The GTID in hand. MariaDB does not tell."""
    applying_seconds: float | None = None
    last_applied: str | None = None
    lag: float | None = None
    """Seconds since the source committed the transaction in hand, clock skew included."""
    retries: int | None = None
    error: ThreadError | None = None


class Position(Struct, frozen=True, order=True):
    """A place in a source's binary log."""

    sequence: int
    """The number that ends the file's name."""
    offset: int
    file: str

    @classmethod
    def of(cls, file: Value, offset: Value) -> "Position | None":
        sequence, place = number(str(file).rpartition(".")[2]), number(offset)
        return None if sequence is None or place is None else cls(int(sequence), int(place), str(file))

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}"


class Channel(Struct, frozen=True, kw_only=True):
    """One replication channel of a replica."""

    name: str
    """Empty for the default channel."""
    source: str
    """host:port, as this replica dials it."""
    receiver: ThreadState
    """The receiver (I/O) thread: "running", "connecting" or "stopped"."""
    applier: ThreadState
    """The applier (SQL) thread: "running" or "stopped"."""
    reported_lag: float | None = None
    """Seconds_Behind_Source."""
    lag: float | None = None
    """Seconds of lag, less the set delay and clock skew."""
    unapplied_transactions: int | None = None
    error: str | None = None
    """The most telling error: a worker's own, before the coordinator's summary."""
    errors: tuple[ThreadError, ...] = ()
    lag_basis: LagBasis | None = None
    commit_age: float | None = None
    """How old the oldest transaction in hand is, set delay and clock skew included."""
    heartbeat_table_age: float | None = None
    """How old pt-heartbeat's row is, likewise."""
    delay: float = 0.0
    remaining_delay: float | None = None
    heartbeat_period: float | None = None
    heartbeat_age: float | None = None
    """Seconds since the last heartbeat or event, where the server tells."""
    heartbeats: int | None = None
    net_timeout: float | None = None
    source_host: str = ""
    source_port: int = 3306
    source_uuid: str | None = None
    source_server_id: int | None = None
    user: str | None = None
    receiver_state: str = ""
    applier_state: str = ""
    uses_gtids: bool = False
    """Whether it finds its place in the source by GTID."""
    retrieved: str | None = None
    executed: str | None = None
    unapplied: str | None = None
    read_position: Position | None = None
    applied_position: Position | None = None
    unapplied_bytes: int | None = None
    """Known while both positions are in one file."""
    relay_log_bytes: int | None = None
    filters: tuple[str, ...] = ()
    until: str | None = None
    """The UNTIL condition that it was started with."""
    workers: tuple[Worker, ...] = ()

    @property
    def behind(self) -> bool:
        """Whether it has received something that it has not applied."""
        # Each test alone can stay true for ever: after a skipped transaction, or a rotated log.
        return self.unapplied_transactions != 0 and self.read_position != self.applied_position


class SemiSync(Struct, frozen=True, kw_only=True):
    source_enabled: bool = False
    source_active: bool = False
    """False, while enabled, means that it has fallen back to asynchronous."""
    replica_enabled: bool = False
    replica_active: bool = False
    clients: int | None = None
    required_clients: int | None = None
    waiting_sessions: int | None = None
    timeout: float | None = None
    average_wait: float | None = None
    """Seconds that a commit waited for an acknowledgement, over the last tick."""
    unacknowledged_per_second: float | None = None
    fallbacks: int | None = None


class Replica(Struct, frozen=True, kw_only=True):
    """A reader of this server's binary log, as far as this server knows it."""

    host: str | None = None
    port: int | None = None
    server_id: int | None = None
    uuid: str | None = None
    user: str | None = None
    session: int | None = None


class Replication(Section, frozen=True, kw_only=True):
    """The server as a source and as a replica."""

    role: Role | None = None
    """"standalone", "primary", "replica" or "relay" (a replica with replicas); None if unknown."""
    gtid_executed: str | None = None
    channels: tuple[Channel, ...] = ()
    """Its channels as a replica, without Group Replication's own."""
    gtid_gaps: str | None = None
    """The holes in gtid_executed."""
    gtid_mode: str | None = None
    server_uuid: str | None = None
    server_id: int | None = None
    binlog_position: Position | None = None
    semi_sync: SemiSync | None = None
    """None where it is not in use."""
    replicas: tuple[Replica, ...] = ()

    @property
    def lag(self) -> float | None:
        """Seconds of lag on the worst channel."""
        return max((channel.lag for channel in self.channels if channel.lag is not None), default=None)

    def channel(self, name: str) -> Channel | None:
        return next((channel for channel in self.channels if channel.name == name), None)
