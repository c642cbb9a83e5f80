"""One row of the replica's status, joined with its workers and its receiver."""

from collections.abc import Sequence

from mysqltop.model.gtid import parse_position, parse_set
from mysqltop.model.replication.rows import Record, gtid_text, seconds_since, text, whole
from mysqltop.model.replication.types import Channel, Position, ThreadError, ThreadState, Worker
from mysqltop.model.replication.workers import failed_gtid
from mysqltop.readings import number

_STATES: dict[str, ThreadState] = {"Yes": "running", "Connecting": "connecting", "Preparing": "connecting"}
_FILTERS = (
    "replicate_do_db",
    "replicate_ignore_db",
    "replicate_do_table",
    "replicate_ignore_table",
    "replicate_wild_do_table",
    "replicate_wild_ignore_table",
    "replicate_rewrite_db",
    "replicate_ignore_server_ids",
    "replicate_do_domain_ids",
    "replicate_ignore_domain_ids",
)


def address(host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{port}" if port else host


def applied_position(row: Record) -> Position | None:
    return Position.of(row.get("relay_source_log_file"), row.get("exec_source_log_pos"))


def read_channel(
    row: Record, receiver: Record, workers: Sequence[Worker], net_timeout: float | None
) -> Channel:
    """Build a channel, with all but its true lag."""
    host, port = text(row, "source_host"), whole(row.get("source_port")) or 3306
    read = Position.of(row.get("source_log_file"), row.get("read_source_log_pos"))
    applied = applied_position(row)
    retrieved = gtid_text(row.get("retrieved_gtid_set", row.get("gtid_io_pos")))
    executed = gtid_text(row.get("executed_gtid_set", row.get("gtid_replica_pos")))
    uses_gtids = row.get("using_gtid", "No") != "No" or bool(whole(row.get("auto_position")))
    unapplied, count = (
        _unapplied(retrieved, executed, "using_gtid" in row) if retrieved or uses_gtids else (None, None)
    )
    errors = _errors(row, workers)
    heard = [seconds_since(receiver, column) for column in ("heartbeat_at", "queued_at")]
    return Channel(
        name=text(row, "channel_name"),
        source=address(host, port),
        receiver=_STATES.get(text(row, "replica_io_running"), "stopped"),
        applier=_STATES.get(text(row, "replica_sql_running"), "stopped"),
        reported_lag=number(row.get("seconds_behind_source")),
        unapplied_transactions=count,
        error=errors[0].message if errors else None,
        errors=errors,
        delay=number(row.get("sql_delay")) or 0.0,
        remaining_delay=number(row.get("sql_remaining_delay")),
        heartbeat_period=number(receiver.get("heartbeat_interval", row.get("replica_heartbeat_period"))),
        heartbeat_age=min((max(age, 0.0) for age in heard if age is not None), default=None),
        heartbeats=whole(receiver.get("count_received_heartbeats", row.get("replica_received_heartbeats"))),
        net_timeout=net_timeout,
        source_host=host,
        source_port=port,
        source_uuid=row.get("source_uuid") or None,
        source_server_id=whole(row.get("source_server_id")) or None,
        user=row.get("source_user"),
        receiver_state=text(row, "replica_io_state"),
        applier_state=text(row, "replica_sql_running_state"),
        uses_gtids=uses_gtids,
        retrieved=retrieved,
        executed=executed,
        unapplied=unapplied,
        read_position=read,
        applied_position=applied,
        unapplied_bytes=(
            max(read.offset - applied.offset, 0) if read and applied and read.file == applied.file else None
        ),
        relay_log_bytes=whole(row.get("relay_log_space")),
        filters=tuple(f"{name}={row[name]}" for name in _FILTERS if row.get(name)),
        until=None if row.get("until_condition") in (None, "None") else text(row, "until_condition"),
        workers=tuple(workers),
    )


def _unapplied(retrieved: str | None, executed: str | None, by_domain: bool) -> tuple[str | None, int | None]:
    if by_domain:
        received, applied = parse_position(retrieved), parse_position(executed)
        if received is None or applied is None:
            return None, None
        spans = received.beyond(applied)
        words = ",".join(f"domain {domain}: {first}-{last}" for domain, (first, last) in spans.items())
        return words, sum(last - first + 1 for first, last in spans.values())
    have, done = parse_set(retrieved), parse_set(executed)
    if have is None or done is None:
        return None, None
    waiting = have - done
    return str(waiting), waiting.count


def _errors(row: Record, workers: Sequence[Worker]) -> tuple[ThreadError, ...]:
    errors = []
    if code := whole(row.get("last_sql_errno")):
        # Workers that were waiting their turn to commit fail too, with an error that only says so.
        errors += sorted((w.error for w in workers if w.error), key=lambda error: error.code in (1756, 3030))
        message = text(row, "last_sql_error")
        if all(error.message != message for error in errors):
            errors.append(ThreadError(code, message, "applier", gtid=failed_gtid(message) or _next_gtid(row)))
    if code := whole(row.get("last_io_errno")):
        errors.append(ThreadError(code, text(row, "last_io_error"), "receiver"))
    return tuple(errors)


def _next_gtid(row: Record) -> str | None:
    """Guess the failed transaction, which MariaDB names only in its error log: with one writer, the next."""
    received, applied = parse_position(row.get("gtid_io_pos")), parse_position(row.get("gtid_replica_pos"))
    if not received or applied is None or len(waiting := received.beyond(applied)) != 1:
        return None
    ((domain, (first, last)),) = waiting.items()
    writer = next(server for known, server in received.last if known == domain)
    same_writer = (domain, writer) in applied.last or first in (1, last)
    return f"{domain}-{writer}-{first}" if same_writer else None
