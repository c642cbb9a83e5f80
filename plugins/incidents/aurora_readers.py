"""Aurora's readers, which share the writer's storage and its undo logs."""

from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.aurora import read_aurora


def _lags(snapshot: Snapshot) -> dict[str, float]:
    aurora = read_aurora(snapshot)
    return {reader.name: reader.lag or 0 for reader in aurora.readers if aurora.is_writer or reader.local}


@advisor("aurora-reader-lag", thresholds={"seconds": 10}, panel="replication")
def aurora_reader_lag(window: Window, context: Context) -> Iterator[Finding]:
    """An Aurora reader is `seconds` behind its writer. The writer tells of all, and a reader of itself."""
    for name, lag in _lags(window.now).items():
        if lag >= context.thresholds["seconds"]:
            yield Finding(
                severity="warning",
                key=name,
                title=f"Aurora reader {name} is {units.duration(lag)} behind the writer",
                evidence=(
                    "Its reads are that stale, and Aurora restarts a reader that falls too far behind.",
                ),
                fix=(
                    Fix(f"Take heavy statements off {name}, or slow down bulk writes on the writer."),
                    Fix("Give it an instance class as large as the writer's."),
                ),
            )


def _oldest_views(snapshot: Snapshot) -> dict[str, int]:
    readers = read_aurora(snapshot).readers
    return {reader.name: reader.oldest_read_view for reader in readers if reader.oldest_read_view}


@advisor(
    "aurora-reader-blocks-purge",
    thresholds={"history": 100_000, "seconds": 60},
    panel="purge",
    explains=("purge-unbounded",),
)
def aurora_reader_blocks_purge(window: Window, context: Context) -> Iterator[Finding]:
    """An Aurora reader's oldest read view has stood still for `seconds`, while the writer's history grew.

    The history list length is `history` or more. The writer's own transactions do not show this.
    """
    now, seconds = window.now, context.thresholds["seconds"]
    views = _oldest_views(now) if read_aurora(now).is_writer else {}
    length = now.purge.history_list_length if views else None
    if length is None or length < context.thresholds["history"]:
        return
    growth = window.slope(lambda snapshot: snapshot.purge.history_list_length, seconds) or 0
    name = min(views, key=views.__getitem__)
    if growth > 0 and window.held(lambda s: _oldest_views(s).get(name) == views[name], seconds):
        yield Finding(
            severity="warning",
            key=name,
            title=f"Purge is blocked by a read view on Aurora reader {name}: "
            f"history list length {units.count(length)}",
            evidence=(
                f"Its oldest read view stayed at transaction {views[name]} for {units.duration(seconds)}.",
                f"The history list grows by {units.count(growth)} a second, and slows every instance.",
            ),
            fix=(
                Fix(f"Watch {name} at its instance endpoint, and end its oldest transaction."),
                Fix("Run long reports there with aurora_read_replica_read_committed and READ COMMITTED."),
            ),
        )
