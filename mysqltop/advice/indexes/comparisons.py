"""What one comparison lets an index do, by the server's rules for types and collations."""

import re
from collections.abc import Callable, Iterator

from sqlglot import exp

from mysqltop.advice.indexes.blocks import STRINGS, Comparison, Condition, Obstacle, Relation
from mysqltop.model.definitions import Column

Resolve = Callable[[exp.Column], tuple[Relation, Column | None]]
"""Finds a column's table. The column is None if that is a derived table."""

_NUMBERS = frozenset({"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double"})
_OPERATORS: dict[type[exp.Expr], Comparison] = {
    exp.EQ: "equal",
    exp.NullSafeEQ: "equal",
    exp.GT: "range",
    exp.GTE: "range",
    exp.LT: "range",
    exp.LTE: "range",
}
_CHANGING = re.compile(r"\b(?:RAND|UUID|UUID_SHORT|SYSDATE|SLEEP)\(")
_DATE_PARTS = frozenset({"DATE", "YEAR", "DATE_FORMAT", "TO_DAYS", "DATEDIFF"})
_WIDER = {"utf8mb4": 2, "utf8mb3": 1, "utf8": 1}


def _function_obstacle(around: exp.Expr, column: Column) -> Obstacle:
    if isinstance(around, exp.Collate):
        return Obstacle("conversion", f"COLLATE on {column.name}", "compare it in its own collation")
    call = re.match(r"`?(\w+)`?\(", around.sql("mysql")) if isinstance(around, exp.Func) else None
    name = call[1].upper() if call else None
    remedy = "compare the bare column"
    if name in _DATE_PARTS:
        remedy += f" with a range, as in {column.name} >= ? AND {column.name} < ?"
    elif name in ("LOWER", "UPPER") and (column.collation or "").endswith("_ci"):
        remedy += ", whose collation ignores case anyway"
    return Obstacle("function", f"{f'{name}()' if name else 'an expression'} around {column.name}", remedy)


def _is_converted(own: str, other: str) -> bool:
    """Whether a column of one collation is converted to the other, when the two are compared."""
    own_set, other_set = (_WIDER.get(collation.split("_")[0], 0) for collation in (own, other))
    if own_set != other_set:
        return own_set < other_set
    return other.endswith("_bin") and not own.endswith("_bin")


def _collation_given(value: exp.Expr) -> str | None:
    if isinstance(value, exp.Cast) and value.to.is_type("binary"):
        return "binary"
    return value.expression.name.lower() if isinstance(value, exp.Collate) else None


def _conversion(column: Column, value: exp.Expr, other: Column | None, equality: bool) -> Obstacle | None:
    if column.type not in STRINGS:
        return None
    name, own = column.name, column.collation
    if value.is_number or isinstance(value, exp.Boolean):
        return Obstacle("conversion", f"comparing the {column.type} {name} with a number", "quote the value")
    if other and other.type in _NUMBERS:
        cause = f"comparing the {column.type} {name} with the {other.type} {other.name}"
        return Obstacle("conversion", cause, "give both the same type")
    if own and other and other.collation and _is_converted(own, other.collation):
        cause = f"converting {name} from {own} to {other.collation}, as {other.name} is,"
        return Obstacle("conversion", cause, "give both the same collation")
    if own and (named := _collation_given(value)) and named != own:
        # An equality in a binary collation can still be looked up, and then checked.
        if equality and named.endswith(("_bin", "binary")):
            return None
        word = "BINARY" if named == "binary" else "COLLATE"
        return Obstacle("conversion", f"converting {name} from {own} by {word}", f"leave {word} out")
    return None


def _pattern_obstacle(column: Column, pattern: exp.Expr) -> Obstacle | None:
    name = column.name
    if column.type not in STRINGS:
        return Obstacle("conversion", f"LIKE on the {column.type} {name}", "compare it with a range")
    first = pattern.expressions[0] if isinstance(pattern, exp.Concat) else pattern
    text = first.expression if isinstance(first, exp.Introducer) else first
    text = first.this if isinstance(first, exp.Cast | exp.Collate) else text
    if isinstance(text, exp.Literal) and text.name.startswith(("%", "_")):
        remedy = "search by the beginning, or use a FULLTEXT index"
        return Obstacle("leading wildcard", f"a leading wildcard in {name} LIKE", remedy)
    if conversion := _conversion(column, pattern, None, equality=False):
        return conversion
    if isinstance(text, exp.Literal) and text.name:
        return None
    return Obstacle("unknown pattern", f"the pattern of {name} LIKE is not known", "")


def _own_columns(node: exp.Expr) -> list[exp.Column]:
    """Its columns, without those inside subqueries."""
    nodes = node.walk(prune=lambda each: isinstance(each, exp.Query))
    return [each for each in nodes if isinstance(each, exp.Column)]


def _compared(
    side: exp.Expr, comparison: Comparison, values: list[exp.Expr], resolve: Resolve, like: bool = False
) -> Iterator[tuple[Relation, Condition]]:
    side, values = side.unnest(), [value.unnest() for value in values]
    own = _own_columns(side)
    if len(own) != 1:
        return
    relation, column = resolve(own[0])
    needs = frozenset(resolve(each)[0] for value in values for each in _own_columns(value))
    # A subquery that names a table outside itself may differ from row to row.
    correlated = any(
        each.table.lower() == relation.alias for value in values for each in value.find_all(exp.Column)
    )
    calls = (value for value in values if value.find(exp.Func))
    if relation in needs or correlated or any(_CHANGING.search(call.sql("mysql").upper()) for call in calls):
        return
    partner = resolve(values[0]) if len(values) == 1 and isinstance(values[0], exp.Column) else None
    if column is None:
        yield relation, Condition(own[0].name.lower(), comparison, needs)
        return
    if side is not own[0]:
        obstacle: Obstacle | None = _function_obstacle(side, column)
    elif like:
        obstacle = _pattern_obstacle(column, values[0])
    else:
        conversions = (
            _conversion(column, value, partner and partner[1], comparison == "equal") for value in values
        )
        obstacle = next(filter(None, conversions), None)
    unknown_type = column.type in STRINGS and any(isinstance(value, exp.Placeholder) for value in values)
    joined = (partner[0], values[0].name.lower()) if partner else None
    count = max(len(values), 1) if comparison == "in" else 1
    yield relation, Condition(column.name.lower(), comparison, needs, count, joined, obstacle, unknown_type)


def _listed(node: exp.In, resolve: Resolve) -> Iterator[tuple[Relation, Condition]]:
    values = node.expressions
    if not isinstance(node.this, exp.Tuple):
        yield from _compared(node.this, "in" if len(values) > 1 else "equal", values, resolve)
    elif all(
        isinstance(row, exp.Tuple) and len(row.expressions) == len(node.this.expressions) for row in values
    ):
        for position, side in enumerate(node.this.expressions):
            yield from _compared(side, "in", [row.expressions[position] for row in values], resolve)


def conditions_of(node: exp.Expr, resolve: Resolve) -> Iterator[tuple[Relation, Condition]]:
    """What a comparison says of each table in it. A negation says nothing: it keeps most rows."""
    node = node.this if isinstance(node, exp.Escape) else node
    if node.args.get("negate"):
        return
    if comparison := _OPERATORS.get(type(node)):
        yield from _compared(node.this, comparison, [node.expression], resolve)
        yield from _compared(node.expression, comparison, [node.this], resolve)
    elif isinstance(node, exp.Between):
        yield from _compared(node.this, "between", [node.args["low"], node.args["high"]], resolve)
    elif isinstance(node, exp.Like):
        yield from _compared(node.this, "between", [node.expression], resolve, like=True)
    elif isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
        yield from _compared(node.this, "null", [], resolve)
    elif isinstance(node, exp.In) and node.expressions:
        yield from _listed(node, resolve)
