"""Lag and silence, judged over time and against what the source has really written."""

from mysqltop.model.gtid import GtidSet, parse_position, parse_set
from mysqltop.model.replication import Channel
from mysqltop.model.replication.lag import heartbeat_row
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology.links import Peers, source_of
from mysqltop.model.window import Window

MEASURING_ERROR = 0.5
"""A difference between two clocks that is smaller than this may be our own delay in reading them."""
HEARTBEAT_TABLE_TRUSTED = 5.0
"""For this long after its row last moved."""


def clock_skew(replica: Snapshot, source: Snapshot) -> float | None:
    """How far the replica's clock is ahead of its source's."""
    ours, theirs = replica.server.clock_offset, source.server.clock_offset
    if ours is None or theirs is None:
        return None
    doubt = MEASURING_ERROR + sum(snapshot.frame.latest["identity"].took for snapshot in (replica, source))
    return ours - theirs if abs(ours - theirs) > doubt else 0.0


def true_lag(name: str, channel: Channel, peers: Peers) -> float | None:
    """`channel.lag`, corrected by the source's clock and by what it has written, if it is watched too."""
    window = peers[name]
    found = source_of(name, channel, peers)
    source = peers[found] if found else None
    skew = clock_skew(window.now, source.now) if source else None
    least, most = _bounds(window.now, channel, source, applied=True) if source else (None, None)
    lag = None if channel.lag is None else channel.lag + channel.delay
    if channel.heartbeat_table_age is not None and (
        channel.lag_basis == "heartbeat table" or _heartbeat_table_moved(window, channel)
    ):
        # In a chain it counts from the top, so this channel's source sets no limit to it.
        lag, most = channel.heartbeat_table_age - (skew or 0.0), None
    elif channel.lag_basis in ("commit timestamps", "stuck worker") and skew is not None:
        lag = (channel.commit_age or 0.0) - skew
    if bounds := [
        bound for bound in (least, _seconds_without_progress(window, channel)) if bound is not None
    ]:
        lag = max(lag or 0.0, *bounds)
    if lag is not None and most is not None:
        lag = min(lag, most)
    return None if lag is None else round(max(lag - channel.delay, 0.0), 3)


def worst_lag(name: str, peers: Peers) -> float | None:
    """The greatest `true_lag` of a server's channels."""
    lags = [true_lag(name, channel, peers) for channel in peers[name].now.replication.channels]
    return max((lag for lag in lags if lag is not None), default=None)


def receive_lag(name: str, channel: Channel, peers: Peers) -> float | None:
    """For how long, at least, the source has had a transaction that the replica has not received."""
    source = source_of(name, channel, peers)
    return _bounds(peers[name].now, channel, peers[source], applied=False)[0] if source else None


def unreceived_transactions(channel: Channel, source: Snapshot) -> int | None:
    return _lacking(channel, source, applied=False)


def seconds_since_received(window: Window, channel: Channel) -> float | None:
    """For how long, at least, a connected channel has received neither an event nor a heartbeat."""
    frame = window.now.frame
    if channel.receiver != "running":
        return None
    now = frame.latest["replica_status"].clock
    watched = 0.0
    # The server's own value misses what is no whole transaction, and in MySQL 5.7 transactions too. So
    # it counts only up to when we last saw progress, or else up to when the channel would have reconnected.
    receivers = frame.latest.get("replica_receivers")
    longest = (channel.net_timeout or 0.0) if receivers and receivers.query == "timestamps" else 0.0
    for snapshot in reversed(window.snapshots[:-1]):
        before = snapshot.replication.channel(channel.name)
        if before is None or snapshot.frame.tick.started != frame.tick.started:
            break
        age = now - snapshot.frame.latest["replica_status"].clock
        if _progress(before) != _progress(channel):
            longest = age
            break
        watched = age
    own = channel.heartbeat_age
    return max(watched, own) if watched and own is not None and own <= longest else watched


def _seconds_without_progress(window: Window, channel: Channel) -> float | None:
    """Return for how long, at least, the replica has had something to apply and has not moved."""
    since = None
    for snapshot in reversed(window.snapshots) if channel.behind else ():
        then = snapshot.replication.channel(channel.name)
        if then is None or not then.behind or _applied(then) != _applied(channel):
            break
        since = snapshot.frame.latest["replica_status"].clock
    return None if since is None else window.now.frame.latest["replica_status"].clock - since or None


def _applied(channel: Channel) -> object:
    return channel.applier, channel.applied_position


def _progress(channel: Channel) -> object:
    return channel.receiver, channel.read_position, channel.heartbeats


def _heartbeat_table_moved(window: Window, channel: Channel) -> bool:
    frames = (window.now.frame, window.ago(HEARTBEAT_TABLE_TRUSTED).frame)
    if window.now.clock - frames[1].tick.clock > 2 * HEARTBEAT_TABLE_TRUSTED:
        return False
    now, before = (heartbeat_row(frame.latest.get("heartbeat"), channel, frames[0]) for frame in frames)
    return now is not None and before is not None and now["ts"] != before["ts"]


def _bounds(
    replica: Snapshot, channel: Channel, source: Window, applied: bool
) -> tuple[float | None, float | None]:
    """The least and the most age of the source's oldest transaction that the replica lacks, by our clock."""
    status = replica.frame.latest["replica_status"]
    least = None
    for snapshot in reversed(source.snapshots):
        written = snapshot.frame.latest.get("written")
        if written is None or snapshot.frame.tick.started != source.now.frame.tick.started:
            break
        lacks = _lacks(channel, snapshot, applied)
        if lacks:
            least = max(status.clock - status.took - written.clock, 0.0)
            continue
        # A source that no longer answers may have written more since.
        if lacks is None or (least is None and source.now.state != "up"):
            break
        return least or 0.0, max(status.clock - written.clock + written.took, 0.0)
    return least, None


def _lacks(channel: Channel, source: Snapshot, applied: bool) -> bool | None:
    place = channel.applied_position if applied else channel.read_position
    end = source.replication.binlog_position
    if place and end and place >= end:
        return False
    count = _lacking(channel, source, applied)
    if count is not None:
        return count > 0
    return True if place and end else None


def _lacking(channel: Channel, source: Snapshot, applied: bool) -> int | None:
    written = source.replication.gtid_executed
    if source.server.flavor == "mariadb":
        theirs, ours = (
            parse_position(written),
            parse_position(channel.executed if applied else channel.retrieved),
        )
        if theirs is None or ours is None or not channel.uses_gtids:
            return None
        return sum(last - first + 1 for first, last in theirs.beyond(ours).values())
    all_written, have = parse_set(written), parse_set(channel.executed)
    if all_written is None or have is None or source.replication.gtid_mode != "ON":
        return None
    if not applied:
        have |= parse_set(channel.retrieved) or GtidSet()
    # A channel that was started at a file position never fetches the older transactions that it lacks.
    return (all_written - have if channel.uses_gtids else all_written.beyond(have)).count
