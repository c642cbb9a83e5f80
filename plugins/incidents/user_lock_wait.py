from collections.abc import Iterator

from mysqltop.api import Context, Finding, Window, advisor

from ._blocked import CONSEQUENCES, blocked_finding, release_fixes
from ._blockers import lasting_blockers

_WHY = (
    "A lock from GET_LOCK outlives COMMIT: only RELEASE_LOCK or a disconnect frees it. "
    "If sessions wait by design, as standbys in a leader election do, mute this finding."
)


@advisor(
    "user-lock-wait",
    thresholds={"seconds": 3, "critical_seconds": 86400, "critical_sessions": 10},
    panel="locks",
    explains=CONSEQUENCES,
)
def user_lock_wait(window: Window, context: Context) -> Iterator[Finding]:
    """Sessions wait in GET_LOCK for a name that another session keeps.

    It names the holder once someone has waited `seconds`. It is critical after `critical_seconds`, or when
    `critical_sessions` wait.
    """
    now = window.now
    for root in lasting_blockers(window, ("user",), context.thresholds["seconds"]):
        name = root.waits[0].object
        lock = f"GET_LOCK('{name}')" if name else "GET_LOCK"
        yield blocked_finding(now, root, context.thresholds, lock, release_fixes(now, root), [_WHY])
