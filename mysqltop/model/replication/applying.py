"""What a lagging channel's workers are busy with."""

import re

from mysqltop.model.replication.types import Channel
from mysqltop.model.sessions import Session, read_sessions
from mysqltop.model.topic import BaseSnapshot

_FINDING_ROWS = ("Update_rows_log_event::", "Delete_rows_log_event::")
_NAME = r"`((?:[^`]|``)+)`|([\w$]+)"
_TARGET = re.compile(
    r"(?:\s|/\*[^*]*\*/)*(?:UPDATE|DELETE)\s+(?:(?:LOW_PRIORITY|QUICK|IGNORE|FROM)\s+)*"
    rf"((?:{_NAME})(?:\s*\.\s*(?:{_NAME}))?)",
    re.IGNORECASE,
)


def scanned_table(snapshot: BaseSnapshot, channel: Channel) -> tuple[str, str] | None:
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
        session = read_sessions(snapshot).by_id.get(worker.session or 0)
        if session and session.state.startswith(_FINDING_ROWS):
            tables += _changed_by(session, keyless)
    return min(keyless.intersection(tables), default=None)


def _changed_by(session: Session, tables: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """Find the table that a worker changes, from its statement.

    MariaDB shows the source's statement on the thread that applies its rows, and names no table itself.
    """
    target = _TARGET.match(session.statement or "")
    if target is None:
        return []
    names = [quoted.replace("``", "`") or bare for quoted, bare in re.findall(_NAME, target[1])]
    table = (names[0] if len(names) > 1 else session.db or "", names[-1])
    return [table] if table in tables else []


def _table(innodb_name: str) -> tuple[str, str]:
    """Decode a table's name: InnoDB writes shop/order@002dlog#P#p0 for a partition of `shop`.`order-log`."""
    schema, _, name = re.split("#[Pp]#", innodb_name)[0].partition("/")
    return _decoded(schema), _decoded(name)


def _decoded(name: str) -> str:
    return re.sub("@([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), name)
