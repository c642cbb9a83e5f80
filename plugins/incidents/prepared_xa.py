from collections.abc import Iterator

from mysqltop.api import Context, Finding, Window, advisor, one_line, units
from mysqltop.api.locks import PreparedTransaction

from ._blocked import finish_xa


@advisor("prepared-xa", thresholds={"seconds": 2, "warning_seconds": 60}, panel="locks")
def prepared_xa(window: Window, context: Context) -> Iterator[Finding]:
    """An XA transaction was prepared, and nobody commits it or rolls it back.

    It keeps its locks and its undo log, even over a restart. It is a note after `seconds`, and a warning
    after `warning_seconds`.
    """
    now = window.now
    ages = [(_age(window, found), found) for found in now.locks.prepared[:20]]
    stale = [(age, found) for age, found in ages if age >= context.thresholds["seconds"]]
    if not stale:
        return
    age, first = max(stale, key=lambda pair: pair[0])
    named = f"XA transaction {one_line(first.xid, 50)}" if first.xid else "An XA transaction"
    subject = f"{named} is" if len(stale) == 1 else f"{len(stale)} XA transactions are"
    evidence = ["A prepared transaction keeps its locks until XA COMMIT or XA ROLLBACK, even over a restart."]
    if first.rows_modified is not None:
        locked = units.plural(first.rows_locked or 0, "row")
        evidence.append(f"It has locked {locked} and has changed {first.rows_modified:,}.")
    if len(stale) > 1:
        evidence += [f"Prepared: {found.xid}" for _, found in stale if found.xid]
    if missing := now.locks.unavailable.get("prepared"):
        evidence.append(f"Its name cannot be read: {missing}")
    yield Finding(
        severity="warning" if age >= context.thresholds["warning_seconds"] else "info",
        title=f"{subject} prepared and unfinished after {units.duration(age)}",
        evidence=tuple(evidence),
        sessions=(first.session,) if first.session else (),
        since=now.wall - age,
        fix=tuple(finish_xa(first.xid, now, first.session)),
    )


def _age(window: Window, found: PreparedTransaction) -> float:
    """Seconds for which the transaction has been prepared.

    Its own age counts only once two readings have listed it: a long transaction is prepared briefly.
    """
    reading = window.now.frame.latest.get("prepared")
    seen, readings = 0.0, set()
    for snapshot in reversed(window.last(300)):
        if all(other.xid != found.xid for other in snapshot.locks.prepared):
            break
        seen = window.now.clock - snapshot.clock
        readings.add(
            snapshot.frame.latest["prepared"].clock
            if reading and "prepared" in snapshot.frame.latest
            else snapshot.clock
        )
    return max(seen, found.seconds or 0) if len(readings) > 1 else 0
