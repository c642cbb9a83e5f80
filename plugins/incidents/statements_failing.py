from collections import Counter
from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Fix, Severity, Snapshot, Window, advisor, one_line, units
from mysqltop.api.database_time import (
    Change,
    Comparison,
    Excess,
    FailedStatement,
    compare_recent,
    read_failures,
    readable,
)
from mysqltop.api.statements import tables_of

from . import _slowdown as slowdown

_DENIED = frozenset({1044, 1045, 1142, 1143, 1227, 1370})
_SCHEMA = frozenset({1054, 1136, 1146, 1176, 1305, 1356, 1364})
_READ_ONLY = frozenset({1290, 1792, 1836})
_LOCKS = frozenset({1205, 1213})
_CAUSES = {
    "deadlock": {1213},
    "hot-row": _LOCKS,
    "row-lock-wait": {1205},
    "metadata-lock-wait": {1205},
    "disk-full": {3, 1021, 1030, 1114},
}
"""The findings that can be behind an error, with its numbers."""


@advisor(
    "statements-failing",
    thresholds={"share": 0.05},
    panel="statements",
    explained_by=tuple(_CAUSES),
)
def statements_failing(window: Window, context: Context) -> Iterator[Finding]:
    """Over `share` of all statements fail in a way that they did not. From a tenth of that, it is a note.

    Errors that a statement has always had, such as duplicate keys that the application expects, do not count.
    """
    recent, share = compare_recent(window), context.thresholds["share"]
    if recent is None or not recent.now.new_error_share:
        return
    severity: Severity
    if recent.lasts(lambda c: c.new_error_share > share, lambda c: c.new_error_share > share / 4):
        severity = "warning"
    elif recent.lasts(lambda c: c.new_error_share > share / 10):
        severity = "info"
    else:
        return
    yield _finding(window.now, recent.now, severity)


def _examples(now: Snapshot, top: Excess, comparison: Comparison) -> list[FailedStatement]:
    """Recent failures of this statement. Those of prepared statements and syntax errors have no digest."""
    recent, counted = read_failures(now).recent, comparison.period.statements
    own = [each for each in recent if each.key == top.statement.key]
    return own or [each for each in recent if each.key not in counted and top.statement.kind != "digest"]


def _error(now: Snapshot, examples: Sequence[FailedStatement], rate: float) -> tuple[int | None, str | None]:
    if examples:
        number = Counter(each.number for each in examples).most_common(1)[0][0]
        return number, next((each.message for each in examples if each.number == number), None)
    alike = [
        (number, name) for number, name, raised in read_failures(now).rates if rate / 2 <= raised <= rate * 2
    ]
    return alike[0] if len(alike) == 1 else (None, None)


def _accounts(comparison: Comparison, examples: Sequence[FailedStatement]) -> list[str]:
    if seen := Counter(each.account for each in examples if each.account):
        return [account for account, _ in seen.most_common()]
    rises = {}
    for account, work in comparison.period.accounts.items():
        usual = comparison.baseline.usual("account", account)
        rises[account] = work.errors - work.calls * (usual.error_share if usual else 0)
    most = max(rises.values(), default=0)
    return [
        account
        for account in sorted(rises, key=rises.__getitem__, reverse=True)
        if rises[account] > max(most / 4, 2)
    ]


def _finding(now: Snapshot, comparison: Comparison, severity: Severity) -> Finding:
    failing = sorted((each for each in comparison.statements if each.errors), key=lambda each: -each.errors)
    top = failing[0]
    statement, examples = top.statement, _examples(now, top, comparison)
    number, message = _error(now, examples, sum(each.errors for each in failing))
    text = statement.readable
    if statement.kind == "rest":
        text = next((readable(each.text) for each in examples if each.text), text)
    if number is None and (comparison.period.levels.get("deadlocks") or 0) >= top.errors / 2:
        number = 1213
    is_denied = number in _DENIED if number else bool(now.frame.rate("Access_denied_errors"))
    changes = slowdown.changes_before(now, comparison)
    if is_denied:
        related = [change for change in changes if slowdown.is_about_privileges(change)]
        related = [change for change in related if not str(change).startswith("GRANT")]
    elif number in _READ_ONLY:
        related = [change for change in changes if change.subject.endswith("read_only")]
    else:
        related = [] if number in _LOCKS else slowdown.changes_to(changes, tables_of(text, statement.db))
    accounts = _accounts(comparison, examples)
    error = f" with error {number}" if number else ", denied access" if is_denied else ""
    title = f"{units.percent(comparison.new_error_share)} of statements fail{error}"
    title += f" ({one_line(message, 80)})" if message else ""
    is_known = (
        text != statement.text or statement.kind != "rest" or statement.work.errors == statement.work.calls
    )
    title += (
        "" if not is_known or (message and number in _SCHEMA | _DENIED) else f": {slowdown.brief(text, 44)}"
    )
    title += f" for {one_line(accounts[0], 36)}" if accounts and not (message and is_denied) else ""
    title += f". {slowdown.ago(now, related[0])}: {slowdown.brief(str(related[0]), 50)}" if related else ""
    usual = f", against {units.percent(top.usual.error_share)} usually" if top.usual else "; it is new"
    evidence = [
        f"{units.percent(statement.work.per_call(statement.work.errors))} of its calls fail, "
        f"{units.count(top.errors)} a second{usual}.",
        *([f"The message: {message}"] if message and len(message) > 80 else []),
        *([f"Failing for {', '.join(accounts[:5])}."] if len(accounts) > 1 else []),
        *slowdown.change_lines(
            now, [*related, *(c for c in slowdown.other_changes(changes) if c not in related)]
        ),
        *(
            f"Also failing, {units.count(each.errors)} a second: {each.statement.readable}"
            for each in failing[1:5]
        ),
    ]
    fixes = [_remedy(number, is_denied, related, top), slowdown.ACCEPT]
    if number is None and (unseen := read_failures(now).unavailable.get("recent")) and unseen.undo:
        evidence.append(f"The error is not known: {unseen.reason}.")
        fixes.insert(
            1, Fix("Have the server keep the errors, to see them here.", unseen.sql, unseen.cost, unseen.undo)
        )
    return Finding(
        severity=severity,
        title=title,
        evidence=(*evidence, slowdown.baseline_line(now, comparison)),
        statement=text if is_known else None,
        fix=tuple(fixes),
        unrelated=tuple(id for id, numbers in _CAUSES.items() if number not in numbers),
    )


def _remedy(number: int | None, is_denied: bool, related: Sequence[Change], top: Excess) -> Fix:
    if is_denied:
        return Fix(
            "Grant the privilege again, after asking whoever revoked it. SHOW GRANTS tells what is left."
        )
    if number in _READ_ONLY:
        return Fix("Send writes to the primary. If this is the primary, find out who set read_only, and why.")
    if number in _LOCKS:
        return Fix("Find what holds the locks, and have the application retry.")
    if related and (number is None or number in _SCHEMA):
        return Fix("Undo the schema change, or deploy the application that goes with it.")
    if top.usual is None:
        return Fix("Roll back the deploy that brought this statement, or run the migration that it needs.")
    return Fix(
        "Look at the application's log for the error, and at what was deployed or changed just before."
    )
