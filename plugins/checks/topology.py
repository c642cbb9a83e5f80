"""Checks that look at a server's source or its cluster."""

import re
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor, units
from mysqltop.api.checks import set_variables_fix, variable_evidence
from mysqltop.api.replication import source_of

_TRACKING = "binlog_transaction_dependency_tracking"
_DDL = re.compile(
    r"\s*(?:/\*.*?\*/\s*)?(ALTER\s+(?:ONLINE\s+|IGNORE\s+)*TABLE|CREATE\s+(?:\w+\s+)?INDEX|OPTIMIZE\s)",
    re.IGNORECASE,
)


@advisor("replica-no-writeset", kind="config", thresholds={"lag": 30}, panel="replication")
def replica_no_writeset(window: Window, context: Context) -> Iterator[Finding]:
    """A parallel replica lags, and its source lets only transactions that committed together run together.

    The source must be watched too. MySQL 8.4 always tracks write sets.
    """
    now = window.now
    if (
        len(context.peers) < 2
        or (now.frame.setting("replica_parallel_workers", "slave_parallel_workers") or 0) <= 1
    ):
        return
    for channel in now.replication.channels:
        if (channel.lag or 0) <= context.thresholds["lag"]:
            continue
        name = source_of(now.name, channel, context.peers)
        source = context.peers[name].now.frame if name else None
        if (
            source is None
            or source.variable(_TRACKING) != "COMMIT_ORDER"
            or source.variable("binlog_format") != "ROW"
        ):
            continue
        fixes = set_variables_fix(
            source,
            f"On {name}, track write sets.",
            {"transaction_write_set_extraction": "XXHASH64", _TRACKING: "WRITESET"},
            # The variables of one SET are checked before any of them changes.
            restart=source.variable("transaction_write_set_extraction") == "OFF",
            risk="It helps only with transactions that are written from now on.",
            server=name,
        )
        yield Finding(
            severity="info",
            key=channel.name,
            title=f"This replica is {units.duration(channel.lag)} behind, and {name} tracks no write sets"
            f" ({_TRACKING})",
            evidence=(
                *(f"On {name}: {line}" for line in variable_evidence(source, _TRACKING)),
                *variable_evidence(now.frame, "replica_parallel_workers"),
                "With write sets, any transactions that change different rows can be applied in parallel.",
            ),
            fix=fixes,
        )


@advisor("cluster-ddl-blocks", kind="config", thresholds={"seconds": 5}, panel="cluster")
def cluster_ddl_blocks(window: Window, context: Context) -> Iterator[Finding]:
    """A long DDL statement runs where it can hold up the whole cluster.

    That is Galera with total order isolation, and Group Replication before MySQL 8.0.27.
    """
    now = window.now
    if now.cluster.kind == "galera":
        if now.frame.variable("wsrep_osu_method", "wsrep_OSU_method") != "TOI":
            return
        why = "Under total order isolation, no member commits anything until it ends."
    elif now.frame.variable("group_replication_group_name") and now.server.dialect.group_ddl_blocks_applier:
        why = "Each member applies it after this one, and may apply nothing else meanwhile."
    else:
        return
    if len(now.cluster.members) < 2:
        return
    for session in now.sessions.active:
        long = session.role == "client" and session.seconds >= context.thresholds["seconds"]
        if long and _DDL.match((session.statement or "")[:500]):
            yield Finding(
                severity="warning",
                key=str(session.id),
                title=f"Session {session.id} has run DDL for {units.duration(session.seconds)},"
                " which can hold up the whole cluster",
                evidence=(*variable_evidence(now.frame, "wsrep_OSU_method"), why),
                sessions=(session.id,),
                statement=session.statement,
                fix=(
                    Fix(
                        "Let it finish. Next time, use an online schema change tool, or go member by member."
                    ),
                ),
            )
