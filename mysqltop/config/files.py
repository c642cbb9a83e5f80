"""Reading the files that people write, however their editor saved them. Every failure is a UsageError."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mysqltop import units
from mysqltop.errors import UsageError

SIZE_LIMIT = 1 << 20

Keys = tuple[str | int, ...]
"""The way from a document's root to one value: mapping keys and list positions."""

# The UTF-32 marks come first, because one of them begins like UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class FileError(UsageError):
    """A mistake in a file, shown as file:line: reason."""

    def __init__(self, path: str | os.PathLike[str], line: int | None, reason: str) -> None:
        super().__init__(f"{path}:{line}: {reason}" if line else f"{path}: {reason}")
        self.path, self.line, self.reason = str(path), line, reason


@dataclass(frozen=True)
class Document:
    """A YAML file's plain data (mapping keys are always text), and where each value stands."""

    path: str
    data: Any = field(default=None, repr=False)
    lines: Mapping[Keys, int] = field(default_factory=dict, repr=False)
    texts: Mapping[Keys, str] = field(default_factory=dict, repr=False)
    """Each scalar as it was written, for where `0123` or `no` is meant as text."""

    def line(self, *keys: str | int) -> int:
        """The line of a value, or of the nearest thing that holds it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)

    def error(self, message: str, *keys: str | int) -> FileError:
        return FileError(self.path, self.line(*keys), message)


def decode(data: bytes, keep_bytes: bool = False) -> str:
    """Text with \\n line ends, from UTF-8, UTF-16 or UTF-32, and otherwise from Windows-1252.

    With `keep_bytes`, what is not UTF-8 is kept as surrogates instead: a password is its bytes.
    """
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and data[:2].count(0) == 1:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    if encoding:
        text = data.decode(encoding, "replace")
    else:
        try:
            text = data.decode("utf-8-sig", "surrogateescape" if keep_bytes else "strict")
        except UnicodeDecodeError:
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    # Joined files have a mark in the middle; DOS editors end a file with Ctrl-Z.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a\0")


def read_text(path: str | os.PathLike[str], limit: int = SIZE_LIMIT, keep_bytes: bool = False) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise FileError(path, None, error.strerror or str(error)) from None
    except ValueError:
        raise FileError(path, None, "not a valid file name") from None
    if len(data) > limit:
        raise FileError(path, None, f"larger than the limit of {units.size(limit)}")
    text = decode(data, keep_bytes)
    if "\0" in text:
        raise FileError(path, None, "not a text file")
    return text


def load_yaml(path: str | os.PathLike[str], limit: int = SIZE_LIMIT) -> Document:
    # PyYAML is slow to import, and most runs have no file for it.
    from mysqltop.config.yaml_reader import parse_yaml

    return parse_yaml(read_text(path, limit), str(path))
