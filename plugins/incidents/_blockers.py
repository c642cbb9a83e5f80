"""Which heads of lock chains have blocked long enough to be blamed."""

from collections.abc import Iterator

from mysqltop.api import Snapshot, Window
from mysqltop.api.locks import Blocker, LockKind

_LONG_QUEUE = 8
_MAX_ROOTS = 30
_SETTLE_SECONDS = 2
_INNODB = ("row", "gap")


def lasting_blockers(window: Window, kinds: tuple[LockKind, ...], seconds: float) -> Iterator[Blocker]:
    """The chain heads that have blocked clients for `seconds` with a lock of these kinds.

    Only a root's longest direct wait counts, so that each root belongs to one advisor.
    """
    now = window.now
    for root in now.locks.roots[:_MAX_ROOTS]:
        if root.waits[0].kind not in kinds or not _hurts_clients(now, root):
            continue
        if _has_lasted(window, root, seconds) and not _is_transient(window, root):
            yield root if root.session is not None or root.detached else _with_earlier_holder(window, root)


def _hurts_clients(now: Snapshot, root: Blocker) -> bool:
    """Whether a client is blocked. When only replication is, replication-lag reports it."""
    by_id = now.sessions.by_id
    return root.cycle or any(id not in by_id or by_id[id].role == "client" for id in root.victims)


def _has_lasted(window: Window, root: Blocker, seconds: float) -> bool:
    lead = root.waits[0]
    if lead.seconds < seconds:
        # Victims with a short lock time-out give up and come back, so none of them ever waits for long.
        return root.session is not None and _has_kept_blocking(window, root.session, seconds)
    if lead.place is not None:
        return True
    # The statement's age may be all that is known, and a long ALTER may have begun to wait a moment ago.
    recent = [s for s in window.last(seconds) if window.now.clock - s.clock < seconds - 1.1]
    return all(lead.waiter in s.locks.by_waiter or s.locks.missing for s in recent)


def _has_kept_blocking(window: Window, session: int, seconds: float) -> bool:
    """Whether one transaction has blocked throughout, rather than committing and locking anew."""
    holder = window.now.sessions.by_id.get(session)
    age = (
        0 if holder is None else max(holder.seconds, holder.transaction.seconds if holder.transaction else 0)
    )
    if age < seconds + 1 or not window.covers(seconds):
        return False
    blocking = [session in snapshot.locks.blockers for snapshot in window.last(seconds)]
    return blocking[0] and sum(blocking) >= 0.75 * len(blocking)


def _is_transient(window: Window, root: Blocker) -> bool:
    """Whether the queue moves, and this root is only the one whose turn it is."""
    now, lead = window.now, root.waits[0]
    earlier = window.last(_SETTLE_SECONDS)[:-1]
    if root.detached or root.cycle:
        return False
    if root.session is None:
        moved = any(lead.waiter not in s.locks.by_waiter for s in earlier[-1:])
        return moved or (lead.kind in _INNODB and queue_moves(window, lead.place))
    if any(root.session in snapshot.locks.by_waiter for snapshot in earlier):
        return True
    holder = now.sessions.by_id.get(root.session)
    if holder is None:
        return "all" not in now.sessions.unavailable
    if lead.kind not in _INNODB:
        return False
    if holder.transaction and holder.transaction.seconds < _SETTLE_SECONDS:
        return True
    return (
        not earlier
        and len(root.waits) >= _LONG_QUEUE
        and not (holder.idle and holder.seconds >= _SETTLE_SECONDS)
    )


def queue_moves(window: Window, place: str | None) -> bool:
    """Whether some who waited at this place a moment ago have had their turn, rather than timed out."""
    now, before = window.now, window.ago(_SETTLE_SECONDS)
    timeouts = window.rate("lock_timeouts", _SETTLE_SECONDS, "metrics") or 0
    if before is now or 2 * timeouts > (window.rate("Innodb_row_lock_waits", _SETTLE_SECONDS) or 0):
        return False
    waiting = {(t.session, t.id) for t in now.sessions.transactions if t.waits_at == place}
    return any(t.waits_at == place and (t.session, t.id) not in waiting for t in before.sessions.transactions)


def _with_earlier_holder(window: Window, root: Blocker) -> Blocker:
    """Name the suspect that the server itself named, while the queue was still short enough to ask about."""
    lead = root.waits[0]
    for snapshot in reversed(window.last(lead.seconds)[:-1] if lead.place and root.suspects else ()):
        wait = snapshot.locks.by_waiter.get(lead.waiter)
        if wait and wait.place == lead.place and wait.blocker and wait.blocker in root.suspects:
            return root.blaming(wait.blocker)
    return root
