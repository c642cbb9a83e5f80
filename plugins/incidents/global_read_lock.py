from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor
from mysqltop.api.statements import verb_of

from ._blocked import CONSEQUENCES, THRESHOLDS, blocked_finding, release_fixes
from ._blockers import lasting_blockers

_HELD = {
    "global": "Nothing can be written until the holder, usually a backup, runs UNLOCK TABLES or disconnects.",
    "backup": "A backup lock stops DDL, and in its later stages writes, until its holder releases it.",
}


@advisor("global-read-lock", thresholds=THRESHOLDS, panel="locks", explains=CONSEQUENCES)
def global_read_lock(window: Window, context: Context) -> Iterator[Finding]:
    """Writers wait for FLUSH TABLES WITH READ LOCK or a backup lock.

    It names the holder once someone has waited `seconds`, or the long write if the lock itself still waits
    for one. It is critical after `critical_seconds`, or when `critical_sessions` wait.
    """
    now = window.now
    for root in lasting_blockers(window, ("global", "backup"), context.thresholds["seconds"]):
        lead = root.waits[0]
        lock = "global read lock" if lead.kind == "global" else "backup lock"
        fixes = release_fixes(now, root)
        requester = now.sessions.by_id.get(lead.waiter)
        if requester and verb_of(requester.statement) == "freeze":
            why = (
                f"Session {requester.id} asks for the {lock} and waits for this write; it blocks the others."
            )
            if requester.killable and not root.probable and root.session:
                risk = "The backup that asked for it fails."
                fixes.insert(
                    0,
                    Fix(f"Cancel the request of session {requester.id}.", f"KILL QUERY {requester.id}", risk),
                )
            lock = f"a {lock} waits for it"
        else:
            why = _HELD[lead.kind]
            fixes.append(
                Fix("Or wait, if it is a backup that is about to finish.", risk="Writers go on waiting.")
            )
        yield blocked_finding(now, root, context.thresholds, lock, fixes, [why])
