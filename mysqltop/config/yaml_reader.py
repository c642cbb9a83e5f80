"""YAML as plain data with line numbers. No message quotes a value, since any may be a password."""

import re
from typing import Any

import yaml

from mysqltop.config.files import Document, FileError, Keys

DEPTH_LIMIT = 50
VALUE_LIMIT = 200_000
"""Counted with aliases expanded."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in "str int float bool null timestamp value merge seq map".split()}  # noqa: SIM905
_INDENT = re.compile(r"^[ \t\xa0]+", re.MULTILINE)
_NO_BREAK_AFTER_KEY = re.compile(r"^( *(?:- )?[\w.-]+:| *-)\xa0", re.MULTILINE)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


def parse_yaml(text: str, path: str) -> Document:
    if control := _CONTROL.search(text):
        raise FileError(path, text.count("\n", 0, control.start()) + 1, "a control character is not allowed")
    # YAML forbids indenting with tabs, and takes the no-break spaces of a web page for part of a key.
    mixed = "\n\t" in text and "\n " in text
    text = _INDENT.sub(lambda indent: indent[0].replace("\xa0", " ").expandtabs(8), text)
    text = _NO_BREAK_AFTER_KEY.sub(r"\1 ", text)
    try:
        _check_size(text, path)
        roots = [root for root in yaml.compose_all(text, _LOADER) if root.tag != _TAG + "null"]
    except yaml.MarkedYAMLError as error:
        raise _describe(error, path, text.rstrip().count("\n") + 1, mixed) from None
    if len(roots) > 1:
        raise FileError(path, roots[1].start_mark.line + 1, "a second document begins here; only one is read")
    builder = _Builder(path)
    data = builder.build(roots[0], (), roots[0].start_mark.line + 1) if roots else None
    return Document(path, data, builder.lines, builder.texts)


def _check_size(text: str, path: str) -> None:
    """The parser does not recurse, but what follows it does."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, _LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _check_limits(path, event.start_mark.line + 1 if event.start_mark else 1, depth, count // 2)


def _check_limits(path: str, line: int, depth: int, values: int) -> None:
    if depth > DEPTH_LIMIT:
        raise FileError(path, line, f"nested deeper than the limit of {DEPTH_LIMIT}")
    if values > VALUE_LIMIT:
        raise FileError(path, line, f"more values than the limit of {VALUE_LIMIT:,}")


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


def _scalar(node: yaml.ScalarNode) -> Any:
    text, kind = node.value, node.tag.removeprefix(_TAG)
    if kind == "null":
        return None
    if kind == "bool":
        return text.lower() in ("true", "yes", "on")
    try:
        # Decimal only: YAML 1.1 would read 010 as 8, and 1:30 as 90.
        return int(text) if kind == "int" else float(text) if kind == "float" else text
    except ValueError:
        return text


class _Builder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: dict[Keys, int] = {}
        self.texts: dict[Keys, str] = {}
        self._values = 0

    def build(self, node: yaml.Node, keys: Keys, line: int) -> Any:
        self._count(line, len(keys))
        self.lines[keys] = line
        if node.tag not in _PLAIN_TAGS:
            raise FileError(self.path, line, "tags are not supported; quote a value that begins with !")
        if isinstance(node, yaml.ScalarNode):
            self.texts[keys] = node.value
            return _scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [
                self.build(item, (*keys, index), item.start_mark.line + 1)
                for index, item in enumerate(node.value)
            ]
        entries = self._entries(node, len(keys))
        return {key: self.build(value, (*keys, key), at) for key, (value, at) in entries.items()}

    def _count(self, line: int, depth: int) -> None:
        self._values += 1
        _check_limits(self.path, line, depth, self._values)

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, int]]:
        """Each key's value and line, with those merged in by `<<`."""
        if not isinstance(node, yaml.MappingNode):
            raise FileError(self.path, node.start_mark.line + 1, "<< takes a mapping or a list of mappings")
        own: dict[str, tuple[yaml.Node, int]] = {}
        merged: dict[str, tuple[yaml.Node, int]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise FileError(self.path, line, "a key must be plain text; quote a value that has { or [")
            if key.tag == _TAG + "merge":
                for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._count(line, depth)
                    merged = self._entries(other, depth + 1) | merged
                    self._values += len(merged)
            elif key.value in own:
                raise FileError(self.path, line, f"{key.value} is already set on line {own[key.value][1]}")
            else:
                own[key.value] = value, line
        return merged | own
