"""Taking typed values out of a YAML document, and naming the line of one that does not fit."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mysqltop.config.files import Document, FileError, Keys
from mysqltop.connect.address import expand_home
from mysqltop.errors import UsageError, suggestion

T = TypeVar("T")


@dataclass(frozen=True)
class Node:
    document: Document
    keys: Keys
    value: Any = field(repr=False)

    @property
    def line(self) -> int:
        return self.document.line(*self.keys)

    def error(self, message: str) -> FileError:
        return self.document.error(message, *self.keys)

    def must_be(self, kind: str) -> FileError:
        name = next((key for key in reversed(self.keys) if isinstance(key, str)), "the file")
        return self.error(f"{name} must be {kind}")

    def entries(self) -> dict[str, "Node"]:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.must_be("a mapping, with one `name: value` a line")
        return {key: Node(self.document, (*self.keys, key), value) for key, value in self.value.items()}

    def settings(self, known: Collection[str]) -> dict[str, "Node"]:
        """Entries with fixed names, in which - and _ are alike."""
        found: dict[str, Node] = {}
        for key, node in self.entries().items():
            name = key.lower().replace("-", "_")
            if name not in known:
                # Without its space, `password:secret` is one key.
                shown = re.split(r"[^\w-]", key)[0]
                hint = suggestion(shown.lower(), known) if shown == key else "; put ': ' after a name"
                raise node.error(f"unknown setting {shown}{hint}")
            if name in found:
                raise node.error(f"{name} is already set on line {found[name].line}")
            found[name] = node
        return found

    def items(self) -> Iterator["Node"]:
        """A list's items; a single value is a list of one."""
        if isinstance(self.value, list):
            for index, item in enumerate(self.value):
                yield Node(self.document, (*self.keys, index), item)
        elif self.value is not None:
            yield self

    def text(self) -> str:
        if self.value is None or isinstance(self.value, list | dict):
            raise self.must_be("text (quote it if it begins with a symbol)")
        text = self.document.texts[self.keys]
        if "\0" in text:
            raise self.must_be("text without NUL")
        return text

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def parsed(self, parse: Callable[[str], T]) -> T:
        text = self.text()
        try:
            return parse(text)
        except UsageError as error:
            raise self.error(str(error)) from None

    def path(self) -> str:
        """A relative path starts at the document's directory."""
        return str(Path(self.document.path).absolute().parent / expand_home(self.text()))

    def flag(self) -> bool:
        word = str(self.value).lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise self.must_be("true or false")
        return word in ("true", "yes", "on", "1")

    def number(self) -> float:
        try:
            number = float(self.document.texts.get(self.keys, ""))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.must_be("a plain number, such as 30 or 0.5")
        return int(number) if number.is_integer() else number
