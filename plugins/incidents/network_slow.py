from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.database_time import Comparison, Recent, compare_recent
from mysqltop.api.sessions import Session, is_backup

from . import _slowdown as slowdown
from ._sessions import end_session, facts, name, sentence
from ._slowdown import BASELINE_SECONDS, HARM, LOCK_WAITS

_CHECK_THE_PATH = Fix(
    "Check the path between them: ping and mtr, retransmits in ss -ti, and any proxy or tunnel."
)


@advisor(
    "network-slow",
    thresholds={"seconds": 3},
    panel="sessions",
    needs_seconds=BASELINE_SECONDS,
    explains=("slowdown", "load-spike", "traffic-drop", "runaway-query", *LOCK_WAITS),
)
def network_slow(window: Window, context: Context) -> Iterator[Finding]:
    """The server waits for its clients: the link is slow, or one reads its result slowly.

    A slow reader is named when it has been sending for `seconds` and others wait for its locks. A slow link
    shows as transactions that stay open between their statements, or in our own round trips.
    """
    yield from _slow_readers(window, context.thresholds["seconds"])
    if (recent := compare_recent(window)) and recent.lasts(_waits_for_the_link):
        yield _slow_link(recent)


def _waits_for_the_link(comparison: Comparison) -> bool:
    """A server or a host that is slow itself delays round trips and clients too."""
    if not (comparison.link_is_slow or comparison.slow_clients):
        return False
    harm = sum(each.slower for each in comparison.victims() if each.reason != "lock")
    return harm < HARM["sessions"] and not (comparison.cpus_are_taken or comparison.fills_cpus)


def _is_sending(snapshot: Snapshot, id: int) -> bool:
    session = snapshot.sessions.by_id.get(id)
    return session is not None and session.activity == "network" and session.statement is not None


def _slow_readers(window: Window, seconds: float) -> Iterator[Finding]:
    now = window.now
    if not now.sessions.activity.get("network"):
        return
    for root in {wait.root for wait in now.locks.waits if wait.root and _is_sending(now, wait.root)}:
        session = now.sessions.by_id[root]
        # A client that keeps up leaves the statement executing most of the time.
        if session.seconds >= seconds and all(_is_sending(s, root) for s in window.last(seconds - 1)):
            waiters = {w.waiter for w in now.locks.waits if w.root == root and (w.seconds or 0) >= 1}
            if waiters:
                yield _slow_reader(now, session, sorted(waiters))


def _slow_reader(now: Snapshot, session: Session, waiters: list[int]) -> Finding:
    reader = "A backup" if is_backup(session) else "Its client"
    return Finding(
        severity="warning",
        key=str(session.id),
        title=f"{sentence(name(session))} has read its result slowly for {units.duration(session.seconds)}, "
        f"and keeps locks that block {units.plural(len(waiters), 'session')}",
        evidence=(
            *facts(session),
            f"{reader} or the link is the bottleneck: the server only waits to send rows.",
        ),
        sessions=(session.id,),
        victims=tuple(waiters),
        statement=session.statement,
        fix=(
            *end_session(now, session),
            Fix("Have the client fetch the whole result before it works on the rows."),
        ),
    )


def _rate(comparison: Comparison, account: str) -> str:
    usual, work = comparison.baseline.usual("account", account), comparison.period.accounts.get(account)
    if usual is None or work is None:
        return ""
    now = units.count(work.calls / comparison.period.seconds)
    return f"{account} sends {now} statements a second, down from {units.count(usual.calls_per_second)}."


def _slow_link(recent: Recent) -> Finding:
    now, comparison = recent.window.now, recent.now
    period, baseline, accounts = comparison.period, comparison.baseline, comparison.slow_clients
    calls, usual_calls = period.total.calls / period.seconds, baseline.total.calls_per_second
    is_held_up = bool(accounts) or (usual_calls >= 5 and calls < usual_calls / 2)
    evidence = [_rate(comparison, account) for account in accounts[:3]]
    if comparison.link_is_slow:
        trip, usual_trip = map(units.latency, (period.levels["round_trip"], baseline.level("round_trip")))
        title = f"The network link is slow: a round trip to the server takes {trip}, up from {usual_trip}"
        if is_held_up:
            title += (
                f". Clients send {units.count(calls)} statements a second, not {units.count(usual_calls)}"
            )
        else:
            evidence.append("Clients send as much as usual, so it may be only our own link.")
    else:
        open_for = sum(period.in_transaction[account] for account in accounts) / period.seconds
        title = (
            f"The network link to {one_line(accounts[0], 40)}, or that client itself, is slow: "
            f"{slowdown.sessions(open_for)} of its sessions wait for it in mid-transaction"
        )
    if (comparison.slowing() or 1) < 2:
        evidence.append("Inside the server, statements take about their usual time.")
    held_open = [s.id for s in now.sessions.all if s.transaction and s.account in accounts and s.seconds <= 2]
    return Finding(
        severity="warning" if is_held_up else "info",
        title=title,
        evidence=tuple(filter(None, (*evidence, slowdown.baseline_line(now, comparison)))),
        victims=tuple(held_open),
        unrelated=(
            "load-spike",
            *(() if is_held_up and slowdown.waits_for_locks(comparison) else ("slowdown", *LOCK_WAITS)),
        ),
        fix=(
            _CHECK_THE_PATH,
            Fix("If the link is well, look at the client's own CPU and at what else it calls."),
        ),
    )
