"""A YAML file as text, lists and mappings that know their lines.

Every scalar stays as it was written: YAML's own types would turn ON into true and 8.10 into 8.1.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from mysqltop.advice.rules.values import RuleError

MAX_NESTING = 10

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node] | RuleError"
    """A mistake that spoils only this node is kept in its place, and raised when the node is read."""
    line: int

    def text(self, what: str) -> str:
        if not isinstance(value := self._checked(), str):
            hint = "; put quotes around text that starts with {" if isinstance(value, dict) else ""
            raise RuleError(f"{what} must be text{hint}", self.line)
        return value.strip()

    def mapping(self, what: str) -> "dict[str, Node]":
        if not isinstance(value := self._checked(), dict):
            raise RuleError(f"{what} must be a mapping of name: value", self.line)
        return value

    def several(self) -> "list[Node]":
        """A list's items; anything else counts as a list of one, and nothing as an empty one."""
        return self.value if isinstance(self.value, list) else [] if self.value == "" else [self]

    def _checked(self) -> object:
        if isinstance(self.value, RuleError):
            raise self.value
        return self.value


def read_documents(text: str) -> list[Node]:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # From an example that was copied off a web page.
    try:
        return _parse(text)
    except RuleError:
        if "\t" not in text:
            raise
    # YAML forbids tabs as indentation, but editors put them there.
    return _parse(re.sub(r"(?m)^[ \t-]+", lambda indent: indent[0].expandtabs(2), text))


def _parse(text: str) -> list[Node]:
    try:
        events = yaml.parse(text, _Parser)
        return [
            _node(next(events), events, 0) for each in events if isinstance(each, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        hint = "text that starts with { or holds ': ' needs quotes"
        raise RuleError(f"not valid YAML: {error.problem} ({hint})", line) from None
    except yaml.YAMLError as error:
        raise RuleError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _node(event: Any, events: Iterator[Any], depth: int) -> Node:
    line = event.start_mark.line + 1
    if isinstance(event, yaml.AliasEvent) or event.tag:
        if not isinstance(event, yaml.AliasEvent | yaml.ScalarEvent):
            _children(events, depth, line)
        return Node(RuleError("YAML aliases and tags are not supported", line), line)
    if isinstance(event, yaml.ScalarEvent):
        return Node(event.value, line)
    children = _children(events, depth, line)
    if isinstance(event, yaml.SequenceStartEvent):
        return Node(children, line)
    mapping = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            return Node(RuleError("put quotes around text that starts with {", key.line), line)
        if key.value in mapping:
            return Node(RuleError(f"{key.value} is given twice", key.line), line)
        mapping[key.value] = Node(value.value, key.line)
    return Node(mapping, line)


def _children(events: Iterator[Any], depth: int, line: int) -> list[Node]:
    if depth >= MAX_NESTING:
        raise RuleError(f"lists and mappings may nest {MAX_NESTING} deep at most", line)
    children = []
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        children.append(_node(event, events, depth + 1))
    return children
