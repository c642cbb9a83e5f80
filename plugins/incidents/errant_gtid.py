from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.replication import empty_transaction, errant_gtids, parse_set, source_of


@advisor("errant-gtid", panel="replication")
def errant_gtid(window: Window, context: Context) -> Iterator[Finding]:
    """A replica has transactions that its source has not. The source must be watched too.

    Their data may differ already, and a failover to this replica replays them everywhere, or fails once
    they are purged. Transactions in flight, rings, and a MariaDB replica's own domain do not count.
    """
    now = window.now
    if not now.replication.channels or not (errant := errant_gtids(now.name, context.peers)):
        return
    found = (source_of(now.name, channel, context.peers) for channel in now.replication.channels)
    source = next(filter(None, found))
    gtids = parse_set(errant)
    if gtids:
        amount = units.plural(gtids.count, "errant transaction")
        local = gtids.uuids == {now.replication.server_uuid}
        origin = (
            "Written on this replica itself" if local else "Not all were written here: look at former sources"
        )
    else:
        amount = "errant transactions, up to"
        origin = "Written on this replica itself. MariaDB keeps only the last of them in each domain"
    yield Finding(
        severity="warning",
        title=(
            f"This replica has {amount} that {source} lacks: {one_line(errant, 80)}"
            if gtids
            else f"This replica has {amount} {one_line(errant, 60)}, that {source} lacks"
        ),
        evidence=(f"Errant: {errant}", origin),
        fix=(
            *_inspect(now, errant),
            *(_choices(errant, source) if gtids else _mariadb_choices()),
            Fix(
                "If data differs, rebuild this replica from the source.",
                risk="Its own writes are lost.",
                manual=True,
            ),
        ),
    )


def _inspect(snapshot: Snapshot, errant: str) -> Iterator[Fix]:
    reader = snapshot.server.dialect.binlog_reader.format(
        gtids=errant, server_id=snapshot.replication.server_id
    )
    yield Fix(f"Inspect what they changed: run {reader} on this replica's binary logs.")
    variable = "read_only" if snapshot.frame.variable("super_read_only") is None else "super_read_only"
    if not snapshot.frame.enabled(variable):
        undone = variable if snapshot.server.read_only else "read_only"
        yield Fix(
            "Prevent more of them.",
            f"SET GLOBAL {variable} = ON",
            risk="Whatever writes to this replica gets errors.",
            undo=f"SET GLOBAL {undone} = OFF",
        )


def _choices(errant: str, source: str) -> Iterator[Fix]:
    gtids = parse_set(errant)
    assert gtids
    (uuid, tag), spans = min(gtids.spans.items())
    first = ":".join(filter(None, (uuid, tag, str(spans[0][0]))))
    yield Fix(
        f"If they changed nothing that matters, commit an empty transaction for each on {source}: "
        + "; ".join(empty_transaction(first)),
        risk="It hides the difference without fixing it: their changes stay on this replica alone.",
        server=source,
        manual=True,
    )


def _mariadb_choices() -> Iterator[Fix]:
    yield Fix(
        "If they changed nothing that matters, or once you have undone them, make this replica forget them.",
        "RESET MASTER",
        risk="It hides any difference, and deletes binary logs that this server's replicas may need.",
        manual=True,
    )
