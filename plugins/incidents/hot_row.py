from collections import Counter
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.locks import LockWait
from mysqltop.api.statements import normalize

from ._blockers import queue_moves

_SECONDS = 3
_FIXES = (
    Fix("Change the application: update the row last, just before COMMIT, and commit at once."),
    Fix("Spread a counter over several rows, or add up changes and apply them in one statement."),
    Fix("Let fewer connections write to it: a shorter queue is served no slower."),
)


@advisor(
    "hot-row", thresholds={"sessions": 8, "critical_seconds": 5}, panel="locks", explains=("load-spike",)
)
def hot_row(window: Window, context: Context) -> Iterator[Finding]:
    """Many short transactions take turns at one row, so killing any of them changes nothing.

    It is raised when `sessions` or more queue for the row, and the queue moves but does not go away. It is
    critical when a turn takes `critical_seconds` to come.
    """
    now, least = window.now, context.thresholds["sessions"]
    recent = window.last(_SECONDS)
    if now.locks.waiting < least / 2 or len(recent) < 2:
        return
    history = [now.derive(_queues), *(snapshot.derive(_queues) for snapshot in reversed(recent[:-1]))]
    for place, queue in history[0].items():
        lengths = [len(queues.get(place, ())) for queues in history]
        crowded = sum(length >= least for length in lengths) >= 2 and len(queue) >= least / 2
        if crowded and queue_moves(window, place) and not _one_holder(recent, place):
            yield _finding(window, place, queue, context.thresholds["critical_seconds"])


def _queues(snapshot: Snapshot) -> dict[str, list[LockWait]]:
    queues: dict[str, list[LockWait]] = {}
    for wait in snapshot.locks.by_waiter.values():
        if wait.place and wait.kind != "table":
            queues.setdefault(wait.place, []).append(wait)
    return queues


def _one_holder(recent: list[Snapshot], place: str) -> bool:
    """Whether one transaction has held the row for two readings or more, which is row-lock-wait's case."""
    holders = set()
    for snapshot in recent[-max(len(recent) * 2 // 3, 2) :]:
        wait = next(iter(snapshot.derive(_queues).get(place, ())), None)
        session = snapshot.sessions.by_id.get(wait.blocker or 0) if wait else None
        if wait and wait.detached:
            return True
        holders.add((session.id, session.transaction.id) if session and session.transaction else None)
    return len(holders) == 1 and None not in holders


def _finding(window: Window, place: str, queue: list[LockWait], critical_seconds: float) -> Finding:
    now = window.now
    waits = [wait for s in reversed(window.last(_SECONDS)) for wait in s.derive(_queues).get(place, ())[:3]]
    lock = next((wait for wait in waits if wait.index), queue[0])
    sessions = [s for wait in queue[:100] if (s := now.sessions.by_id.get(wait.waiter))]
    texts = [s.statement for s in sessions if s.statement]
    digests = Counter(normalize(text[:300]) for text in texts)
    common = digests.most_common(1)[0][0] if digests else None
    key = ", ".join(filter(None, [lock.index, lock.data and f"key {one_line(lock.data, 30)}"]))
    row = f"one row of {lock.object or 'a table'}" + (f" ({key})" if key else "")
    longest = max(wait.seconds for wait in queue)
    turns = window.rate("Innodb_row_lock_waits", _SECONDS)
    accounts = Counter(session.account for session in sessions).most_common(3)
    return Finding(
        severity="critical" if longest >= critical_seconds else "warning",
        title=f"{len(queue)} short transactions queue for {row}; no one session is to blame",
        key=place,
        evidence=(
            f"The queue moves: {units.count(turns)} row lock waits begin each second, "
            f"and the longest has lasted {units.duration(longest) if longest else 'under a second'}.",
            *(
                f"{units.plural(n, 'waits', 'wait')} in {one_line(digest, 200)}"
                for digest, n in digests.most_common(3)
            ),
            "From " + ", ".join(f"{account} ({count})" for account, count in accounts) + ".",
        ),
        victims=tuple(wait.waiter for wait in queue),
        statement=next((text for text in texts if normalize(text[:300]) == common), None),
        fix=_FIXES,
    )
