"""Reading the files that people write. Every failure is a UsageError."""

import os
from pathlib import Path

import webencodings

from mysqltop import units
from mysqltop.errors import UsageError
from mysqltop.text import abridged

SIZE_LIMIT = 1 << 20


class FileError(UsageError):
    """A mistake in a file, shown as file:line: reason."""

    def __init__(self, path: str | os.PathLike[str], line: int | None, reason: str) -> None:
        reason = abridged(reason)
        super().__init__(f"{path}:{line}: {reason}" if line else f"{path}: {reason}")
        self.path, self.line, self.reason = str(path), line, reason


def plain_line_ends(text: str) -> str:
    """The text with \\n line ends, and without the byte order marks of files that were joined."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def decode(data: bytes, errors: str = "replace") -> str:
    """The text of a file: UTF-8, or what its byte order mark declares."""
    return plain_line_ends(webencodings.decode(data, "utf-8", errors)[0]).lstrip("\ufeff").rstrip("\x1a\0")


def read_text(path: str | os.PathLike[str], limit: int = SIZE_LIMIT, errors: str = "strict") -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise FileError(path, None, error.strerror or str(error)) from None
    except ValueError:
        raise FileError(path, None, "not a valid file name") from None
    if len(data) > limit:
        raise FileError(path, None, f"larger than the limit of {units.size(limit)}")
    try:
        text = decode(data, errors)
    except UnicodeDecodeError as error:
        if b"\0" not in data:
            line = data.count(b"\n", 0, error.start) + 1
            raise FileError(path, line, "a character here is not UTF-8; save the file as UTF-8") from None
        text = "\0"
    if "\0" in text:
        raise FileError(path, None, "not a text file in UTF-8")
    return text
