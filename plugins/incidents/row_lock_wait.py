from collections.abc import Iterator

from mysqltop.api import Context, Finding, Window, advisor

from ._blocked import CONSEQUENCES, THRESHOLDS, blocked_finding, release_fixes
from ._blockers import lasting_blockers

_GAP_LOCK = (
    "The holder has locked a range, not only rows, so nothing can be inserted there. "
    "READ COMMITTED, or a unique index for its search, avoids most such locks."
)


@advisor("row-lock-wait", thresholds=THRESHOLDS, panel="locks", explains=CONSEQUENCES)
def row_lock_wait(window: Window, context: Context) -> Iterator[Finding]:
    """Sessions queue for rows or gaps that one transaction keeps locked.

    It names the head of the chain, its last statement, the table and the index, once someone has waited
    `seconds`. It is critical after `critical_seconds`, or when `critical_sessions` wait.
    """
    now = window.now
    for root in lasting_blockers(window, ("row", "gap"), context.thresholds["seconds"]):
        lead = root.waits[0]
        lock = next(held for held in root.holds if held.startswith(lead.kind))
        evidence = [_GAP_LOCK] if lead.kind == "gap" else []
        yield blocked_finding(now, root, context.thresholds, lock, release_fixes(now, root), evidence)
