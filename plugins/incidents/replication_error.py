import re
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line
from mysqltop.api.replication import Channel, ThreadError, channel_statement, skip_statements

from ._error_log import log_findings
from ._replication import backlog, subject

_UNLOGGED = "on this replica, with sql_log_bin = 0"
_REPAIRS = {
    (1062, 1586): f"Compare the row with the source's, and remove or correct the one {_UNLOGGED}.",
    (1032,): f"Copy the missing row from the source, and insert it {_UNLOGGED}.",
    (1451, 1452): f"Make the rows on both sides of the foreign key match the source's, {_UNLOGGED}.",
    (1049, 1051, 1054, 1091, 1146): f"Create what is missing as it is on the source, {_UNLOGGED}.",
    (1007, 1050, 1060, 1061): f"Check that what already exists is not needed, and drop it {_UNLOGGED}.",
    (1677, 13146): f"Make the column's type the same as on the source, {_UNLOGGED}.",
    (1396,): f"Make the account match the source's before this statement, {_UNLOGGED}.",
    (1205, 1213): "The applier gave up waiting for a lock. End the local session that holds it.",
    (3, 1021, 1114): "Make room on the disk.",
    (
        1594,
        13121,
    ): "The relay log is damaged. Check the disk, then reset the channel so that it is fetched again.",
    (1950,): "A write on this replica has taken the source's next sequence number. Find it and undo it.",
}
_PREAMBLE = re.compile(r".*?Worker \d+ failed executing transaction .*? end_log_pos \d+[;.] ", re.DOTALL)
_ROW_EVENT = re.compile(r"Could not execute \w+ event on table (.*?); (.*?),? Error_code: \d+", re.DOTALL)


@advisor("replication-error", panel="replication")
def replication_error(window: Window, context: Context) -> Iterator[Finding]:
    """A channel's applier has stopped at a transaction that it cannot apply.

    It gives the failing worker's own error rather than the coordinator's summary, and the GTID.
    Skipping the transaction is explained, and never run by a key.
    """
    if window.now.replication.missing:
        fix = f"Fix what the error names, {_UNLOGGED}, and start the channel again."
        yield from log_findings(window, "replication-error", "critical", fix)
    for channel in window.now.replication.channels:
        errors = [error for error in channel.errors if error.thread != "receiver"]
        if errors and channel.applier == "stopped":
            yield _finding(window.now, channel, errors[0])


def _finding(snapshot: Snapshot, channel: Channel, error: ThreadError) -> Finding:
    thread = f"Worker {error.worker}" if error.worker else "The applier"
    place = f"transaction {error.gtid}" if error.gtid else f"the transaction after {channel.applied_position}"
    repair = next((text for codes, text in _REPAIRS.items() if error.code in codes), None)
    start = channel_statement(snapshot.server, "START", channel.name)
    skip = "; ".join([*skip_statements(snapshot.server, channel.name, error.gtid), start])
    cause = one_line(_error_cause(error.message), 90)
    return Finding(
        severity="critical",
        key=channel.name,
        title=f"{subject(channel)} stopped on error {error.code}: {cause}",
        evidence=(
            f"{thread} failed at {place}, from {channel.source}",
            one_line(error.message, 1000),
            *backlog(channel),
        ),
        fix=(
            Fix(repair or f"Fix what the error names, {_UNLOGGED}."),
            Fix("Then start the channel. It tries the same transaction again.", start),
            Fix(
                f"As a last resort, skip the transaction: {skip}",
                risk="All of its changes are lost here, so this replica silently differs from its source.",
                manual=True,
            ),
        ),
        since=error.time and error.time - (snapshot.server.clock_offset or 0.0),
    )


def _error_cause(message: str) -> str:
    """The error without the preamble that would fill the first screen."""
    if event := _ROW_EVENT.search(message):
        return f"{event[2]} in {event[1]}"
    return _PREAMBLE.sub("", message, count=1)
