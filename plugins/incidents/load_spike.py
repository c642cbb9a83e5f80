from collections import Counter
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.sessions import Session, is_backup
from mysqltop.api.statements import Digest

from ._statements import by_shape, cost, index_advice, readable

_SECONDS = 3
_ROWS_PER_RESULT = 50


def _running(snapshot: Snapshot) -> float:
    """Without the statement that asked."""
    return max((snapshot.server.threads_running or 0) - 1, 0)


def _working(snapshot: Snapshot) -> list[Session]:
    """Those that wait for a lock, a commit or a timer are some other finding's."""
    busy = ("running", "sort or temp table")
    return [s for s in snapshot.sessions.all if s.activity in busy and s.role == "client" and s.statement]


@advisor(
    "load-spike",
    thresholds={"running": 8, "rows": 1000, "critical_running": 64},
    panel="statements",
    explains=("runaway-query", "concurrency-queue", "temp-table-spill"),
)
def load_spike(window: Window, context: Context) -> Iterator[Finding]:
    """A flood of statements that each read far more than they return piles up running threads.

    It is raised when `running` sessions stay at work and the statement that takes most of the time reads at
    least `rows` rows a call. It is critical at `critical_running`.
    """
    now, limits = window.now, context.thresholds
    if _running(now) < limits["running"] / 2:
        return
    recent = window.last(_SECONDS)
    if sum(_running(snapshot) >= limits["running"] for snapshot in recent) < 2:
        return
    scanned = sum(window.rate(f"Handler_read_{how}", _SECONDS) or 0 for how in ("rnd_next", "next", "prev"))
    per_statement = scanned / max(window.rate("Questions", _SECONDS) or 0, 1)
    if scanned < 100 * limits["rows"]:
        return
    working = [session for session in _working(now) if not is_backup(session)]
    if sum(len(snapshot.derive(_working)) >= limits["running"] for snapshot in recent) < 2 or not working:
        return
    shape, sessions = by_shape(working)[0]
    top = next(iter(now.statements.digests), None)
    if top and top.share >= 0.3 and _wasteful(top, limits["rows"]):
        db, sample = top.db, top.sample or sessions[0].statement
        # A digest's own text spells a table such as `events` in capitals, so a real statement is preferred.
        if _letters(shape) != _letters(top.text):
            shape, sample = readable(top), top.sample or readable(top)
        evidence = [cost(top), _what_changed(window, top), f"Its digest is {top.digest}."]
        spills = top.disk_temp_tables_per_second > 0
    elif per_statement >= limits["rows"] and len(sessions) >= min(len(working), 200) / 2:
        db, sample, spills = sessions[0].db, sessions[0].statement or shape, True
        evidence = [
            f"{len(sessions)} of the sessions at work run it, and the server reads "
            f"{units.count(scanned)} rows a second by scanning, {units.count(per_statement)} a statement."
        ]
    else:
        return
    accounts = Counter(session.account for session in working).most_common(3)
    evidence += [_baseline(window), "From " + ", ".join(f"{name} ({n})" for name, n in accounts) + "."]
    yield Finding(
        severity="critical" if len(working) >= limits["critical_running"] else "warning",
        title=f"{len(working)} sessions pile up on a statement that scans: {one_line(shape, 80)}",
        evidence=tuple(filter(None, evidence)),
        victims=tuple(session.id for session in working),
        statement=sample,
        fix=(
            index_advice(shape, db),
            Fix(
                f"Meanwhile, stop or throttle the client {accounts[0][0]}. Killed statements only come back."
            ),
        ),
        unrelated=() if spills else ("temp-table-spill",),
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _wasteful(digest: Digest, rows: float) -> bool:
    returned = max(digest.rows_sent + digest.rows_affected, 1)
    return digest.rows_examined >= max(rows, returned * _ROWS_PER_RESULT)


def _what_changed(window: Window, digest: Digest) -> str:
    if digest.known_for is not None and digest.known_for < 600:
        return f"It is new: the server first saw it {units.duration(int(digest.known_for))} ago."
    before = window.ago(120).statements
    then = next((d for d in before.digests if (d.db, d.digest) == (digest.db, digest.digest)), None)
    if then is None:
        quiet = before.missing is None
        return (
            "It did not run before this."
            if quiet
            else f"Its calls have taken {units.duration(digest.usual_latency)} on average."
        )
    return (
        f"{units.duration(int(window.now.clock - window.ago(120).clock))} ago it ran "
        f"{units.count(then.calls_per_second)} times a second, took {units.duration(then.latency)} and read "
        f"{units.count(then.rows_examined)} rows."
    )


def _baseline(window: Window) -> str:
    calmest = min(window.last(300), key=_running)
    if _running(calmest) > _running(window.now) / 2:
        return ""
    ago = units.duration(int(window.now.clock - calmest.clock))
    return f"Running threads rose from {_running(calmest):.0f} to {_running(window.now):.0f} within {ago}."
