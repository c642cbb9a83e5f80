"""One YAML check, compiled and ready to examine a window."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, TypeVar

from mysqltop.advice.advisor import Context
from mysqltop.advice.finding import SEVERITY_RANK, Finding, Fix
from mysqltop.advice.rules.expression import CONSTANTS, Compiler
from mysqltop.advice.rules.scope import Evaluate, Scope
from mysqltop.advice.rules.template import compile_setting, compile_sql, compile_text
from mysqltop.advice.rules.values import RuleError, truth
from mysqltop.advice.rules.versions import compile_versions
from mysqltop.advice.variables import set_variables_fix, since_changed
from mysqltop.config.files import FileError
from mysqltop.config.values import Node
from mysqltop.errors import suggestion
from mysqltop.model.topic import Topic
from mysqltop.model.window import Window

FIX_KEYS = ("text", "set", "sql", "undo", "risk", "restart", "manual", "if")

T = TypeVar("T")


def fields(node: Node, what: str, allowed: Collection[str], required: Collection[str]) -> dict[str, Node]:
    if not isinstance(node.value, dict | FileError):
        raise RuleError(f"{what} must be a mapping of name: value", node.line)
    found = node.entries()
    for key, value in found.items():
        if key not in allowed:
            hint = suggestion(key, allowed) or f"; it may have {', '.join(allowed)}"
            raise RuleError(f"{what} has no key named {key}{hint}", value.line)
    for key in required:
        if key not in found or found[key].value == "":
            raise RuleError(f"{what} needs `{key}`", node.line)
    return found


def listed(spec: Mapping[str, Node], key: str) -> list[Node]:
    return spec[key].items() if key in spec else []


def named(spec: Mapping[str, Node], key: str) -> dict[str, Node]:
    found = spec[key].entries() if key in spec else {}
    for name, node in found.items():
        if not re.fullmatch(r"[a-z][a-z0-9_.]*", name) or name in CONSTANTS:
            raise RuleError(f"{name} cannot be a name: use lower-case letters, digits and _", node.line)
    return found


def _at(node: Node, build: Callable[[str], T]) -> T:
    """Compile a node's text. A mistake is reported at its line."""
    try:
        return build(node.trimmed())
    except RuleError as error:
        raise RuleError(str(error), error.line or node.line) from None


class Check:
    def __init__(
        self,
        spec: Mapping[str, Node],
        thresholds: Collection[str],
        plugin_topics: Collection[Topic[Any]] = (),
    ) -> None:
        compiler = Compiler(thresholds, plugin_topics)
        for name, node in named(spec, "let").items():
            _at(node, partial(compiler.define, name))
        self._when = _at(spec["when"], compiler.compile)
        self._watched = [name for source, name in compiler.inputs if source == "variables"]
        self._versions = [_at(node, compile_versions) for node in listed(spec, "versions")]
        self._spec, self._compiler = spec, compiler

    @cached_property
    def outcome(self) -> "_Outcome":
        """What the check says. It is compiled on first use, since most conditions are never true."""
        return _Outcome(self._compiler, self._spec)

    @property
    def inputs(self) -> set[tuple[str, str]]:
        """The source and name of each variable and counter that it mentions."""
        changed = {("variables", name) for name in self.outcome.settings}
        return {*self._compiler.inputs, *changed}

    def examine(self, window: Window, context: Context) -> tuple[Finding, ...]:
        if self._versions and not any(applies(window.now.server) for applies in self._versions):
            return ()
        scope = Scope(window, context.thresholds)
        if not truth(self._when(scope)):
            return ()
        # What was counted under other settings says nothing about these: taking the advice clears it.
        settings = {*self._watched, *self.outcome.settings}
        if scope.looked_back and (current := since_changed(window, settings)) is not window:
            scope = Scope(current, context.thresholds)
            if not truth(self._when(scope)):
                return ()
        return (self.outcome.finding(scope),)


class _Outcome:
    def __init__(self, compiler: Compiler, spec: Mapping[str, Node]) -> None:
        self._severity = _at(spec.get("severity", Node("", 0, value="warning")), partial(_severity, compiler))
        self._title = _at(spec["title"], partial(compile_text, compiler))
        self._why = " ".join(spec["why"].trimmed().split()) if "why" in spec else ""
        self._fixes = [_FixRule(compiler, node) for node in listed(spec, "fix")]
        self.settings = {name for fix in self._fixes for name in fix.settings}

    def finding(self, scope: Scope) -> Finding:
        severity: Any = self._severity(scope)
        title = " ".join(self._title(scope).split())
        evidence = (*scope.evidence(), *filter(None, [self._why]))
        fixes = tuple(fix for rule in self._fixes for fix in rule.render(scope))
        severity = severity if severity in SEVERITY_RANK else "info"
        return Finding(severity=severity, title=title, evidence=evidence, fix=fixes)


def _severity(compiler: Compiler, text: str) -> Evaluate:
    text = text.lower() if text.lower() in SEVERITY_RANK else text
    outcomes = re.findall(r"(?:^|\belse\b)[\s(]*(\w*)", text)
    if not all(outcome in SEVERITY_RANK for outcome in outcomes):
        raise RuleError(
            "severity must be info, warning or critical, or as in: critical if CONDITION else warning"
        )
    return compiler.compile(text)


class _FixRule:
    def __init__(self, compiler: Compiler, node: Node) -> None:
        spec = {"text": node} if isinstance(node.value, str) else fields(node, "a fix", FIX_KEYS, ["text"])
        if "set" in spec and spec.keys() & {"sql", "undo"}:
            raise RuleError("`set` writes the sql and the undo itself: give one or the other", node.line)

        def each(keys: tuple[str, ...], build: Callable[[Compiler, str], Evaluate]) -> dict[str, Evaluate]:
            return {key: _at(spec[key], partial(build, compiler)) for key in keys if key in spec}

        self._words = each(("text", "risk"), compile_text)
        self._statements = each(("sql", "undo"), compile_sql)
        self._flags = each(("if", "restart", "manual"), _flag)
        self.settings = {
            name: _at(value, partial(compile_setting, compiler)) for name, value in named(spec, "set").items()
        }

    def render(self, scope: Scope) -> Iterator[Fix]:
        """The fix with its values, or nothing if it is not for this server or a value is unknown."""
        flags = {key: truth(flag(scope)) for key, flag in self._flags.items()}
        statements = {key: render(scope) for key, render in self._statements.items()}
        values = {name: value(scope) for name, value in self.settings.items()}
        if not flags.get("if", True) or None in statements.values():
            return
        words = {key: " ".join(render(scope).split()) for key, render in self._words.items()}
        # In doubt, no key runs it.
        restart, manual = (flags.get(key, False) is not False for key in ("restart", "manual"))
        text, risk = words["text"], words.get("risk")
        if not values:
            yield Fix(
                text, statements.get("sql"), risk, statements.get("undo"), restart=restart, manual=manual
            )
        elif all(isinstance(value, str | int | float) for value in values.values()):
            yield from set_variables_fix(
                scope.now.frame, text, values, restart=restart, risk=risk, manual=manual
            )


def _flag(compiler: Compiler, text: str) -> Evaluate:
    return compiler.compile({"yes": "true", "no": "false"}.get(text.lower(), text))
