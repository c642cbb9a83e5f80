"""Who waits for whom."""

from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.section import Section
from mysqltop.parsing.lock_terms import LockKind

MAX_HOLDERS = 20
T = TypeVar("T")


class Holders(NamedTuple, Generic[T]):
    """The answer to "who holds this lock?"."""

    found: Sequence[T]
    probable: bool = False
    suspects: tuple[int, ...] = ()


class LockWait(Struct, frozen=True, gc=False):
    """One session waiting for one holder. A session that waits for several has one for each."""

    kind: LockKind
    """"row", "gap", "metadata", "table", "flush", "global", "backup" or "user"."""
    waiter: int
    """The waiting session's id."""
    blocker: int | None = None
    """The holder's id; None when no session holds the lock, or none can be told."""
    root: int | None = None
    """The session at the head of the chain."""
    xid: str | None = None
    """The detached XA transaction at the head of the chain, as XA COMMIT takes it."""
    object: str | None = None
    """As in shop.orders, or a user-level lock's name."""
    seconds: float = 0.0
    """Seconds that it has waited."""
    index: str | None = None
    mode: str | None = None
    """What the waiter asks for, in the server's words."""
    blocker_mode: str | None = None
    data: str | None = None
    """The key of the row."""
    probable: bool = False
    """The server does not record who holds this lock, so `blocker` is the likeliest session."""
    suspects: tuple[int, ...] = ()
    """Other sessions that could be the holder, when it is probable or unknown."""
    detached: bool = False
    """The chain ends at a transaction that no session owns, whether or not its `xid` is known."""
    place: str | None = None
    """For InnoDB's locks: the same for all that wait for one record."""
    at_most: bool = False
    """Whether `seconds` is only the statement's age, since the wait was not seen to begin."""


class LockNode(Struct, frozen=True, gc=False):
    """One line of the lock tree."""

    session: int | None
    """None for a root that is no session: see `Blocker`."""
    depth: int
    """0 for a root. A node's parent is the nearest earlier node that is one less deep."""
    behind: int
    """How many sessions it blocks, at any depth."""
    wait: LockWait | None = None
    """What it waits for. A root has none, unless it is part of a cycle."""
    holds: tuple[str, ...] = ()
    """What others wait for, in words: "row lock on shop.orders (PRIMARY)"."""
    last: bool = True
    """Whether it is its parent's last child."""
    xid: str | None = None
    probable: bool = False


class Blocker(Struct, frozen=True):
    """The head of a chain: a session, a prepared XA transaction, or (with neither) a holder unknown."""

    session: int | None
    """Its id; None for a prepared XA transaction or an unknown holder."""
    xid: str | None
    waits: Sequence[LockWait]
    """The waits directly on it, longest first."""
    victims: Sequence[int]
    """Ids of the sessions that it blocks, at any depth."""
    seconds: float
    """Seconds of the longest wait among them."""
    holds: tuple[str, ...] = ()
    probable: bool = False
    """Whether it is only the likeliest holder, since the server does not record one."""
    cycle: bool = False
    """It waits in turn for one of its victims: a deadlock that the server has not broken."""
    others: tuple[int, ...] = ()
    """Further sessions that hold the same lock, and must let go as well."""
    suspects: tuple[int, ...] = ()
    detached: bool = False

    def blaming(self, session: int) -> "Blocker":
        """Return this wait with the session as its probable holder."""
        suspects = tuple(suspect for suspect in self.suspects if suspect != session)
        return replace(self, session=session, probable=True, suspects=suspects)


class PreparedTransaction(Struct, frozen=True):
    """An XA transaction between PREPARE and its end."""

    xid: str | None
    """As XA COMMIT takes it. None without the right to run XA RECOVER, and after redaction."""
    session: int | None = None
    """The session that still holds it, if that can be told."""
    seconds: float | None = None
    rows_locked: int | None = None
    rows_modified: int | None = None


class Locks(Section, frozen=True, kw_only=True):
    """Lock waits. Unavailable: `row` and `metadata` if such waits are unseen or unproven, and `prepared`."""

    waits: Sequence[LockWait] = ()
    """Each pair of a waiting session and a holder that blocks it."""
    by_waiter: Mapping[int, LockWait] = {}
    """The wait by which each waiting session hangs in the tree."""
    roots: Sequence[Blocker] = ()
    """The heads of the blocking chains, those with most victims first."""
    tree: Sequence[LockNode] = ()
    """Flat, in the order of display: each root, then those behind it."""
    blockers: frozenset[int] = frozenset()
    """Every session that someone waits for."""
    prepared: Sequence[PreparedTransaction] = ()

    @property
    def waiting(self) -> int:
        """Number of sessions that wait for a lock."""
        return len(self.by_waiter)

    @property
    def longest(self) -> float:
        """Seconds of the longest wait."""
        return max((root.seconds for root in self.roots), default=0.0)
