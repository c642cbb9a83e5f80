"""How far behind a channel really is, as far as the replica alone can tell."""

from datetime import datetime

from msgspec.structs import replace

from mysqltop.model.replication.channels import applied_position
from mysqltop.model.replication.rows import Record, modern_records, text, whole
from mysqltop.model.replication.types import Channel, LagBasis
from mysqltop.model.sessions import read_sessions
from mysqltop.model.topic import BaseSnapshot
from mysqltop.readings import Frame, Reading, number

_ZONES = tuple(3600 * hours for hours in (*(half / 2 for half in range(-24, 29)), 5.75, 8.75, 12.75, 13.75))
"""Seconds by which a time zone can be ahead of UTC."""
_CLOCKS_DIFFER = 60


def with_lag(channel: Channel, receiver: Record, snapshot: BaseSnapshot) -> Channel:
    frame = snapshot.frame
    ages = [worker.lag for worker in channel.workers if worker.running and worker.lag is not None]
    commit_age = max(ages, default=None)
    lag, basis = _estimate(channel, commit_age, receiver, snapshot)
    beat = heartbeat_row(frame.latest.get("heartbeat"), channel, frame)
    beat_age = _heartbeat_age(beat, lag) if beat else None
    if beat and beat_age is not None:
        # A row that stands still may only mean that pt-heartbeat has died.
        before = heartbeat_row(frame.previous.get("heartbeat"), channel, frame)
        if lag is None or (before and before["ts"] != beat["ts"]):
            lag, basis = beat_age, "heartbeat table"
    return replace(
        channel,
        lag=None if lag is None else round(max(lag - channel.delay, 0.0), 3),
        lag_basis=basis,
        commit_age=commit_age,
        heartbeat_table_age=beat_age,
    )


def _estimate(
    channel: Channel, commit_age: float | None, receiver: Record, snapshot: BaseSnapshot
) -> tuple[float | None, LagBasis | None]:
    reported = channel.reported_lag
    if reported is None:
        return None, None
    if not channel.behind and (not reported or channel.read_position == channel.applied_position):
        return 0.0, "caught up"
    in_hand = [w.applying_seconds for w in channel.workers if w.applying_seconds is not None]
    if commit_age is not None and in_hand:
        # Two clocks are compared here. A transaction that arrived before it was committed shows a source
        # that runs ahead; and the reported lag, which the server corrects, caps one that runs behind.
        queued, committed = number(receiver.get("queued_at")), number(receiver.get("committed_at"))
        ahead = max(committed - queued, 0.0) if queued and committed else 0.0
        return max(min(commit_age + ahead, reported + 1), *in_hand), "commit timestamps"
    # MySQL 5.7 goes on reporting 0 when a worker is held up in the first transaction after a pause.
    if commit_age is not None and not reported and _was_at_the_same_place(channel, snapshot.frame):
        # The age of its transaction is free of clock skew.
        sessions = [read_sessions(snapshot).by_id.get(worker.session or 0) for worker in channel.workers]
        open_for = [one.transaction.seconds for one in sessions if one and one.transaction]
        return min(commit_age, max(open_for, default=commit_age)), "stuck worker"
    return reported, "reported"


def _was_at_the_same_place(channel: Channel, frame: Frame) -> bool:
    return any(
        text(row, "channel_name") == channel.name
        and applied_position(row) == channel.applied_position
        and row.get("read_source_log_pos") != row.get("exec_source_log_pos")
        for row in modern_records(frame.previous.get("replica_status"))
    )


def heartbeat_row(reading: Reading | None, channel: Channel, frame: Frame) -> Record | None:
    """Pick the heartbeat: with one channel the newest from upstream; with several, the source's own."""
    if reading is None:
        return None
    rows = [row for row in reading.records() if whole(row.get("server_id")) != frame.setting("server_id")]
    own = [row for row in rows if whole(row.get("server_id")) == channel.source_server_id]
    only_channel = len(frame.latest["replica_status"].rows) == 1
    return max(rows if only_channel else own, key=lambda row: text(row, "ts"), default=None)


def _heartbeat_age(row: Record, estimate: float | None) -> float | None:
    """Return a heartbeat's age in seconds.

    pt-heartbeat writes UTC with --utc and local time without, and the row does not say which. An age that
    differs from the replica's own estimate by just a time zone's offset was written in that zone.
    """
    ages = []
    for column in ("utc_now", "local_now"):
        try:
            ages.append(datetime.fromisoformat(text(row, column)) - datetime.fromisoformat(text(row, "ts")))
        except (ValueError, TypeError):
            continue
    if not ages:
        return None
    expected, known = estimate or 0.0, [age.total_seconds() for age in ages]
    elsewhere = [age for zone in _ZONES if (age := known[0] + zone) > -_CLOCKS_DIFFER]
    # A stopped replica has no estimate, and its row's age passes through every offset in turn.
    fitting = [age for age in elsewhere if estimate is not None and abs(age - expected) <= _CLOCKS_DIFFER]
    possible = fitting or [age for age in known if age > -_CLOCKS_DIFFER] or elsewhere or known
    return max(min(possible, key=lambda age: abs(age - expected)), 0.0)
