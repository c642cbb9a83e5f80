"""A plan as lines: EXPLAIN's columns, plain words beside them, and then the index advice."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mysqltop.actions.plan import Step
from mysqltop.advice.indexes.advice import IndexAdvice
from mysqltop.tui.drawing.findings import fix_lines
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import heading, unavailable_lines
from mysqltop.tui.drawing.table import Column, grid, numeric, or_blank
from mysqltop.tui.page import View

_WIDE = 130
_INDENT = "    "


def _cell(name: str) -> Callable[[Step], Any]:
    return lambda step: step.row.get(name)


_COLUMNS: tuple[Column[Step], ...] = (
    numeric("id", _cell("id")),
    Column("select_type", _cell("select_type"), needs=_WIDE),
    Column("table", lambda step: step.title, limit=32),
    Column("access", lambda step: "! " * step.is_scan + step.how),
    Column("type", _cell("type")),
    Column("possible_keys", _cell("possible_keys"), limit=40, needs=_WIDE),
    Column("key", _cell("key"), limit=40),
    numeric("key_len", _cell("key_len"), needs=_WIDE),
    Column("ref", _cell("ref"), limit=32, needs=_WIDE),
    numeric("rows", _cell("rows"), or_blank(lambda rows: f"{int(rows):,}" if str(rows).isdigit() else rows)),
    numeric("filtered", _cell("filtered"), or_blank(lambda share: f"{float(share):.3g}%")),
)


def _under(view: View, step: Step) -> Iterator[Line]:
    """The columns that have no room in the row, Extra, and what is wrong."""
    narrow = [
        column.name for column in _COLUMNS if column.needs > view.width and column.name != "select_type"
    ]
    left_out = ", ".join(f"{name}={step.row[name]}" for name in (*narrow, "partitions") if step.row.get(name))
    extra = "; ".join(f"{item} ({meaning})" if meaning else item for item, meaning in step.extras)
    for text, role in ((left_out, "dim"), (extra, ""), *((text, "warning") for text in step.warnings)):
        yield from wrap(text, view.width, role, _INDENT) if text else ()


def plan_lines(view: View, plan: Sequence[Step]) -> list[Line]:
    steps = [step for step in plan if step.row]
    if not steps:
        return []
    # MariaDB gives `filtered` only for EXPLAIN EXTENDED.
    columns = [column for column in _COLUMNS if column.name != "filtered" or "filtered" in steps[0].row]
    titles, *rows = grid(columns, steps, view.width, lambda step: "warning" if step.is_scan else "strong")
    drawn, lines = iter(rows), [titles]
    for step in plan:
        if step.row:
            lines += [next(drawn), *_under(view, step)]
        elif step.warnings or (view.width < _WIDE and step.title not in ("SIMPLE", "PRIMARY")):
            lines.append(dim(": ".join((step.title, *step.warnings))))
    return lines


def advice_lines(view: View, advice: IndexAdvice, plan: Sequence[Step]) -> list[Line]:
    """What the plan's rows already say is not repeated."""
    lines = heading("Index advice", "" if plan else "from the text and the definitions, without a plan")
    if advice.missing:
        return [*lines, *unavailable_lines(view, advice.missing, "")]
    shown = [text for step in plan for text in step.warnings]
    for sentence in advice.evidence:
        lines += [] if any(text in sentence for text in shown) else wrap(sentence, view.width)
    return [*lines, *fix_lines(view, advice.fixes)]
