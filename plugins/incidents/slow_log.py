from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Fix, Window, advisor, units
from mysqltop.api.database_time import Surge, read_period, read_surges, readable

from ._slowdown import HARM, brief

_MANY = 4
_FEWEST_CALLS = 5
_FELT_LATENCY = 0.1
_ONLY_SLOW_CALLS = "The log holds only calls above long_query_time, so nothing is known of quicker ones."


@advisor("slow-log-only", kind="config")
def slow_log_only(window: Window, context: Context) -> Iterator[Finding]:
    """The statements are known only from a slow log, so the absence of a finding says little."""
    if (period := read_period(window.now)).logged:
        ended = int(period.levels.get("ended_surges", 0))
        earlier = f" It shows {units.plural(ended, 'earlier slowdown')}." if ended else ""
        yield Finding(
            severity="info",
            title="This is a slow log: it holds only statements above long_query_time (the quickest took "
            f"{units.latency(period.levels.get('quickest'))}), so other trouble cannot be seen.{earlier}",
        )


@advisor("logged-slowdown", thresholds=HARM, panel="statements")
def logged_slowdown(window: Window, context: Context) -> Iterator[Finding]:
    """In a slow log, a statement takes three times the time that it took earlier, or begins to appear.

    It is a warning when it takes `sessions` active sessions, in calls that are `factor` times slower than its
    earlier ones or take a tenth of a second. Statements that begin together make one finding.
    """
    now, factor = window.now, context.thresholds["factor"]
    for group in read_surges(now):
        key = group[0].key
        # Those that read more rows are at fault, and those that wait for locks are not.
        group.sort(key=lambda each: (_waits(each), not _reads_more(each), -each.seconds))
        felt = sum(each.load for each in group if _is_felt(each, factor))
        top = group[0]
        is_general = (
            len(group) >= _MANY
            and not _reads_more(top)
            and top.seconds < 0.6 * sum(each.seconds for each in group)
        )
        others = [f"Also {_calls(each)}: {readable(each.text)}" for each in group[1:4]]
        yield Finding(
            key=key,
            severity="warning" if felt >= context.thresholds["sessions"] else "info",
            title=_general_title(group) if is_general else _title(top, factor),
            evidence=(*_evidence(top), *others, _ONLY_SLOW_CALLS),
            statement=None if is_general else readable(top.text),
            since=top.start,
            cause_known=not (is_general or _waits(top)),
            fix=(_fix(top, is_general),),
        )


def _waits(surge: Surge) -> bool:
    return surge.lock_time > surge.latency / 2


def _reads_more(surge: Surge) -> bool:
    usual = surge.earlier_rows_examined
    return surge.earlier_calls > 0 and surge.rows_examined >= max(3 * usual, usual + 50)


def _is_slower(surge: Surge, factor: float) -> bool:
    return surge.earlier_calls >= _FEWEST_CALLS and surge.latency >= factor * surge.earlier_latency


def _was_not_logged(surge: Surge) -> bool:
    """Whether calls this quick were not logged before, as if long_query_time had been lowered."""
    return surge.latency < min(surge.earlier_quickest / 2, 1)


def _is_felt(surge: Surge, factor: float) -> bool:
    if surge.calls < _FEWEST_CALLS or _was_not_logged(surge):
        return False
    return _is_slower(surge, factor) or surge.latency >= _FELT_LATENCY


def _calls(surge: Surge) -> str:
    return f"{units.plural(round(surge.calls), 'call')} of {units.latency(surge.latency)}"


def _title(surge: Surge, factor: float) -> str:
    name, at = brief(readable(surge.text)), surge.when
    if _was_not_logged(surge):
        return f"{name} fills the log {at} with calls quicker than any before: was long_query_time lowered?"
    if _waits(surge):
        return f"{name} began to wait for locks {at}: {_calls(surge)}."
    if _is_slower(surge, factor):
        before = units.latency(surge.earlier_latency)
        return f"{name} became slow {at}: {units.latency(surge.latency)} a logged call, up from {before}."
    if _reads_more(surge) and surge.earlier_calls >= _FEWEST_CALLS:
        rows, before = units.count(surge.rows_examined), units.count(surge.earlier_rows_examined)
        return f"{name} became slow {at}: it examines {rows} rows a logged call, up from {before}."
    if surge.earlier_calls:
        return f"{name} became slow, or is called more, {at}: {_calls(surge)} are logged."
    if surge.earlier_surges:
        return f"{name} is back in the log {at}: {_calls(surge)}."
    return f"{name} became slow, or is new, {at}: {_calls(surge)}, and none logged before."


def _general_title(group: Sequence[Surge]) -> str:
    begin = f"{len(group):,} statements began to fill the log together {group[0].when}"
    if sum(map(_was_not_logged, group)) > len(group) / 2:
        return f"{begin}, with calls quicker than any before: was long_query_time lowered?"
    if sum(each.seconds for each in group if _waits(each)) > sum(each.seconds for each in group) / 2:
        return f"{begin}, mostly waiting for locks."
    return f"{begin}. The log does not tell why."


def _evidence(surge: Surge) -> Iterator[str]:
    length = units.duration(round(surge.end - surge.start))
    yield (
        f"{brief(readable(surge.text))}: {_calls(surge)} in {length}, "
        f"which is {surge.load:.2f} average active sessions, mostly from {surge.account}."
    )
    earlier = f"In {units.duration(surge.earlier_seconds)} of log before that it has"
    if surge.earlier_calls:
        calls = units.plural(round(surge.earlier_calls), "call")
        yield f"{earlier} {calls} of {units.latency(surge.earlier_latency)}."
    else:
        yield f"{earlier} no call: it did not run, or was quicker than long_query_time."
    if surge.earlier_surges:
        yield f"That omits {units.plural(surge.earlier_surges, 'earlier surge')}. Is it a regular job?"
    if surge.rows_examined >= 2:
        before = f", up from {units.count(surge.earlier_rows_examined)}" if _reads_more(surge) else ""
        yield f"It examines {units.count(surge.rows_examined)} rows a call{before}."
    if _waits(surge):
        yield f"It waits {units.latency(surge.lock_time)} a call for locks, so it is a victim."


def _fix(surge: Surge, is_general: bool) -> Fix:
    if _waits(surge):
        return Fix("Look for a long transaction or DDL that ended with it. An idle holder is never logged.")
    if is_general:
        return Fix("Look for what they share: the CPUs, the disk, a backup. Add the error log to the files.")
    if surge.rows_examined >= 1000:
        return Fix("Look at its plan with EXPLAIN, and for a deploy or a change to its tables at that time.")
    return Fix("Look for a deploy, a job or a change to its tables at that time.")
