from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.locks import Blocker
from mysqltop.api.sessions import Session
from mysqltop.api.statements import normalize, verb_of

from ._blocked import CONSEQUENCES, THRESHOLDS, blocked_finding, culprits, release_fixes
from ._blockers import lasting_blockers

_LONG_WORK_SECONDS = 5


@advisor("metadata-lock-wait", thresholds=THRESHOLDS, panel="locks", explains=CONSEQUENCES)
def metadata_lock_wait(window: Window, context: Context) -> Iterator[Finding]:
    """Sessions are blocked on a whole table: by DDL that waits for an open transaction, or by LOCK TABLES.

    It names the holder, not the waiting ALTER, once someone has waited `seconds`. It is critical after
    `critical_seconds`, or when `critical_sessions` wait.
    """
    now = window.now
    for root in lasting_blockers(window, ("metadata", "table"), context.thresholds["seconds"]):
        lead, holders = root.waits[0], culprits(now, root)
        lone_statements = lead.blocker_mode not in ("SHARED_READ_ONLY", "SHARED_NO_READ_WRITE") and all(
            s.transaction is None or s.transaction.autocommit_read or verb_of(s.statement) == "ddl"
            for s in holders
        )
        fixes = release_fixes(now, root, cancel=lone_statements)
        evidence = []
        if ddl := _waiting_ddl(now, root):
            evidence.append(
                f"Session {ddl.id} needs the table to itself, and blocks every later statement on it: "
                + one_line(ddl.statement or "", 200)
            )
            worked = _seconds_of_work(window, root, ddl)
            cancel = _cancel(ddl, worked, root.probable or root.session is None)
            unseen = "transactions" in now.sessions.unavailable
            harmless = not any(s.transaction.rows_modified if s.transaction else unseen for s in holders)
            fixes = [*fixes, cancel] if worked or harmless or root.probable else [cancel, *fixes]
        lock = f"{lead.kind} lock" + (f" on {lead.object}" if lead.object else "")
        yield blocked_finding(now, root, context.thresholds, lock, fixes, evidence)


def _waiting_ddl(now: Snapshot, root: Blocker) -> Session | None:
    waiters = filter(None, (now.sessions.by_id.get(wait.waiter) for wait in root.waits[:10]))
    return next((s for s in waiters if s.killable and verb_of(s.statement) in ("ddl", "lock tables")), None)


def _seconds_of_work(window: Window, root: Blocker, ddl: Session) -> float:
    """Seconds that the DDL ran before it began to wait, or 0 if few.

    An online ALTER waits a second time at its end, when all its work is done.
    """
    now = window.now
    holder = now.sessions.by_id.get(root.session or 0)
    # It cannot have waited for this holder before the holder's transaction began.
    worked = ddl.seconds - holder.transaction.seconds if holder and holder.transaction else 0
    for snapshot in reversed(window.last(ddl.seconds)):
        earlier = snapshot.sessions.by_id.get(ddl.id)
        if earlier and earlier.statement == ddl.statement and ddl.id not in snapshot.locks.by_waiter:
            worked = max(worked, earlier.seconds)
            break
    return worked if worked >= _LONG_WORK_SECONDS else 0


def _cancel(ddl: Session, worked: float, unproven: bool) -> Fix:
    what = " ".join(normalize(ddl.statement or "").upper().split()[:2])
    sql = f"KILL QUERY {ddl.id}"
    risk = "It must be run again later. Any work that it did before it began to wait is lost."
    if worked:
        risk = f"It has worked for at least {units.duration(worked)}, and all of that is thrown away."
    if unproven:
        return Fix(f"Or let the queue go by cancelling the {what}: {sql}.", risk=risk, manual=True)
    return Fix(f"Cancel the {what} in session {ddl.id}, which lets the queue go.", sql, risk)
