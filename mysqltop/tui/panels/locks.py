"""One tree of every lock wait, and the latest deadlock and foreign key error."""

from collections.abc import Hashable, Sequence

from mysqltop import units
from mysqltop.model.innodb_status.parts import StatusTransaction
from mysqltop.model.locks import LockNode, LockWait
from mysqltop.model.sessions import Session
from mysqltop.tui.drawing.lines import Line, Span, dim, joined, strong, wrap
from mysqltop.tui.drawing.parts import Trend, charts, entries, exact, notes, spaced, unavailable_page
from mysqltop.tui.drawing.table import Column, Link, Table, branches, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "SESSION": "A root blocker holds a lock and waits for none. Under it are the sessions that it blocks.",
    "BLOCKS": "How many sessions are blocked by this one, directly or through others.",
    "WAITED": "How long it has waited for its present lock. With <, only its statement's age is known.",
    "probably": "The server does not record who holds this kind of lock, so the likeliest session is named.",
    "deadlock": "The latest one since the server started. InnoDB broke it by rolling the victim back.",
}
TRENDS = (
    Trend("Sessions waiting", "lock_waiters", at_least=4),
    Trend("Row lock waits/s", "lock_waits", at_least=4),
)


def describe_wait(wait: LockWait) -> str:
    index = f" ({wait.index})" if wait.index else ""
    return f"{wait.kind} lock" + (f" on {wait.object}{index}" if wait.object else "")


def _key(node: LockNode) -> Hashable:
    return node.session if node.session is not None else (node.xid, node.holds)


class _AtMost(int):
    """Seconds that are only an upper bound."""


def _waited(node: LockNode) -> int | None:
    return (_AtMost if node.wait.at_most else int)(node.wait.seconds) if node.wait else None


def _duration(seconds: float | None) -> str:
    return "<" * isinstance(seconds, _AtMost) + units.duration(seconds)


def _name(node: LockNode) -> str:
    return str(node.session) if node.session is not None else "XA" if node.xid else "unknown"


def _lock(node: LockNode) -> str:
    if node.wait and node.depth:
        return f"waits for {describe_wait(node.wait)}"
    return ("probably holds " if node.probable else "holds ") + "; ".join(node.holds)


def _tree(view: View) -> Table[LockNode]:
    tree, by_id = view.now.locks.tree, view.now.sessions.by_id

    def session(node: LockNode) -> Session | None:
        return None if node.session is None else by_id.get(node.session)

    def statement(node: LockNode) -> str | None:
        return owner.last_statement if (owner := session(node)) else None

    def detail(node: LockNode) -> Sequence[Line]:
        wait, owner = node.wait, session(node)
        asked = (describe_wait(wait), wait.mode, wait.data and f"key {wait.data}") if wait else ()
        pairs = (
            ("Probably holds" if node.probable else "Holds", "; ".join(node.holds)),
            ("Waits for", ", ".join(filter(None, asked))),
            ("XA id", node.xid),
            (
                "Last ran" if owner and owner.idle else "Runs",
                " ".join((statement(node) or "")[:2000].split()),
            ),
        )
        return entries(pairs, view.width, limit=2)

    columns: tuple[Column[LockNode], ...] = (
        Column("Session", _name),
        Column("User", lambda node: owner.user if (owner := session(node)) else None, limit=14),
        numeric("Blocks", lambda node: node.behind or None),
        numeric("Waited", _waited, or_blank(_duration)),
        Column("Lock", _lock, limit=0 if view.width < 118 else 60),
        Column("Statement", statement, limit=0, needs=120),
    )
    return Table(
        columns,
        tree,
        key=_key,
        role=lambda node: "" if node.depth else "strong",
        open=lambda node: None if node.session is None else Link("session", node.session),
        detail=detail,
        branches=dict(zip(map(_key, tree), branches([node.depth for node in tree]), strict=True)),
        empty="No session waits for a lock.",
    )


def _waits(view: View) -> Page:
    locks, status = view.now.locks, view.now.innodb_status
    if locks.missing:
        return unavailable_page(view, locks.missing)
    facts: list[Line] = []
    if locks.waiting:
        longest = max(locks.by_waiter.values(), key=lambda wait: wait.seconds)
        bound = "at most " * longest.at_most
        facts += [
            strong(f"{locks.waiting:,} waiting"),
            f"longest {bound}{units.duration(int(locks.longest))}",
        ]
    if locks.prepared:
        facts.append(units.plural(len(locks.prepared), "prepared XA transaction"))
    for mode, event in (("deadlock", status.deadlock), ("foreign key", status.foreign_key_error)):
        if event:
            label = "deadlock" if mode == "deadlock" else "foreign key error"
            facts.append(Span(f"{label} at {view.time(event.time)}", "dim", f"mode {mode}"))
    above = charts(view, TRENDS, max(view.height // 6, 5)) if view.height >= 30 or not locks.tree else []
    summary = [joined(facts, " · ")] if facts else []
    lines = spaced(above, [*summary, *notes(view, locks)])
    return Page([*lines, *([""] if above else [])], _tree(view), hints=("kill",))


def _transaction(view: View, transaction: StatusTransaction, *, victim: bool) -> list[Line]:
    from mysqltop.tui.drawing.sql import highlighted

    who = f"Session {transaction.session}" if transaction.session is not None else "Transaction"
    facts = [
        f"{transaction.user}@{transaction.host}" if transaction.user else "",
        f"open for {units.duration(transaction.seconds)}" if transaction.seconds is not None else "",
        f"{exact(transaction.rows_modified)} changed" if transaction.rows_modified else "",
    ]
    locks = [("  Held", str(lock)) for lock in dict.fromkeys(map(str, transaction.holds))]
    return [
        joined(
            [
                strong(who),
                Span("rolled back", "warning strong") if victim else "",
                *map(dim, filter(None, facts)),
            ]
        ),
        *(
            joined(["  ", line], "")
            for line in highlighted(transaction.statement or "", view.width - 2)
            if line
        ),
        *entries([*locks, ("  Waited for", str(transaction.waits_for or ""))], view.width),
    ]


def _when(view: View, what: str, time: float | None, seconds_ago: float | None) -> Line:
    ago = (
        ""
        if seconds_ago is None
        else f", {units.duration(round(seconds_ago + view.now.innodb_status.age))} ago"
    )
    return f"{what} at {view.time(time, date=True)}{ago}"


def _deadlock(view: View) -> list[Line]:
    deadlock = view.now.innodb_status.deadlock
    if deadlock is None:
        return [dim("No deadlock since the server started.")]
    lines = [_when(view, "Latest deadlock", deadlock.time, deadlock.seconds_ago)]
    if deadlock.too_deep:
        lines += wrap("There was no cycle: InnoDB gave up on a very long chain of waits.", view.width)
    return spaced(
        lines,
        *(_transaction(view, each, victim=each.id == deadlock.victim) for each in deadlock.transactions),
    )


def _foreign_key(view: View) -> list[Line]:
    error = view.now.innodb_status.foreign_key_error
    if error is None:
        return [dim("No foreign key error since the server started.")]
    return spaced(
        [
            _when(view, "Latest error", error.time, error.seconds_ago),
            *wrap(error.summary, view.width, "strong"),
        ],
        entries(
            (("Child", error.table), ("Parent", error.parent), ("Constraint", error.constraint)), view.width
        ),
        _transaction(view, error.transaction, victim=False) if error.transaction else [],
    )


def draw(view: View) -> Page:
    if view.mode == "waits":
        return _waits(view)
    status = view.now.innodb_status
    if status.missing:
        return unavailable_page(view, status.missing)
    return Page(
        spaced(_deadlock(view) if view.mode == "deadlock" else _foreign_key(view), notes(view, status))
    )
