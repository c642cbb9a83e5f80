"""Reading a file of checks. A mistake costs the check that it is in; only broken YAML costs the file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, takewhile
from typing import Any

from mysqltop.advice.advisor import Advisor, Context
from mysqltop.advice.finding import Finding
from mysqltop.advice.problem import Problem
from mysqltop.advice.rules.check import Check, fields, listed, named
from mysqltop.advice.rules.expression import UNITS
from mysqltop.advice.rules.scope import LEAST_SPAN, SPAN
from mysqltop.advice.rules.template import PLACEHOLDER
from mysqltop.advice.rules.values import RuleError
from mysqltop.advice.variables import typed
from mysqltop.config.files import FileError
from mysqltop.config.values import Node
from mysqltop.config.yaml_reader import parse_documents
from mysqltop.model.topic import Topic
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


def read_checks(
    text: str, file: str, compile_late: bool = False, plugin_topics: Sequence[Topic[Any]] = ()
) -> Iterator[Advisor | Problem]:
    """The file's checks and mistakes. With `compile_late`, a condition is compiled when it first runs."""
    try:
        # A condition that was copied off a web page has no-break spaces inside it too.
        documents = parse_documents(text.replace("\xa0", " "), file, tab_width=2, keep_mistakes=True)
    except FileError as error:
        yield Problem(file, error.line, error.reason)
        return
    for node in (each for document in documents for each in document.items()):
        try:
            yield _advisor(node, file, compile_late, plugin_topics)
        except (RuleError, FileError) as error:
            id = node.value.get("id") if isinstance(node.value, dict) else None
            subject = f"{id.value[:64]}: " if id and id.value and isinstance(id.value, str) else ""
            yield Problem(file, error.line or node.line, f"{subject}{error.reason}")


def _advisor(node: Node, file: str, compile_late: bool, plugin_topics: Sequence[Topic[Any]]) -> Advisor:
    spec = fields(node, "a check", KEYS, required=("id", "when", "title"))
    thresholds = {name: _threshold(name, value) for name, value in named(spec, "thresholds").items()}
    compiled = cache(lambda: Check(spec, thresholds, plugin_topics))
    if not compile_late:
        _ = compiled().outcome

    def examine(window: Window, context: Context) -> tuple[Finding, ...]:
        return compiled().examine(window, context)

    kind: Any = spec["kind"].trimmed() if "kind" in spec else "config"
    return Advisor(
        id=spec["id"].trimmed(),
        examine=examine,
        about=_about(spec),
        kind=kind,
        thresholds=thresholds,
        panel=spec["panel"].trimmed() if "panel" in spec else "variables",
        sources=(),
        when_unreachable=False,
        slow=kind == "config",
        file=file,
        line=node.line,
        details=lambda: _details(spec),
        bare_names=lambda: _bare_names(compiled(), node),
        needs_seconds=_needs_seconds(spec),
        explains=tuple(each.trimmed() for each in listed(spec, "explains")),
        explained_by=tuple(each.trimmed() for each in listed(spec, "explained_by")),
    )


def _bare_names(check: Check, node: Node) -> list[str]:
    explicit = re.findall(r"\b(?:variable|status)\s*\(\s*['\"]?(\w+)", " ".join(_texts(node)))
    return sorted({name for source, name in check.inputs if source != "metrics"}.difference(explicit))


def _texts(node: Node) -> Iterator[str]:
    if isinstance(node.value, str):
        yield node.value
    elif isinstance(node.value, dict | list):
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts(child)


def _needs_seconds(spec: Mapping[str, Node]) -> float:
    """The history that a check's condition needs. It is read from the text, as compiling may come later."""
    texts = {name: node.trimmed() for name, node in named(spec, "let").items()}
    text = spec["when"].trimmed()
    for name in reversed(texts):  # Each can use only those before it.
        text += f" {texts[name]}" if re.search(rf"\b{re.escape(name)}\b", text) else ""
    needs = [0]
    for call in re.finditer(r"\b(rate|delta|held)\s*\(", text):
        rest = text[call.end() :]
        depths = accumulate(({"(": 1, ")": -1}.get(each, 0) for each in rest), initial=1)
        arguments = rest[: len(list(takewhile(bool, depths))) - 1]
        given = re.search(r",\s*(\d{1,3})\s*$", arguments)
        seconds = min(int(given[1]) if given else SPAN, SPAN)
        needs.append(seconds if call[1] == "held" else min(seconds, LEAST_SPAN))
    return max(needs)


def _threshold(name: str, node: Node) -> float:
    match = re.fullmatch(r"(.*?)([KMGT%]?)", node.trimmed(), re.DOTALL)
    if not match or not isinstance(value := typed(match[1].replace("_", "")), int | float):
        raise RuleError(f"the threshold {name} must be a number, as in 100, 0.5, 80% or 8M", node.line)
    return value / 100 if match[2] == "%" else value * UNITS.get(match[2], 1)


def _about(spec: Mapping[str, Node]) -> str:
    title = PLACEHOLDER.sub(lambda match: match[0][0] if match[1] is None else "N", spec["title"].trimmed())
    title = spec["summary"].trimmed() if "summary" in spec else title
    paragraphs = (f"{title.removesuffix('.')}.", *(node.trimmed() for node in listed(spec, "why")))
    return "\n\n".join(" ".join(each.split()) for each in paragraphs)


def _advice(node: Node) -> str:
    if not isinstance(node.value, dict):
        return node.trimmed()
    text = PLACEHOLDER.sub(
        lambda match: f"[{match[1]}]" if match[1] else match[0][0], node.value["text"].trimmed()
    )
    settings = ", ".join(named(node.value, "set"))
    return f"{text.removesuffix('.')} ({settings})." if settings else text


def _details(spec: Mapping[str, Node]) -> dict[str, str]:
    def joined(key: str) -> str:
        return ", ".join(each.trimmed() for each in listed(spec, key))

    details = {
        "When": joined("when"),
        "Where": "; ".join(f"{name} = {node.trimmed()}" for name, node in named(spec, "let").items()),
        "Versions": joined("versions"),
        "Severity": joined("severity") or "warning",
        "Fix": " ".join(dict.fromkeys(map(_advice, listed(spec, "fix")))),
    }
    return {label: " ".join(text.split()) for label, text in details.items() if text}
