from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.innodb import ReadView, read_views

from ._sessions import end_session, owner

MAX_LISTED = 3


def _who(view: ReadView) -> str:
    return owner(view.transaction, view.session, view.user, view.host)


def _evidence(views: tuple[ReadView, ...], length: int, growth: float | None) -> Iterator[str]:
    oldest = views[0]
    trend = f", and grows by {units.count(growth)} a second" if growth else ""
    yield f"The history list length is {length:,}{trend}. Reads slow down as it grows."
    doing = "is idle" if oldest.idle else "is active"
    kind = "It looks like a backup." if oldest.backup else "Nothing marks it as a backup."
    yield f"The oldest read view is that of {_who(oldest)}, which {doing}. {kind}"
    for view in views[1 : 1 + MAX_LISTED]:
        yield f"Next in line: {_who(view)}, open {units.duration(view.seconds)}."


def _fixes(now: Snapshot, view: ReadView) -> Iterator[Fix]:
    if view.backup:
        yield Fix("Let the backup finish; purge then catches up. Next time, take it from a replica.")
    session = now.sessions.by_id.get(view.session) if view.session else None
    if session:
        yield from end_session(now, session)
    else:
        yield Fix(f"End the transaction of {_who(view)}, if it is still open.")


@advisor("purge-blocked", thresholds={"history": 100_000, "seconds": 60}, panel="purge")
def purge_blocked(window: Window, context: Context) -> Iterator[Finding]:
    """A read view, open for `seconds`, holds purge back at a history list length of `history` or more.

    It names the oldest read view, which need not be the oldest transaction, and says if it is a backup's.
    """
    now = window.now
    length = now.purge.history_list_length
    if length is None or length < context.thresholds["history"]:
        return
    growth = window.slope(lambda snapshot: snapshot.purge.history_list_length, 10)
    if growth is not None and growth < 0:
        return
    views = now.derive(read_views)
    if not views or (views[0].seconds or 0) < context.thresholds["seconds"]:
        return
    oldest = views[0]
    role = "a backup" if oldest.backup else "idle" if oldest.idle else "active"
    yield Finding(
        severity="warning",
        key=str(oldest.session or oldest.transaction),
        title=(
            f"Purge is blocked by {_who(oldest)}, {role} with a read view open for "
            f"{units.duration(oldest.seconds)}: history list length {units.count(length)}"
        ),
        evidence=tuple(_evidence(views, length, growth)),
        sessions=() if oldest.session is None else (oldest.session,),
        statement=oldest.statement,
        fix=tuple(_fixes(now, oldest)),
    )
