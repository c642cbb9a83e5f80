"""Turning a condition into a function.

Python's parser reads the text, but Python never runs it: each kind of node that is allowed becomes a closure
here, and any other is refused. Loops do not nest and nothing builds text or lists, so the time and memory of
a condition are bounded by its length.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterable
from typing import Any

from mysqltop.advice.rules.scope import SPAN, Evaluate, Scope, follow
from mysqltop.advice.rules.values import ARITHMETIC, COMPARISONS, FUNCTIONS, RuleError, negate, truth
from mysqltop.advice.rules.versions import compile_versions
from mysqltop.errors import suggestion
from mysqltop.model.topic import Topic
from mysqltop.model.topics import builtin_topics

MAX_LENGTH = 2000
MAX_DEPTH = 60

CONSTANTS = {name: name for name in ("ON", "OFF", "info", "warning", "critical")} | {
    "true": True,
    "false": False,
}
UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
_QUANTITY = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])(\d{1,20}(?:\.\d{1,20})?)([KMGT]\b|%)""")
_READERS = {"variable": "variables", "status": "status", "metric": "metrics"}
_SPECIAL = ("rate", "delta", "held", "lately", "any", "all", "version", *_READERS)


def _plain_number(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    return repr(float(match[1]) / 100 if match[2] == "%" else round(float(match[1]) * UNITS[match[2]]))


def parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise RuleError(f"an expression may be {MAX_LENGTH:,} characters long at most")
    source = _QUANTITY.sub(_plain_number, text.replace("\n", " ").strip())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = "; compare with ==" if re.search(r"(?<![=!<>])=(?!=)", source) else ""
        raise RuleError(f"cannot read the expression {text.strip()[:80]!r}{hint}") from None


class Compiler:
    """Compiles the expressions of one check, which share its thresholds and its `let` names."""

    def __init__(self, thresholds: Collection[str] = (), plugin_topics: Iterable[Topic[Any]] = ()) -> None:
        self._topics: dict[str, Topic[Any]] = {}
        for topic in (*builtin_topics(), *plugin_topics):
            self._topics.setdefault(topic.name, topic)
        self.inputs: dict[tuple[str, str], None] = {}
        """Every (source, name) that is mentioned."""
        self._thresholds = thresholds
        self._names: dict[str, tuple[Evaluate, bool, int]] = {}
        self._item: str | None = None
        self._holding = self._held = False
        self._depth = self._deepest = 0

    def compile(self, text: str) -> Evaluate:
        return self._node(parse(text))

    def define(self, name: str, text: str) -> None:
        self._held, self._deepest = False, 0
        evaluate = self.compile(text)

        def remembered(scope: Scope) -> Any:
            if name not in scope.memo:
                item = scope.item
                scope.memo[name] = evaluate(scope)
                scope.item = item
            return scope.memo[name]

        self._names[name] = remembered, self._held, self._deepest

    def _node(self, node: ast.expr) -> Evaluate:
        self._depth += 1
        try:
            self._reach(0)
            return self._build(node)
        finally:
            self._depth -= 1

    def _reach(self, further: int) -> None:
        self._deepest = max(self._deepest, self._depth + further)
        if self._depth + further > MAX_DEPTH:
            raise RuleError(f"an expression may nest {MAX_DEPTH} deep at most")

    def _build(self, node: ast.expr) -> Evaluate:
        match node:
            case ast.Constant(value=str() | int() | float() as value):
                constant = value if isinstance(value, str | bool) else ARITHMETIC["Add"](value, 0)
                return lambda scope: constant
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute():
                return self._field(node)
            case ast.BoolOp(op=op, values=values):
                parts, decisive = [self._node(each) for each in values], isinstance(op, ast.Or)
                return lambda scope: _decide((part(scope) for part in parts), decisive)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                inner = self._node(operand)
                return lambda scope: negate(inner(scope))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._build(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp() if type(node.op).__name__ in ARITHMETIC:
                apply, left, right = (
                    ARITHMETIC[type(node.op).__name__],
                    *map(self._node, (node.left, node.right)),
                )
                return lambda scope: apply(left(scope), right(scope))
            case ast.Compare() if all(type(op).__name__ in COMPARISONS for op in node.ops):
                return self._comparison(node)
            case ast.IfExp():
                test, yes, no = map(self._node, (node.test, node.body, node.orelse))
                return lambda scope: (
                    None if (way := truth(test(scope))) is None else (yes if way else no)(scope)
                )
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments)
        raise RuleError(f"{_quoted(node)} is not part of the condition language")

    def _name(self, name: str) -> Evaluate:
        if name == self._item:
            return lambda scope: scope.item
        if name in self._names:
            evaluate, holds, depth = self._names[name]
            self._reach(depth)
            if holds:
                self._begin_holding()
            return evaluate
        if name in self._thresholds:
            return lambda scope: scope.thresholds[name]
        if name in CONSTANTS:
            constant = CONSTANTS[name]
            return lambda scope: constant
        if name.isupper() or name.startswith("_"):
            raise RuleError(f"{name} is no variable or counter; put text in quotes, as in '{name}'")
        source, name = self._input(ast.Name(name))
        return lambda scope: scope.value(source, name)

    def _input(self, node: ast.expr) -> tuple[str, str]:
        match node:
            case ast.Name(id=name):
                found = "status" if name[0].isupper() else "variables", name
            case ast.Call(ast.Name(id=reader), [ast.Constant(str() as name) | ast.Name(id=name)], []) if (
                reader in _READERS
            ):
                found = _READERS[reader], name
            case _:
                raise RuleError(
                    f"{_quoted(node)} must name a counter, as in Slow_queries or metric(lock_deadlocks)"
                )
        self.inputs[found] = None
        return found

    def _field(self, node: ast.expr) -> Evaluate:
        fields: tuple[str, ...] = ()
        while isinstance(node, ast.Attribute):
            fields, node = (node.attr, *fields), node.value
        if not isinstance(node, ast.Name) or any(field.startswith("_") for field in fields):
            raise RuleError(f".{'.'.join(fields)} is not a field of the model")
        root = node.id
        if root == self._item:
            return lambda scope: follow(scope.item, fields)
        if (topic := self._topics.get(root)) is None:
            raise RuleError(f"the model has no section named {root}; it has {', '.join(self._topics)}")
        if not hasattr(topic.section, fields[0]):
            raise RuleError(
                f"{root} has no field named {fields[0]}{suggestion(fields[0], dir(topic.section))}"
            )
        return lambda scope: scope.model(topic, fields)

    def _comparison(self, node: ast.Compare) -> Evaluate:
        links = []
        left = self._node(node.left)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            if isinstance(op, ast.In | ast.NotIn) and isinstance(operand, ast.List | ast.Tuple):
                right = _listed([self._node(each) for each in operand.elts])
            else:
                right = self._node(operand)
            links.append((COMPARISONS[type(op).__name__], right))

        def compare(scope: Scope) -> bool | None:
            before = left(scope)
            verdict: bool | None = True
            for holds, right in links:
                after = right(scope)
                if (link := holds(before, after)) is None:
                    verdict = None
                elif not link:
                    return False
                before = after
            return verdict

        return compare

    def _call(self, name: str, arguments: list[ast.expr]) -> Evaluate:
        if name in FUNCTIONS and len(arguments) in FUNCTIONS[name][1]:
            function, parts = FUNCTIONS[name][0], [self._node(each) for each in arguments]
            return lambda scope: function(*[part(scope) for part in parts])
        match name, arguments:
            case "rate" | "delta", [ast.Attribute() as field]:
                return _field_growth(self._field(field), ast.unparse(field), name == "rate")
            case "rate" | "delta", [counter]:
                return _growth(*self._input(counter), SPAN, name == "rate")
            case "rate" | "delta", [counter, ast.Constant(int() as seconds)] if 0 < seconds <= SPAN:
                return _growth(*self._input(counter), seconds, name == "rate")
            case "held" | "lately", [condition, ast.Constant(int() as seconds)] if 0 < seconds <= SPAN:
                return self._hold(condition, seconds, name == "lately")
            case "any" | "all", [
                ast.GeneratorExp(test, [ast.comprehension(ast.Name(id=item), items, [], 0)])
            ]:
                return self._each(test, item, items, name == "any")
            case "version", [ast.Constant(str() as text)]:
                applies = compile_versions(text)
                return lambda scope: applies(scope.now.server) if scope.now.server.flavor else None
            case "variable" | "status" | "metric", [_]:
                source, found = self._input(ast.Call(ast.Name(name), arguments, []))
                return lambda scope: scope.value(source, found)
        if name in FUNCTIONS or name in _SPECIAL:
            raise RuleError(f"these are not the arguments that {name}() takes")
        raise RuleError(f"there is no function named {name}{suggestion(name, (*FUNCTIONS, *_SPECIAL))}")

    def _begin_holding(self) -> None:
        if self._holding or self._item:
            raise RuleError("held() and lately() cannot be used inside one another, any() or all()")
        self._held = True

    def _hold(self, condition: ast.expr, seconds: int, once: bool) -> Evaluate:
        self._begin_holding()
        self._holding = True
        test = self._node(condition)
        self._holding = False

        def held(scope: Scope) -> bool | None:
            if not (now := truth(test(scope))):
                return now
            return _decide(map(test, scope.earlier(seconds)), False) if scope.window.covers(seconds) else None

        def lately(scope: Scope) -> bool | None:
            return truth(test(scope)) or _decide(map(test, [*scope.earlier(seconds), scope]), True)

        return lately if once else held

    def _each(self, condition: ast.expr, item: str, items: ast.expr, decisive: bool) -> Evaluate:
        if self._item:
            raise RuleError("any() and all() cannot be used inside one another")
        elements = self._node(items)
        self._item = item
        test = self._node(condition)
        self._item = None

        def test_one(scope: Scope, element: Any) -> Any:
            scope.item = element
            return test(scope)

        def each(scope: Scope) -> bool | None:
            found = elements(scope)
            return (
                _decide((test_one(scope, one) for one in found), decisive)
                if isinstance(found, tuple)
                else None
            )

        return each


def _decide(values: Iterable[Any], decisive: bool) -> bool | None:
    """Evaluate `or` if `decisive` is True, else `and`. An unknown matters only if nothing else decides."""
    verdict: bool | None = not decisive
    for value in map(truth, values):
        if value is decisive:
            return decisive
        if value is None:
            verdict = None
    return verdict


def _listed(items: list[Evaluate]) -> Evaluate:
    return lambda scope: [item(scope) for item in items]


def _growth(source: str, name: str, span: float, per_second: bool) -> Evaluate:
    if source == "variables":
        raise RuleError(
            f"{name} is a variable, not a counter; for a counter in lower case, write status({name})"
        )

    def growth(scope: Scope) -> float | None:
        found = scope.growth(source, name, span)
        return None if found is None else found[0] / found[1] if per_second else found[0]

    return growth


def _field_growth(field: Evaluate, name: str, per_second: bool) -> Evaluate:
    def growth(scope: Scope) -> float | None:
        found = scope.field_growth(field, name)
        return None if found is None else found[0] / found[1] if per_second else found[0]

    return growth


def _quoted(node: ast.expr) -> str:
    try:
        return repr(ast.unparse(node)[:60])
    except (RecursionError, ValueError):
        return "this"
