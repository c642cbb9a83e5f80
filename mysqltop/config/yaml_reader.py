"""Reading YAML into nodes that know their lines. No message quotes a value, since any may be a password."""

import os
import re
from typing import Any

import yaml

from mysqltop.config.files import FileError, read_text
from mysqltop.config.values import Node

DEPTH_LIMIT = 50
VALUE_LIMIT = 200_000
"""Counted with aliases expanded."""

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN_TAG = re.compile(r"(?:tag:yaml.org,2002:(?:str|int|float|bool|null|timestamp|seq|map))?")
_INDENT = re.compile(r"^[ \t\xa0-]+", re.MULTILINE)
_NO_BREAK_AFTER_KEY = re.compile(r"^( *(?:- )?[\w.-]+:)\xa0", re.MULTILINE)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


def load_yaml(path: str | os.PathLike[str]) -> Node:
    return parse_yaml(read_text(path, errors="replace"), str(path))


def parse_yaml(text: str, path: str) -> Node:
    """The text's one document. Its first mistake is raised."""
    first, *more = parse_documents(text, path) or [Node(path)]
    if more:
        raise more[0].error("a second document begins here; only one is read")
    return first


def parse_documents(text: str, path: str, tab_width: int = 8, keep_mistakes: bool = False) -> list[Node]:
    """The documents that are not empty. With `keep_mistakes`, one that spoils a single node stays in it."""
    if control := _CONTROL.search(text):
        raise FileError(path, text.count("\n", 0, control.start()) + 1, "a control character is not allowed")
    # YAML forbids indenting with tabs, and takes the no-break spaces of a web page for part of a key.
    mixed = "\n\t" in text and "\n " in text
    if "\t" in text or "\xa0" in text:
        text = _INDENT.sub(lambda indent: indent[0].replace("\xa0", " ").expandtabs(tab_width), text)
        text = _NO_BREAK_AFTER_KEY.sub(r"\1 ", text)
    try:
        return [root for root in _Builder(text, path, keep_mistakes).documents() if not root.is_null]
    except yaml.MarkedYAMLError as error:
        raise _describe(error, path, text.rstrip().count("\n") + 1, mixed) from None


def _describe(error: yaml.MarkedYAMLError, path: str, last_line: int, mixed_indents: bool) -> FileError:
    # What was left open is where the mistake is; the parser notices it only later.
    left_open = error.context and re.search("quoted|flow|simple key", error.context)
    mark = (error.context_mark if left_open else None) or error.problem_mark
    problem = re.sub(r"(character|alias|found|got|handle) ['\"].*", r"\1", error.problem or "a syntax error")
    if mixed_indents:
        problem += "; some lines are indented with tabs and some with spaces"
    elif re.search("cannot start|alias|mapping values|tag|alphabetic", problem):
        problem += "; quote a value that holds ': ' or begins with a symbol"
    return FileError(path, min(mark.line + 1, last_line) if mark else None, f"not valid YAML: {problem}")


class _Builder:
    """Builds nodes from the parser's events. An alias reads its anchor's events again, within the limits."""

    def __init__(self, text: str, path: str, keep_mistakes: bool) -> None:
        self._path, self._keep_mistakes = path, keep_mistakes
        self._parser = yaml.parse(text, _PARSER)
        self._events: list[Any] = []
        self._anchors: dict[str, int] = {}
        self._position = self._values = 0

    def documents(self) -> list[Node]:
        roots = []
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                roots.append(self._node(self._next(), "the file", 0))
        return roots

    def _next(self) -> Any:
        if self._position == len(self._events):
            event: Any = next(self._parser)
            self._events.append(event)
            if getattr(event, "anchor", None) and not isinstance(event, yaml.AliasEvent):
                self._anchors[event.anchor] = self._position
        self._position += 1
        return self._events[self._position - 1]

    def _node(self, event: Any, name: str, depth: int) -> Node:
        node = Node(self._path, event.start_mark.line + 1, name)
        self._values += 1
        if depth >= DEPTH_LIMIT and not isinstance(event, yaml.ScalarEvent):
            raise node.error(f"nested deeper than the limit of {DEPTH_LIMIT}")
        if self._values > VALUE_LIMIT:
            raise node.error(f"more values than the limit of {VALUE_LIMIT:,}")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                return self._spoil(
                    node, "not valid YAML: aliases need an anchor; quote a value that begins with *"
                )
            after, self._position = self._position, self._anchors[event.anchor]
            node = self._node(self._next(), name, depth)
            self._position = after
            return node
        if isinstance(event, yaml.ScalarEvent):
            node.value, node.quoted = event.value, not event.implicit[0]
            # Files are read leniently, so that such a character does no harm in a comment.
            if "\ufffd" in event.value:
                return self._spoil(node, "a character here is not UTF-8; save the file as UTF-8")
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = []
            while not isinstance(item := self._next(), yaml.SequenceEndEvent):
                node.value.append(self._node(item, name, depth + 1))
        else:
            node = self._mapping(node, depth + 1)
        if not _PLAIN_TAG.fullmatch(event.tag or ""):
            return self._spoil(node, "tags are not supported; quote a value that begins with !")
        return node

    def _mapping(self, node: Node, depth: int) -> Node:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        spoilt = None
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key = self._node(event, node.name, depth)
            self._values -= isinstance(event, yaml.ScalarEvent)
            name = key.value if isinstance(key.value, str) else None
            value = self._node(self._next(), name or node.name, depth)
            value.line = key.line
            if name is None:
                spoilt = self._spoil(
                    key, "a key must be plain text; put quotes around a value that has { or ["
                )
            elif name == "<<" and not key.quoted:
                for other in value.items():
                    merged.update(
                        (name, each) for name, each in other.entries().items() if name not in merged
                    )
            elif name in own:
                spoilt = self._spoil(key, f"{name} is already set on line {own[name].line}")
            else:
                own[name] = value
        node.value = spoilt.value if spoilt else merged | own
        return node

    def _spoil(self, node: Node, reason: str) -> Node:
        if not self._keep_mistakes:
            raise node.error(reason)
        node.value = node.error(reason)
        return node
