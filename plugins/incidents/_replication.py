"""What the replication and cluster advisors share."""

from collections.abc import Collection
from typing import NamedTuple

from mysqltop.api import Fix, Snapshot, one_line, units
from mysqltop.api.locks import LockWait
from mysqltop.api.replication import Channel
from mysqltop.api.sessions import Session

from ._sessions import describe, end_session


def subject(channel: Channel) -> str:
    return f"Channel '{one_line(channel.name, 30)}'" if channel.name else "Replication"


def backlog(channel: Channel) -> tuple[str, ...]:
    if not channel.behind:
        return ()
    if channel.unapplied_transactions:
        count = units.plural(channel.unapplied_transactions, "transaction")
        return (f"{count} received and not applied: {one_line(channel.unapplied or '', 200)}",)
    return (f"Received up to {channel.read_position}, applied up to {channel.applied_position}",)


class Blocked(NamedTuple):
    """An applier that waits for a lock which no other applier holds."""

    wait: LockWait
    holder: Session | None

    @property
    def who(self) -> str:
        if self.holder:
            return describe(self.holder)
        return f"the prepared XA transaction {self.wait.xid}" if self.wait.xid else "an unknown holder"

    @property
    def by(self) -> str:
        return f"{'probably ' if self.wait.probable and self.holder else ''}blocked by {self.who}"

    @property
    def lock(self) -> str:
        return f"{self.wait.kind} lock" + (f" on {self.wait.object}" if self.wait.object else "")

    @property
    def evidence(self) -> str:
        waited = units.duration(self.wait.seconds)
        return f"Applier thread {self.wait.waiter} has waited {waited} for a {self.lock}, {self.by}"

    def fixes(self, snapshot: Snapshot) -> tuple[Fix, ...]:
        fixes: list[Fix] = []
        if self.holder:
            fixes += end_session(snapshot, self.holder, probable=self.wait.probable)
        elif self.wait.xid:
            text = "Ask its transaction manager how it ended, then commit it or roll it back."
            risk = "The wrong choice leaves this server at odds with the transaction's other branches."
            fixes.append(Fix(text, f"XA ROLLBACK {self.wait.xid}", risk, manual=True))
        else:
            fixes.append(Fix(f"On {snapshot.name}, find the local session that holds the {self.lock}."))
        missing = snapshot.locks.unavailable.get("metadata")
        if missing and missing.sql and (self.wait.probable or self.wait.root is None):
            fixes.append(
                Fix("Have the server record who holds such locks.", missing.sql, missing.cost, missing.undo)
            )
        return tuple(fix.on(snapshot.name) for fix in fixes)


def blocked_applier(snapshot: Snapshot, threads: Collection[int | None] = ()) -> Blocked | None:
    """The longest such wait among these threads, or among all of the server's appliers."""
    sessions = snapshot.sessions.by_id

    def replicates(id: int | None) -> bool:
        return id is not None and id in sessions and sessions[id].role == "replication"

    waits = [
        wait
        for waiter, wait in snapshot.locks.by_waiter.items()
        if (waiter in threads if threads else replicates(waiter)) and not replicates(wait.root)
    ]
    longest = max(waits, key=lambda wait: wait.seconds, default=None)
    return Blocked(longest, sessions.get(longest.root or 0)) if longest else None
