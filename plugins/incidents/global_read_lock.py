from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor
from mysqltop.api.statements import verb_of

from ._blocked import CONSEQUENCES, THRESHOLDS, blocked_finding, release
from ._standing import standing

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
    for root in standing(window, ("global", "backup"), context.thresholds["seconds"]):
        lead = root.waits[0]
        lock = "global read lock" if lead.kind == "global" else "backup lock"
        fixes = release(now, root)
        asker = now.sessions.by_id.get(lead.waiter)
        if asker and verb_of(asker.statement) == "freeze":
            why = f"Session {asker.id} asks for the {lock} and waits for this write; others queue behind."
            if asker.killable and not root.probable and root.session:
                risk = "The backup that asked for it fails."
                fixes.insert(
                    0, Fix(f"Cancel the request of session {asker.id}.", f"KILL QUERY {asker.id}", risk)
                )
            lock = f"a {lock} waits for it"
        else:
            why = _HELD[lead.kind]
            fixes.append(
                Fix("Or wait, if it is a backup that is about to finish.", risk="Writers go on waiting.")
            )
        yield blocked_finding(now, root, context.thresholds, lock, fixes, [why])
