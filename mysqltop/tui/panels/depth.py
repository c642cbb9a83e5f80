"""A session or a statement in depth. The subject is an `Inspection`, read once at the user's request."""

from operator import itemgetter

from mysqltop import units
from mysqltop.actions.explain import explainable
from mysqltop.actions.inspection import Inspection, Record
from mysqltop.text import one_line
from mysqltop.tui.drawing.lines import Line, Span, dim, strong, wrap
from mysqltop.tui.drawing.parts import entries, exact, heading, spaced, unavailable_lines
from mysqltop.tui.drawing.plan import advice_lines, plan_lines
from mysqltop.tui.drawing.rates import latency
from mysqltop.tui.drawing.sql import highlighted
from mysqltop.tui.drawing.table import Column, grid, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "plan": "The running session's own plan where the server gives it. Otherwise mysqltop offers to explain "
    "the statement in a read-only transaction, a write as the SELECT that finds its rows.",
    "rows": "The optimizer's estimate for each time that the step runs. In a join they multiply.",
    "access": "The type column in plain words. ! marks a scan of 100 rows or more.",
    "filtered": "The optimizer's estimate of the share of those rows that the other conditions keep.",
    "advice": "The index that would cut the rows examined, or why one that exists is not used. It rests "
    "on the statement's text, the definitions and the plan, and does not look at the data.",
    "transaction": "The open transaction's finished statements, of the last ten that the server keeps.",
    "locks": "What the session holds and waits for. KEYS are the locked entries of the index.",
}


def _unavailable(view: View, found: Inspection, *names: str) -> list[Line]:
    return [
        line
        for name in names
        if name in found.unavailable
        for line in unavailable_lines(view, found.unavailable[name])
    ]


def _plan(view: View, found: Inspection) -> list[Line]:
    if not found.statement:
        return _unavailable(view, found, "statement") or [dim("It has run no statement.")]
    plan = plan_lines(view, found.plan) + _unavailable(view, found, "plan")
    if found.explained and found.explained != found.statement.strip():
        plan += wrap(one_line(found.explained), view.width, "dim", dim("Explained as "), limit=2)
    if not found.plan and view.live and explainable(found):
        plan.append(view.hint("depth", "explain it, in a read-only transaction"))
    title = "Sample" if found.session is None else "Last statement" if found.session.idle else "Statement"
    return spaced(
        plan,
        advice_lines(view, found.advice, found.plan) if found.advice else [],
        [
            *heading(title, units.plural(len(found.statement), "character")),
            *_unavailable(view, found, "statement"),
            *highlighted(found.statement, view.width),
        ],
    )


def _tables(view: View, found: Inspection) -> list[Line]:
    blocks = [_unavailable(view, found, "tables")]
    for table in found.tables:
        parsed, size = table.parsed, ""
        if parsed and parsed.engine:
            size = (
                f"{parsed.engine}, ~{units.count(parsed.rows)} rows, "
                f"{units.size(parsed.data_bytes)} of data, {units.size(parsed.index_bytes)} of indexes"
            )
        block = heading(str(table.name), size)
        if table.definition:
            block += highlighted(table.definition, view.width)
        else:
            indexes = parsed.indexes if parsed else ()
            keys = [
                (index.name, ", ".join(name or "(expression)" for name in index.columns)) for index in indexes
            ]
            block += [
                *entries(keys, view.width),
                *wrap(table.error or "", view.width, "dim", Span("? ", "info")),
            ]
        blocks.append(block)
    if not found.statement:
        return spaced(*blocks) or _unavailable(view, found, "statement") or [dim("No statement is known.")]
    return spaced(*blocks) or [dim("The statement names no table.")]


def _earlier(view: View, row: Record) -> list[Line]:
    changed = f"{units.count(row['rows_affected'])} changed" if row["rows_affected"] else ""
    outcome = f"error {row['error']}" if row["error"] else changed
    lead = f"{latency(row['seconds']):>7} {outcome:>13}  "
    return wrap(one_line(row["text"]), view.width, lead=dim(lead))


def _transaction(view: View, found: Inspection) -> list[Line]:
    transaction = found.session and found.session.transaction
    if not transaction:
        return [dim("It has no open transaction.")]
    summary = (
        f"Open for {units.duration(int(transaction.seconds))}, {transaction.isolation or '?'}: "
        f"{exact(transaction.rows_locked)} rows locked, {exact(transaction.rows_modified)} changed."
    )
    lines = [
        *_unavailable(view, found, "earlier"),
        *(line for row in found.earlier for line in _earlier(view, row)),
    ]
    lines = lines or [dim("No earlier statement of it is known.")]
    if found.session and found.session.statement:
        lines += wrap(
            one_line(found.session.statement), view.width, lead=strong(f"{'running':>21}  "), limit=3
        )
    return spaced(wrap(summary, view.width), lines)


def _locks(view: View, found: Inspection) -> list[Line]:
    columns: list[Column[Record]] = [
        Column("Object", itemgetter("object"), limit=40),
        Column("Lock", lambda lock: "WAITS: " * lock["waiting"] + lock["kind"], limit=32),
        Column("Mode", itemgetter("mode")),
        numeric("Count", itemgetter("locks")),
        Column("Keys", itemgetter("data"), limit=0),
    ]
    held = grid(columns, found.locks, view.width, lambda lock: "warning" if lock["waiting"] else "")
    unavailable = _unavailable(view, found, "locks", "metadata locks")
    return spaced(held if found.locks else [], unavailable) or [dim("It holds no lock.")]


def _client(view: View, found: Inspection) -> list[Line]:
    client = [(str(row["name"]).lstrip("_").replace("_", " "), row["value"]) for row in found.client]
    total = units.size(sum(row["bytes"] for row in found.memory)) if found.memory else ""
    memory = [(units.size(row["bytes"]), row["name"]) for row in found.memory[:8] if row["name"] != "all"]
    described = (
        entries(client, view.width)
        or _unavailable(view, found, "client")
        or [dim("It does not name itself.")]
    )
    return spaced(
        [*heading("Client"), *described],
        [*heading("Memory", total), *entries(memory, view.width), *_unavailable(view, found, "memory")],
    )


_TABS = {"plan": _plan, "tables": _tables, "transaction": _transaction, "locks": _locks, "client": _client}


def draw(view: View) -> Page:
    found: Inspection = view.subject
    session = found.session
    who = f"Session {session.id}, {session.account}" if session else "The sample of a digest"
    top: list[Line] = [
        [who, dim(f"  {f'in {found.db}, ' if found.db else ''}read at {view.time(found.wall)}")]
    ]
    if found.moved_on:
        top.append(Span("It had moved on from the statement that was on screen.", "warning"))
    if session is None and view.mode not in ("plan", "tables"):
        return Page(spaced(top, [dim("Only a session has this.")]))
    return Page(spaced(top, _TABS[view.mode](view, found)), hints=("read", "copy") if session else ("copy",))
