"""What Group Replication and Galera have in common."""

from typing import Literal

from msgspec import Struct

from mysqltop.model.section import Section


class Member(Struct, frozen=True, kw_only=True):
    """One member. Galera tells its state and queues to it alone: see `topology.cluster_members`."""

    id: str
    address: str
    """host:port for clients."""
    local: bool = False
    state: str | None = None
    """In the server's words: ONLINE, UNREACHABLE, Synced, Donor/Desynced."""
    healthy: bool = True
    role: Literal["primary", "secondary"] | None = None
    version: str | None = None
    certifier_queue: int | None = None
    applier_queue: int | None = None
    send_queue: int | None = None
    conflicts: int | None = None
    conflicts_per_second: float | None = None
    throttling: bool = False
    """Whether it is making the others slow down."""


class FlowControl(Struct, frozen=True, kw_only=True):
    active: bool = False
    paused: float | None = None
    """The share of the last tick in which writes were paused. Galera alone tells."""
    causes: tuple[str, ...] = ()
    """The addresses of the members that cause it, as far as this member can tell."""
    applier_limit: int | None = None
    """The queue length at which it starts; None when it is turned off."""
    certifier_limit: int | None = None


class Cluster(Section, frozen=True, kw_only=True):
    """The Group Replication or Galera cluster, as this member sees it."""

    kind: Literal["group_replication", "galera"] | None = None
    """"group_replication" or "galera"; None for a server that is in no cluster."""
    name: str | None = None
    id: str | None = None
    """The same on every member."""
    state: str | None = None
    """This member's state, in the server's words."""
    members: tuple[Member, ...] = ()
    configured: tuple[str, ...] = ()
    """The group addresses that this member was told to look for."""
    has_quorum: bool | None = None
    """Whether this member is in a partition that has a majority."""
    tolerated_losses: int | None = None
    """How many more members can fail at once while the rest go on writing."""
    flow_control: FlowControl | None = None
    conflicts_per_second: float | None = None

    @property
    def local(self) -> Member | None:
        return next((member for member in self.members if member.local), None)


def tolerated_losses(size: int, alive: int) -> int:
    """Count the members that may still fail, while over half of the last agreed membership lives."""
    return max(alive - (size // 2 + 1), 0)
