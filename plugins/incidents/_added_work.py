"""Describe work that is new or has grown: what it is, who sends it, what it does to the rest, what to do."""

from collections.abc import Sequence

from mysqltop.api import Finding, Fix, Severity, Snapshot, Window, one_line, units
from mysqltop.api.database_time import Comparison, Excess
from mysqltop.api.indexes import advise_index
from mysqltop.api.sessions import Session, is_backup
from mysqltop.api.statements import verb_of

from . import _slowdown as slowdown
from ._sessions import end_session, name
from ._slowdown import Culprit

_NEW_FOR = 900
_PILE_UP = 8


def added_work_finding(
    window: Window,
    comparison: Comparison,
    added: Sequence[Excess],
    executing: Sequence[Session],
    severity: Severity,
    unrelated: tuple[str, ...],
) -> Finding:
    now, top = window.now, added[0]
    main = [each for each in added if each is top or each.more_work >= top.more_work / 10]
    load, culprit = sum(each.load for each in main), slowdown.culprit_of(comparison, top)
    is_one = top.load >= 0.6 * load
    job = _job(now, comparison, added)
    backup = (
        job is not None and is_backup(job) and not any(each.statement.work.rows_affected for each in main)
    )
    clients = slowdown.clients_of(comparison, culprit.key) if culprit and is_one else []
    clients = (
        clients or [client for client, _ in comparison.excess_by("client")] or _busier_accounts(comparison)
    )
    if job:
        sender = f" from {name(job)}" + (f", {one_line(job.program, 24)}," if job.program else "")
    else:
        sender = f" from {one_line(clients[0], 48)}" if clients else ""
    what = "A backup" if backup else _what(comparison, top, culprit, is_one)
    share = slowdown.share_of_time(comparison, top.load if is_one else load)
    evidence = [
        *(
            [_estimate(top)]
            if top.statement.kind == "rest"
            else [slowdown.cost(comparison, top), _history(top)]
        ),
        f"Also sent by {', '.join(clients[1:4])}." if clients[1:] and is_one else "",
        *(
            f"Also {slowdown.sessions(each.more_work)} sessions more: {each.statement.readable}"
            for each in main[1:4]
        ),
        _disk_reads(comparison),
        _threads(window),
        *slowdown.change_lines(now, slowdown.other_changes(slowdown.changes_before(now, comparison))),
    ]
    fixes = [_throttle(clients, job), *(end_session(now, job) if job and severity != "info" else ())]
    if culprit and is_one and not backup and verb_of(culprit.sql) != "ddl" and _may_need_an_index(top):
        work = top.statement.work
        advice = advise_index(now, culprit.sql, culprit.db, work.per_call(work.rows_examined) or None)
        evidence += advice.evidence
        fixes = [*advice.fixes, *fixes] if advice.proposals else [*fixes, *advice.fixes]
    return Finding(
        severity=severity,
        title=f"{what}{sender} takes {share}{_effect(comparison, main, len(executing), severity)}",
        evidence=tuple(filter(None, (*evidence, slowdown.baseline_line(now, comparison)))),
        sessions=(job.id,) if job else (),
        victims=tuple(session.id for session in executing if session is not job),
        statement=culprit.text if culprit else None,
        fix=(*fixes, slowdown.ACCEPT),
        unrelated=unrelated,
    )


def _may_need_an_index(excess: Excess) -> bool:
    work = excess.statement.work
    results = work.rows_sent + work.rows_affected
    if excess.usual and work.no_index < work.calls / 2:
        return False
    return excess.statement.kind == "rest" or work.rows_examined >= max(1000 * work.calls, 50 * results)


def _job(now: Snapshot, comparison: Comparison, added: Sequence[Excess]) -> Session | None:
    """The one session that does most of the added work, if there is one."""
    keys = {each.statement.key for each in added}
    seconds = comparison.period.sampled(lambda sample: (sample.session, sample.counted_in in keys))
    of_added = {session: time for (session, is_added), time in seconds.items() if is_added}
    top = next(iter(of_added), None)
    is_alone = top is not None and of_added[top] >= max(0.8 * sum(of_added.values()), 1.9)
    return now.sessions.by_id.get(top) if top and is_alone else None


def _what(comparison: Comparison, excess: Excess, culprit: Culprit | None, is_one: bool) -> str:
    period, usual, statement = comparison.period, excess.usual, excess.statement
    is_watched = comparison.baseline.kind == "watched"
    if culprit is None or not is_one:
        calls, before = period.total.calls / period.seconds, comparison.baseline.total.calls_per_second
        if is_watched and calls >= 2 * before > 0:
            return f"{slowdown.times(calls / before)} the usual traffic ({units.count(calls)}/s)"
        return "New work" if culprit is None else f"New work such as {slowdown.brief(culprit.text, 44)}"
    text, rate = slowdown.brief(culprit.text), statement.work.calls / period.seconds
    if culprit.is_estimate:
        return f"Probably {text}"
    if _is_new(excess):
        return f"New statement {text}"
    if is_watched and usual and rate >= 2 * usual.calls_per_second > 0:
        return f"{text}, called {slowdown.times(rate / usual.calls_per_second)} as often,"
    return text


def _is_new(excess: Excess) -> bool:
    """Whether the statement first ran lately.

    The baseline may have seen its first seconds, before it did any harm.
    """
    is_young = (excess.statement.known_for or 0) < _NEW_FOR
    return is_young and (excess.usual is None or 0 < excess.usual.presence < 0.3)


def _effect(comparison: Comparison, added: Sequence[Excess], executing: int, severity: Severity) -> str:
    factor = comparison.slowing([each for each in comparison.statements if each not in added]) or 1
    effects = ["fills the CPUs"] if comparison.fills_cpus else []
    if executing >= _PILE_UP:
        effects = [f"piles up {executing} sessions"]
    if factor >= slowdown.SLOWER and comparison.baseline.kind == "watched":
        effects.append(f"makes the rest {slowdown.times(factor)} slower")
    if not effects:
        return "; nothing else suffers" if severity == "info" else ""
    return ", " + " and ".join(effects) if len(effects) > 1 else f" and {effects[0]}"


def _throttle(clients: Sequence[str], job: Session | None) -> Fix:
    if job:
        return Fix("Slow the job down, or run it on a replica or at a quieter time.")
    client = f"the client {clients[0]}" if clients else "the client that sends it"
    return Fix(f"Stop or throttle {client}, or roll back its deploy. Killed statements only come back.")


def _busier_accounts(comparison: Comparison) -> list[str]:
    period = comparison.period
    rises = [
        (work.seconds / period.seconds - comparison.baseline.load("account", account), account)
        for account, work in period.accounts.items()
    ]
    return [account for rise, account in sorted(rises, reverse=True) if rise > 0.1]


def _history(excess: Excess) -> str:
    known_for, usual = excess.statement.known_for, excess.usual
    if usual and usual.presence and not _is_new(excess):
        rate, latency = units.count(usual.calls_per_second), units.latency(usual.latency)
        return f"Usually it runs {rate} times a second, and takes {latency}."
    if known_for is not None and known_for < _NEW_FOR:
        return f"It is new: the server first saw it {units.duration(round(known_for))} ago."
    return "" if usual and usual.calls_per_second else "It did not run in the baseline."


def _estimate(excess: Excess) -> str:
    return (
        f"It was seen running most often among {excess.statement.text.strip('()')}. "
        "Whether it is new or has become slow cannot be told."
    )


def _disk_reads(comparison: Comparison) -> str:
    rise, usual = comparison.rise("disk_reads"), comparison.baseline.level("disk_reads") or 0
    if rise is None or rise < max(50, 3 * usual):
        return ""
    return (
        f"Buffer pool misses rose from {units.count(usual)} to {units.count(usual + rise)} a second. "
        "Statements whose pages it has pushed out now read from disk; they are its victims."
    )


def _threads(window: Window) -> str:
    def running(snapshot: Snapshot) -> float:
        return max((snapshot.server.threads_running or 0) - 1, 0)

    quietest = min(window.last(300), key=running)
    if running(window.now) < _PILE_UP or running(quietest) > running(window.now) / 2:
        return ""
    ago = units.duration(int(window.now.clock - quietest.clock))
    return f"Threads_running rose from {running(quietest):.0f} to {running(window.now):.0f} within {ago}."
