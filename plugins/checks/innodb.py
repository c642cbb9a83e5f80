"""Flushing and purge, judged by their trends."""

from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor, units
from mysqltop.api.aurora import read_aurora
from mysqltop.api.checks import set_variables_fix, since_changed, variable_evidence
from mysqltop.api.innodb import flush_checklist, purge_trend, read_views

SPAN = 60


@advisor(
    "flush-checklist",
    kind="config",
    panel="flushing",
    slow=True,
    explained_by=(
        "checkpoint-stall",
        "page-cleaner-behind",
        "free-page-starvation",
        "disk-saturated",
        "checkpoint-pressure",
        "io-capacity-low",
    ),
    needs_seconds=SPAN,
)
def flush_checklist_fails(window: Window, context: Context) -> Iterator[Finding]:
    """A line of the page cleaner panel's checklist of healthy flushing has failed for half a minute."""
    window = since_changed(
        window, ["innodb_io_capacity_max", "innodb_redo_log_capacity", "innodb_log_file_size"]
    )
    if not window.covers(SPAN) or not window.rate("Innodb_pages_written", SPAN):
        return
    failing = [line for line in flush_checklist(window) if line.passed is False]
    if not failing:
        return
    earlier = Window(window.snapshots[: window.snapshots.index(window.ago(SPAN / 2)) + 1])
    failed_before = {line.name for line in flush_checklist(earlier) if line.passed is False}
    if not (failing := [line for line in failing if line.name in failed_before]):
        return
    frame = window.now.frame
    limit = int(frame.setting("innodb_io_capacity_max") or 0)
    more_cleaners = Fix(
        "If that is not enough, add buffer pool instances, with a page cleaner for each.", restart=True
    )
    yield Finding(
        severity="info",
        title=f"The page cleaner fails {units.plural(len(failing), 'line')} of its checklist",
        evidence=(
            *(f"Not met: {line.name} ({line.seen})" for line in failing),
            *variable_evidence(
                frame, "innodb_io_capacity_max", "innodb_page_cleaners", "innodb_buffer_pool_instances"
            ),
            "Flushing that falls behind ends in stalled writes.",
        ),
        fix=(
            *set_variables_fix(
                frame,
                "Let the page cleaner flush more, if the disk has time to spare.",
                {"innodb_io_capacity_max": limit * 2},
                risk="On a disk that is already busy, reads and commits slow down.",
            ),
            *([more_cleaners] if frame.variable("innodb_page_cleaners") else []),
            Fix("Last, enlarge the redo log.", restart=not window.now.redo.resizes_online),
        ),
    )


@advisor(
    "purge-unbounded",
    kind="config",
    thresholds={"history": 1_000_000},
    panel="purge",
    slow=True,
    explained_by=("purge-blocked",),
    needs_seconds=2 * SPAN,
)
def purge_unbounded(window: Window, context: Context) -> Iterator[Finding]:
    """Writes outrun purge and nothing slows them: the history list grows, with no old read view."""
    now = window.now
    history = now.purge.history_list_length
    if history is None or history < context.thresholds["history"] or now.purge.max_lag != 0:
        return
    growth = [purge_trend(window, seconds).growth_per_second or 0 for seconds in (SPAN, 300)]
    if not window.covers(2 * SPAN) or min(growth) <= 0:
        return
    # Delaying writers would do harm, and no good, if it were a snapshot that held purge back.
    if now.sessions.missing or "transactions" in now.sessions.unavailable:
        return
    if read_aurora(now).readers or any(
        view.seconds is None or view.seconds > SPAN for view in now.derive(read_views)
    ):
        return
    threads = {"innodb_purge_threads": max(int(now.purge.threads or 0), 4)}
    yield Finding(
        severity="warning",
        title=f"Writes outrun purge: history list length is {units.count(history)}"
        f" and grows by {units.count(growth[0])} a second",
        evidence=(
            *variable_evidence(
                now.frame, "innodb_max_purge_lag", "innodb_max_purge_lag_delay", "innodb_purge_threads"
            ),
            "No read view is older than a minute, so nothing holds purge back.",
            "Undo logs grow without bound, and reads slow down as they step through old row versions.",
        ),
        fix=(
            *set_variables_fix(
                now.frame,
                "Give purge more threads.",
                threads,
                restart=now.server.dialect.purge_threads_need_restart,
            ),
            *set_variables_fix(
                now.frame,
                "Slow writers down while purge is far behind.",
                {"innodb_max_purge_lag_delay": 30_000, "innodb_max_purge_lag": 1_000_000},
                risk="Each changed row is delayed by up to 30 ms until the history list is under a million.",
                manual=True,
            ),
        ),
    )
