"""The values of a YAML file. Each knows its line, and names it when it is not what it should be."""

import math
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mysqltop.config.files import FileError
from mysqltop.errors import UsageError, suggestion

T = TypeVar("T")
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True)
class Node:
    """A scalar stays as it was written: YAML's own types would turn ON into true, and 8.10 into 8.1."""

    file: str
    line: int = 1
    name: str = "the file"
    """The nearest key above it."""
    value: "str | list[Node] | dict[str, Node] | FileError" = field(default="", repr=False)
    """A mistake that spoils only this node can stand in its place, and is raised when the node is read."""
    quoted: bool = False

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.value in ("", "~", "null", "Null", "NULL")

    @property
    def data(self) -> Any:
        """The node as plain data. Numbers are decimal: YAML 1.1 would read 010 as 8, and 1:30 as 90."""
        if isinstance(self.value, list):
            return [item.data for item in self.value]
        if isinstance(self.value, dict):
            return {key: node.data for key, node in self.value.items()}
        if self.is_null:
            return None
        text = self.text()
        if not self.quoted and re.fullmatch(r"[-+]?[0-9]{1,99}(\.[0-9]+)?", text):
            return float(text) if "." in text else int(text)
        return text if self.quoted else _SWITCHES.get(text.lower(), text)

    def error(self, message: str, *keys: str | int) -> FileError:
        """A mistake at this node's line, or at that of the node that `keys` lead to."""
        return FileError(self.file, self.at(*keys).line, message)

    def must_be(self, kind: str) -> FileError:
        return self.value if isinstance(self.value, FileError) else self.error(f"{self.name} must be {kind}")

    def at(self, *keys: str | int) -> "Node":
        """The node that these keys and list positions lead to, or the nearest one above it."""
        inner: Any = dict(enumerate(self.value)) if isinstance(self.value, list) else self.value
        return inner[keys[0]].at(*keys[1:]) if keys and isinstance(inner, dict) and keys[0] in inner else self

    def entries(self) -> dict[str, "Node"]:
        if not isinstance(self.value, dict) and not self.is_null:
            raise self.must_be("a mapping, with one `name: value` a line")
        return self.value if isinstance(self.value, dict) else {}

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

    def items(self) -> list["Node"]:
        """A list's items; a single value is a list of one."""
        return (
            self.value if isinstance(self.value, list) else [] if self.is_null or self.value == "" else [self]
        )

    def text(self) -> str:
        if self.is_null or not isinstance(self.value, str):
            raise self.must_be("text (put quotes around text that begins with a symbol)")
        if "\0" in self.value:
            raise self.must_be("text without NUL")
        return self.value

    def trimmed(self) -> str:
        """The text without blanks around it. It may be empty, and `null` is a word like any other."""
        return (str(self.value) if self.is_null else self.text()).strip()

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def parsed(self, parse: Callable[[str], T]) -> T:
        text = self.text()
        try:
            return parse(text)
        except UsageError as error:
            raise self.error(str(error)) from None

    def path(self) -> str:
        """The absolute path that the node names. A relative one starts at its file's directory."""
        return str(Path(self.file).absolute().parent / os.path.expanduser(self.text()))  # noqa: PTH111 (it never raises)

    def flag(self) -> bool:
        if (flag := (_SWITCHES | {"1": True, "0": False}).get(str(self.value).lower())) is None:
            raise self.must_be("true or false")
        return flag

    def number(self) -> float:
        try:
            number = float(str(self.value))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.must_be("a plain number, such as 30 or 0.5")
        return int(number) if number.is_integer() else number
