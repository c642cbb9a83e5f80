"""Reading a file of checks. A mistake costs the check that it is in; only broken YAML costs the file."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from mysqltop.advice.advisor import Advisor, Context
from mysqltop.advice.finding import Finding
from mysqltop.advice.problem import Problem
from mysqltop.advice.rules.check import Check, fields, listed, named
from mysqltop.advice.rules.document import Node, read_documents
from mysqltop.advice.rules.expression import UNITS
from mysqltop.advice.rules.template import PLACEHOLDER
from mysqltop.advice.rules.values import RuleError
from mysqltop.advice.variables import typed
from mysqltop.model.window import Window

KEYS = (
    "id",
    "when",
    "title",
    "summary",
    "why",
    "fix",
    "severity",
    "versions",
    "thresholds",
    "let",
    "explains",
    "explained_by",
    "kind",
    "panel",
)


def read_checks(text: str, file: str, compile_late: bool = False) -> Iterator[Advisor | Problem]:
    """With `compile_late`, conditions are compiled, and their mistakes found, when they first run."""
    try:
        documents = read_documents(text)
    except RuleError as error:
        yield Problem(file, error.line, str(error))
        return
    for node in (each for document in documents for each in document.several()):
        try:
            yield _advisor(node, file, compile_late)
        except RuleError as error:
            id = node.value.get("id") if isinstance(node.value, dict) else None
            subject = f"{id.value[:64]}: " if id and id.value and isinstance(id.value, str) else ""
            yield Problem(file, error.line or node.line, f"{subject}{error}")


def _advisor(node: Node, file: str, compile_late: bool) -> Advisor:
    spec = fields(node, "a check", KEYS, required=("id", "when", "title"))
    thresholds = {name: _threshold(name, value) for name, value in named(spec, "thresholds").items()}
    compiled = cache(lambda: Check(spec, thresholds))
    if not compile_late:
        compiled()

    def examine(window: Window, context: Context) -> tuple[Finding, ...]:
        return compiled().examine(window, context)

    kind: Any = spec["kind"].text("kind") if "kind" in spec else "config"
    return Advisor(
        id=spec["id"].text("id"),
        examine=examine,
        about=_about(spec),
        kind=kind,
        thresholds=thresholds,
        panel=spec["panel"].text("panel") if "panel" in spec else "variables",
        sources=(),
        when_unreachable=False,
        slow=kind == "config",
        file=file,
        line=node.line,
        details=lambda: _details(spec),
    )


def _threshold(name: str, node: Node) -> float:
    match = re.fullmatch(r"(.*?)([KMGT%]?)", node.text(name), re.DOTALL)
    if not match or not isinstance(value := typed(match[1].replace("_", "")), int | float):
        raise RuleError(f"the threshold {name} must be a number, as in 100, 0.5, 80% or 8M", node.line)
    return value / 100 if match[2] == "%" else value * UNITS.get(match[2], 1)


def _about(spec: Mapping[str, Node]) -> str:
    title = PLACEHOLDER.sub(
        lambda match: match[0][0] if match[1] is None else "N", spec["title"].text("title")
    )
    title = spec["summary"].text("summary") if "summary" in spec else title
    paragraphs = (f"{title.removesuffix('.')}.", *(node.text("why") for node in listed(spec, "why")))
    return "\n\n".join(" ".join(each.split()) for each in paragraphs)


def _advice(node: Node) -> str:
    if not isinstance(node.value, dict):
        return node.text("a fix")
    text = PLACEHOLDER.sub(
        lambda match: f"[{match[1]}]" if match[1] else match[0][0], node.value["text"].text("text")
    )
    settings = ", ".join(named(node.value, "set"))
    return f"{text.removesuffix('.')} ({settings})." if settings else text


def _details(spec: Mapping[str, Node]) -> dict[str, str]:
    def joined(key: str) -> str:
        return ", ".join(each.text(key) for each in listed(spec, key))

    details = {
        "When": joined("when"),
        "Where": "; ".join(f"{name} = {node.text(name)}" for name, node in named(spec, "let").items()),
        "Versions": joined("versions"),
        "Severity": joined("severity") or "warning",
        "Fix": " ".join(dict.fromkeys(map(_advice, listed(spec, "fix")))),
    }
    return {label: " ".join(text.split()) for label, text in details.items() if text}
