from collections.abc import Iterator

from mysqltop.api import Context, Finding, Window, advisor

from ._blocked import CONSEQUENCES, THRESHOLDS, blocked_finding, release_fixes
from ._blockers import lasting_blockers

_MARKED_OLD = (
    "FLUSH TABLES (or, on 5.7, ANALYZE TABLE) has marked the table as old, and nobody can open it until this "
    "session closes it. Killing the FLUSH does not help."
)
_QUEUED = "FLUSH TABLES waits until this session is done with the table, and blocks later statements."


@advisor("table-flush-wait", thresholds=THRESHOLDS, panel="locks", explains=CONSEQUENCES)
def table_flush_wait(window: Window, context: Context) -> Iterator[Finding]:
    """A table cannot be opened, because a flush waits for a long statement that still uses it.

    It names the long statement once someone has waited `seconds`. It is critical after `critical_seconds`,
    or when `critical_sessions` wait.
    """
    now = window.now
    for root in lasting_blockers(window, ("flush",), context.thresholds["seconds"]):
        table = next((wait.object for wait in root.waits if wait.object), None)
        why = _MARKED_OLD if now.server.dialect.flush_outlives_kill else _QUEUED
        lock = f"flush of {table or 'all tables'}"
        yield blocked_finding(
            now, root, context.thresholds, lock, release_fixes(now, root, cancel=True), [why]
        )
