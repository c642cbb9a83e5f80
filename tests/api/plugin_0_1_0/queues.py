"""A plugin as it was written for release 0.1.0. It must never be changed."""

from mysqltop.api import Finding, Fix, Gap, Query, Source, advisor
from mysqltop.api.checks import MOST_DEFINITIONS, change, is_partial, shown
from mysqltop.api.host import Arc, Limits
from mysqltop.api.innodb import flush_checklist, purge_trend
from mysqltop.api.memory import Use
from mysqltop.api.replication import Absence, absent_members, fellows, silence, unreceived_for

BACKLOG = Source(
    "job_backlog",
    (Query("SELECT 'mail' AS queue, 900 AS waiting"),),
    every=30,
    sooner=lambda frame: bool(frame.rate("Com_insert")),
    at_least_apart=5,
    safe_columns=frozenset({"queue", "waiting"}),
)


@advisor("job-backlog", thresholds={"jobs": 500}, sources=[BACKLOG])
def job_backlog(window, context):
    """More than `jobs` jobs wait in one queue."""
    frame = window.now.frame
    for row in frame.records("job_backlog"):
        if row["waiting"] > context.thresholds["jobs"]:
            yield Finding(
                severity="warning",
                key=row["queue"],
                title=f"{row['waiting']:,} jobs wait, as read at least {BACKLOG.at_least_apart} s apart",
                evidence=shown(frame, "max_connections"),
                fix=(Fix("Start more workers."), *change(frame, "Let them in.", {"max_connections": 500})),
            )


@advisor("blind-spots")
def blind_spots(window, context):
    """What cannot be seen."""
    now = window.now
    gaps = [*now.sessions.gaps.values(), *purge_trend(window).gaps.values()]
    gaps += [line.gap for line in flush_checklist(window) if line.gap]
    channels = now.replication.channels
    quiet = [silence(window, each) or unreceived_for(now.name, each, context.peers) for each in channels]
    absent = [each for each in absent_members(now.name, context.peers) if isinstance(each, Absence)]
    yield Finding(
        severity="info",
        title=f"{len(fellows(now.name, context.peers))} members, {len(absent)} absent, {len(quiet)} channels",
        evidence=(
            f"Gaps are Gaps: {bool(gaps) and all(isinstance(gap, Gap) for gap in gaps)}",
            f"Over {MOST_DEFINITIONS} tables: {is_partial(now.frame)}",
            f"Limits: {isinstance(now.host.limits, Limits)}, ZFS: {isinstance(now.host.arc, Arc)}",
            f"Uses: {all(isinstance(use, Use) for use in now.memory.events)}",
        ),
    )
