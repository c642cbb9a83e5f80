"""The syntax of my.cnf and .mylogin.cnf, as the mysql client reads them."""

import re
import stat
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mysqltop.config.files import SIZE_LIMIT, FileError, read_text

INCLUDE_DEPTH_LIMIT = 10

_BLANKS = " \t\v\f\r"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "s": " ", '"': '"', "'": "'", "\\": "\\"}
_DIRECTIVE = re.compile(r"!\s*(includedir|include)(?:\s+(.*))?")


@dataclass(frozen=True)
class Option:
    group: str
    """In lower case."""
    name: str
    value: str | None = field(repr=False)
    """None for a bare key."""
    path: str
    line: int


def _without_comment(line: str) -> str:
    quote, escaped = "", False
    for at, character in enumerate(line):
        if character in "'\"" and not escaped:
            quote = "" if quote == character else quote or character
        elif character == "#" and not quote:
            return line[:at]
        escaped = bool(quote) and character == "\\" and not escaped
    return line


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] in "'\"" and value[-1] == value[0]:
        value = value[1:-1]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)


class OptionFiles:
    """Reads each file once."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._read: dict[str, list[Option]] = {}

    def read(self, path: str, required: bool = False, depth: int = 0) -> list[Option]:
        """Read an option file. One that cannot be opened is passed over, unless it is required."""
        if path not in self._read or (required and not self._read[path]):
            self._read[path] = []  # A file that includes itself adds nothing the second time.
            if text := self._text(path, required):
                try:
                    self._read[path] = list(self.parse(text, path, depth))
                except FileError:
                    del self._read[path]
                    raise
        return self._read[path]

    def _text(self, path: str, required: bool) -> str:
        try:
            mode = Path(path).stat().st_mode
            if stat.S_ISREG(mode) and not required:
                Path(path).open("rb").close()
        except (OSError, ValueError):
            mode = 0
        if stat.S_ISREG(mode) and mode & stat.S_IWOTH:
            if required:
                raise FileError(path, None, "anyone may write to it; chmod o-w fixes that")
            self._warn(f"{path} is ignored, because anyone may write to it")
            return ""
        # A password is its bytes, UTF-8 or not.
        return read_text(path, errors="surrogateescape") if required or stat.S_ISREG(mode) else ""

    def parse(self, text: str, path: str, depth: int = 0) -> Iterator[Option]:
        group = None
        for number, whole in enumerate(text.split("\n"), 1):
            line = whole.lstrip(_BLANKS + "\xa0").rstrip(_BLANKS)
            if not line or line[0] in "#;":
                continue
            if line[0] == "!":
                yield from self._include(line, path, number, depth)
            elif line[0] == "[":
                if "]" not in line:
                    raise FileError(path, number, "a group's name lacks its closing ]")
                group = line[1 : line.index("]")].strip().lower()
            elif group is None:
                raise FileError(path, number, "an option comes before any group; put [client] above it")
            else:
                name, equals, value = _without_comment(line).partition("=")
                yield Option(
                    group, name.strip(), _unquote(value.strip(_BLANKS)) if equals else None, path, number
                )

    def _include(self, line: str, path: str, number: int, depth: int) -> Iterator[Option]:
        if not (directive := _DIRECTIVE.fullmatch(line)):
            return
        kind, name = directive.groups()
        if not name:
            raise FileError(path, number, f"!{kind} needs a path")
        if depth >= INCLUDE_DEPTH_LIMIT:
            raise FileError(
                path, number, f"includes are nested deeper than the limit of {INCLUDE_DEPTH_LIMIT}"
            )
        files = [name]
        if kind == "includedir":
            try:
                files = sorted(str(file) for file in Path(name).iterdir() if file.suffix == ".cnf")
            except OSError as error:
                self._warn(f"{path}:{number}: {name} is ignored: {error.strerror}")
                return
        # Of an option that comes in twice only the later counts, and dropping the other bounds the list.
        included = [option for file in files for option in self.read(file, depth=depth + 1)]
        yield from reversed(dict.fromkeys(reversed(included)))

    def read_logins(self, path: str) -> list[Option]:
        """Read the file that mysql_config_editor writes."""
        if path not in self._read:
            self._read[path] = list(self.parse(self._decrypt(path), path))
        return self._read[path]

    def _decrypt(self, path: str) -> str:
        try:
            status = Path(path).stat()
        except OSError:
            return ""
        if status.st_mode & (stat.S_IXUSR | stat.S_IRWXG | stat.S_IRWXO):
            self._warn(f"{path} is ignored, because others may read it; chmod 600 fixes that")
            return ""
        if not 0 < status.st_size <= SIZE_LIMIT:
            return ""
        import myloginpath  # It brings in cryptography, which is slow to import.

        try:
            return str(myloginpath.read(path))
        except OSError:
            return ""
        except (ValueError, TypeError, struct.error):
            raise FileError(path, None, "it is damaged, or was not written by mysql_config_editor") from None
