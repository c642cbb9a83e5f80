"""The finding about a lock chain: its wording, evidence and fixes, for every kind of lock."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mysqltop.api import Finding, Fix, Snapshot, one_line, units
from mysqltop.api.locks import Blocker, LockWait
from mysqltop.api.sessions import Session
from mysqltop.api.statements import normalize

from ._sessions import describe, end_session, facts

THRESHOLDS = {"seconds": 3, "critical_seconds": 30, "critical_sessions": 5}
CONSEQUENCES = ("runaway-query", "purge-blocked", "replication-lag", "connections-exhausted", "prepared-xa")
_MAX_NORMALIZED = 200


def culprits(now: Snapshot, root: Blocker) -> list[Session]:
    """The root's session, and those that share its lock without heading a chain of their own."""
    heads = {other.session for other in now.locks.roots}
    ids = [root.session, *(id for id in root.others if id not in heads)]
    return [now.sessions.by_id[id] for id in ids if id is not None and id in now.sessions.by_id]


def release_fixes(now: Snapshot, root: Blocker, cancel: bool = False) -> list[Fix]:
    """Fixes that end each culprit, or with `cancel` only its statement, where that is enough."""
    if root.detached:
        return finish_xa(root.xid, now)
    prepared = {found.session: found for found in now.locks.prepared}
    fixes: list[Fix] = []
    for session in culprits(now, root):
        if session.id in prepared:
            fixes += finish_xa(prepared[session.id].xid, now, session.id)
        else:
            fixes += end_session(now, session, root.probable, cancel and session.statement is not None)
    if root.session is None:
        among = (
            f"sessions {_id_list(root.suspects)}"
            if root.suspects
            else "the oldest transactions and idle sessions"
        )
        fixes.append(Fix(f"Look for the holder among {among}, and end it.", manual=True))
    return fixes


def finish_xa(xid: str | None, now: Snapshot, session: int | None = None) -> list[Fix]:
    risk = "If the other participants did the opposite, their data and this server's no longer agree."
    fixes = [Fix("Have the transaction manager finish it: only that knows whether the others committed.")]
    if session is not None:
        text = f"To finish it from another session, first run KILL {session}. That alone frees no lock."
        return [*fixes, Fix(text, manual=True)]
    if xid is not None:
        return [
            *fixes,
            Fix("Or roll it back by hand.", f"XA ROLLBACK {xid}", risk, manual=True),
            Fix("Or commit it by hand.", f"XA COMMIT {xid}", risk, manual=True),
        ]
    listing = now.server.dialect.list_prepared_sql
    return [
        *fixes,
        Fix("Or list them, and end it with XA COMMIT or XA ROLLBACK.", listing, risk, manual=True),
    ]


def _instrument_fix(now: Snapshot, root: Blocker) -> list[Fix]:
    """The fix that makes the server show a holder that is now only inferred."""
    lead = root.waits[0]
    missing = now.locks.unavailable.get("row" if lead.place else "metadata")
    if missing is None or root.detached or not (root.probable or root.session is None):
        return []
    text = "Have the server show who holds such locks" + (f" ({missing.remedy})." if missing.remedy else ".")
    # It is a write, so it would queue behind a global read lock like any other.
    blocked = lead.kind in ("global", "backup")
    risk = (
        "It can run only after this lock is released."
        if blocked
        else missing.cost and f"It costs {missing.cost}."
    )
    return [Fix(text, missing.sql, risk, missing.undo, manual=blocked or missing.undo is None)]


def blocked_finding(
    now: Snapshot,
    root: Blocker,
    thresholds: Mapping[str, float],
    lock: str,
    fixes: Sequence[Fix],
    evidence: Sequence[str] = (),
) -> Finding:
    """The finding about one blocking chain. `lock` is what it waits for, in a few words."""
    holders = culprits(now, root)
    waited = _longest_wait(now, root)
    critical = (
        waited >= thresholds["critical_seconds"] or len(root.victims) >= thresholds["critical_sessions"]
    )
    lead = root.waits[0]
    return Finding(
        severity="critical" if critical else "warning",
        title=_title(root, holders, one_line(lock, 60)),
        key=str(root.session or root.xid or lead.object or lead.kind),
        evidence=(
            *(line for session in holders[:3] for line in facts(session)),
            *_unknown_statement(now, holders),
            *evidence,
            *_waiter_evidence(now, root),
            *_inference_evidence(now, root),
        ),
        sessions=tuple(session.id for session in holders) or ((root.session,) if root.session else ()),
        victims=tuple(root.victims),
        statement=holders[0].last_statement if holders else None,
        fix=(*fixes, *_instrument_fix(now, root)),
        since=now.wall - waited,
        unrelated=_unrelated(now, root),
    )


def _longest_wait(now: Snapshot, root: Blocker) -> float:
    """A statement that was not seen to begin its wait cannot have waited before the holder's transaction."""
    holder = now.sessions.by_id.get(root.session or 0)
    if not (holder and holder.transaction and root.waits[0].at_most):
        return root.seconds
    return min(root.seconds, holder.transaction.seconds)


def _title(root: Blocker, holders: Sequence[Session], lock: str) -> str:
    count = max(len(root.victims), 1)
    blocked = f"{units.plural(count, 'session')} blocked"
    if root.detached:
        xid = f" {one_line(root.xid, 40)}" if root.xid else ""
        return f"{blocked} by prepared XA transaction{xid}, which has no session: {lock}"
    if root.session is None:
        return f"{blocked} for up to {units.duration(root.seconds)}: {lock}, whose holder is unknown"
    who = describe(holders[0]) if holders else f"session {root.session}"
    if root.cycle:
        return f"{blocked} in a deadlock that the server has not broken, with {who}"
    more = f", and {len(holders) - 1} more" if len(holders) > 1 else ""
    return f"{blocked}{', probably' if root.probable else ''} by {who}{more}: {lock}"


def _unknown_statement(now: Snapshot, holders: Sequence[Session]) -> list[str]:
    missing = now.sessions.unavailable.get("last_statement")
    return (
        [f"What it last ran is unknown, since {missing}."]
        if missing and holders and not holders[0].last_statement
        else []
    )


def _request(wait: LockWait) -> str:
    asked = f"{wait.kind} lock" + (f" ({wait.mode})" if wait.mode else "")
    where = [f"on {wait.object}" if wait.object else "", f"index {wait.index}" if wait.index else ""]
    where.append(f"key {one_line(wait.data, 60)}" if wait.data else "")
    return " ".join(filter(None, [asked, ", ".join(filter(None, where))]))


def _waiter_evidence(now: Snapshot, root: Blocker) -> list[str]:
    lead = root.waits[0]
    wanted = f"the flush of {lead.object or 'all tables'}" if lead.kind == "flush" else f"a {_request(lead)}"
    took = units.duration(lead.seconds)
    lines = [
        f"Session {lead.waiter} waits for {wanted}. It began {took} ago, and may have worked first."
        if lead.at_most
        else f"Session {lead.waiter} has waited {took} for {wanted}."
    ]
    if len(root.holds) > 1:
        lines.append(f"Others wait for all of these: {'; '.join(root.holds)}.")
    if indirect := len(root.victims) - len(root.waits):
        direct = units.plural(len(root.waits), "session waits", "sessions wait")
        lines.append(f"{direct} directly for it, and {indirect:,} more further down the queue.")
    sessions = filter(None, map(now.sessions.by_id.get, root.victims[:_MAX_NORMALIZED]))
    digests = Counter(normalize(session.statement[:300]) for session in sessions if session.statement)
    some = "At least " if len(root.victims) > _MAX_NORMALIZED else ""
    return lines + [
        f"{some}{units.plural(count, 'session waits', 'sessions wait')} in: {one_line(digest, 200)}"
        for digest, count in digests.most_common(3)
    ]


def _inference_evidence(now: Snapshot, root: Blocker) -> list[str]:
    if root.detached or not (root.probable or root.session is None):
        return []
    lines = [
        "The server does not show who holds this lock, so that is inferred from what sessions ran, and when."
    ]
    if missing := now.locks.unavailable.get("row" if root.waits[0].place else "metadata"):
        lines.append(f"Why: {missing.reason}.")
    suspects = filter(None, map(now.sessions.by_id.get, root.suspects[:5]))
    return lines + [f"It could {'also ' if root.session else ''}be {describe(s)}." for s in suspects]


def _id_list(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:5])) + (" and others" if len(ids) > 5 else "")


def _unrelated(now: Snapshot, root: Blocker) -> tuple[str, ...]:
    """Those of CONSEQUENCES that this chain cannot have."""
    victims = filter(None, map(now.sessions.by_id.get, root.victims))
    prepared = {found.session for found in now.locks.prepared if found.session}
    possible = {
        "runaway-query": root.session,
        "purge-blocked": root.session,
        "replication-lag": any(session.role == "replication" for session in victims),
        "connections-exhausted": len(root.victims) >= 0.5 * len(now.sessions.all),
        "prepared-xa": root.detached or root.session in prepared,
    }
    return tuple(id for id in CONSEQUENCES if not possible[id])
