"""What a lagging channel's workers are busy with."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mysqltop.model.replication.types import Channel

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot

# MariaDB names the table in the thread's state; the schema is its current database.
_FINDING_ROW = re.compile(r"(?:Update|Delete)_rows_log_event::\w+\(.*?\) on table `(.*)`")


def scanned_table(snapshot: Snapshot, channel: Channel) -> tuple[str, str] | None:
    """The table without a primary key, as (schema, name), in which a worker is looking for rows."""
    keyless = {_table(str(row["name"])) for row in snapshot.frame.records("keyless_tables")}
    if not keyless:
        return None
    threads = {worker.thread_id for worker in channel.workers}
    tables = [
        (row["object_schema"], row["object_name"])
        for row in snapshot.frame.records("applier_tables")
        if row["owner_thread_id"] in threads
    ]
    for worker in channel.workers:
        if match := _FINDING_ROW.match(worker.state or ""):
            namesakes = [table for table in keyless if table[1] == match[1].replace("``", "`")]
            session = snapshot.sessions.by_id.get(worker.session or 0)
            schema = session.db if session else None
            tables += namesakes if len(namesakes) == 1 else [t for t in namesakes if t[0] == schema]
    return min(keyless.intersection(tables), default=None)


def _table(innodb_name: str) -> tuple[str, str]:
    """InnoDB writes shop/order@002dlog#P#p0 for a partition of `shop`.`order-log`."""
    schema, _, name = re.split("#[Pp]#", innodb_name)[0].partition("/")
    return _decoded(schema), _decoded(name)


def _decoded(name: str) -> str:
    return re.sub("@([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), name)
