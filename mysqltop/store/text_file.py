"""What an importer is given: files that are read in bounded memory, and the settings of one import."""

import gzip
import io
import os
import stat
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path

import msgspec
import webencodings

from mysqltop.config.files import decode, plain_line_ends
from mysqltop.errors import UnreadableError
from mysqltop.readings import Reading

BLOCK = 2**20
"""Bytes that are read at a time. The first block must show what kind of file it is."""
MAX_LINE = 4 * 2**20
"""Characters. In batch mode InnoDB's status, of up to a megabyte before escaping, is one line."""
MAX_RESULT = 8 * 2**20
"""Characters of one statement's output."""
MAX_PART = 256 * 2**20
"""Bytes of one file in a tool's directory, which is read whole."""
_ARCHIVES = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"PK\3\4": "zip"}


@dataclass
class Import:
    """What the files of one timeline share."""

    server: str = ""
    zone: tzinfo | None = None
    """Of times that name none. None is this machine's."""
    progress: Callable[[int], None] = lambda size: None
    """Told how many more bytes have been read."""
    times_matter: bool = True
    """False for saved output that stands alone, whose time of day needs no note."""
    notes: dict[str, None] = field(default_factory=dict)
    """What was assumed, for the user, in order."""
    damage: list[str] = field(default_factory=list)
    """A line for each part that could not be read."""

    def note(self, line: str) -> None:
        self.notes[line] = None

    def unix_time(self, stamp: datetime, file: str) -> float | None:
        """The stamp as Unix time, or None if it is out of range. A zone that is assumed is noted."""
        try:
            if stamp.tzinfo is None:
                stamp = stamp.replace(tzinfo=self.zone) if self.zone else stamp.astimezone()
                if self.times_matter:
                    self._note_zone(stamp, file)
            return wall if 0 <= (wall := stamp.timestamp()) < 2**33 else None
        except (OverflowError, OSError, ValueError):
            return None

    def _note_zone(self, stamp: datetime, file: str) -> None:
        zone = str(self.zone or f"this machine's zone ({stamp.tzname()}); --timezone gives the server's")
        self.note(f"{file} has times without a zone, which are taken to be in {zone}")


class TextFile:
    """A file or a pipe, gzipped or not, that is read once from start to end."""

    def __init__(self, name: str, file: io.BufferedReader, job: Import) -> None:
        self.name, self._job, self._file = name, job, file
        status = os.fstat(file.fileno())
        self._is_regular = stat.S_ISREG(status.st_mode)
        self.modified = round(status.st_mtime if self._is_regular else time.time(), 3)
        self._is_gzip = file.peek(2).startswith(b"\x1f\x8b")
        self._size = 0 if self._is_gzip else status.st_size
        self.has_cut_lines = False
        self._rest = self._read_blocks()
        self.first_bytes = next(self._rest, b"")
        """Its first block, unpacked."""
        if not self.first_bytes:
            raise UnreadableError(job.damage[-1] if self._is_gzip and job.damage else f"{name} is empty")
        for magic, kind in _ARCHIVES.items():
            if self.first_bytes.startswith(magic):
                raise UnreadableError(f"{name} is compressed with {kind}: unpack it first")

    @property
    def head(self) -> str:
        """Its first block as text, to tell its kind by."""
        return plain_line_ends(webencodings.decode(self.first_bytes, "utf-8")[0])

    def data(self) -> Iterator[bytes]:
        return chain([self.first_bytes], self._rest)

    def blocks(self, limit: int) -> Iterator[str]:
        """The text in pieces of about `BLOCK`, which end with a whole line unless the file does not.

        A line is cut at `MAX_LINE`. A file of more than `limit` bytes is refused.
        """
        too_large = UnreadableError(f"{self.name} is larger than its kind's limit of {limit >> 20:,} MiB")
        if self._size > limit:
            raise too_large
        unfinished = ""
        for text in webencodings.iter_decode(self.data(), "utf-8")[0]:
            if (limit := limit - len(text)) < 0:
                raise too_large
            # A last \r may be half of a line end.
            end = max(text.rfind("\n"), text.rfind("\r", 0, len(text.rstrip("\r")))) + 1
            if len(unfinished) >= MAX_LINE:
                self.has_cut_lines = True
                skipped = text.find("\n") if "\n" in text else end - 1 if end else len(text)
                unfinished, text, end = unfinished[:MAX_LINE], text[skipped:], max(end - skipped, 0)
            if end:
                yield plain_line_ends(unfinished + text[:end])
                unfinished = ""
            unfinished += text[end:]
        if unfinished := unfinished.rstrip("\x1a\0"):
            yield plain_line_ends(unfinished)

    def _read_blocks(self) -> Iterator[bytes]:
        source = gzip.GzipFile(fileobj=self._file) if self._is_gzip else self._file
        block, position = bytearray(), 0
        try:
            while piece := source.read1(BLOCK - len(block)):
                block += piece
                if len(block) == BLOCK:
                    yield bytes(block)
                    block.clear()
                    if self._is_regular:
                        self._job.progress(self._file.tell() - position)
                        position = self._file.tell()
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self._job.damage.append(f"{self.name} is compressed with gzip, and is cut short or damaged")
        yield bytes(block)


def read_part(path: Path, job: Import) -> str:
    """The text of one file in a tool's directory; empty if it is absent or cannot be read."""
    limit = MAX_RESULT if "innodb" in path.name else MAX_PART
    try:
        if path.is_file() and path.stat().st_size > limit:
            job.damage.append(f"{path.name} is left out: it is larger than {limit >> 20} MiB")
        elif path.is_file():
            return decode(path.read_bytes())
    except OSError as error:
        job.damage.append(f"{path.name} cannot be read: {error.strerror}")
    return ""


def pack(reading: Reading) -> bytes:
    """A reading made small, for an importer that must see all of a file before it yields a tick."""
    return zlib.compress(msgspec.msgpack.encode(reading), 1)


def unpack(packed: bytes, wall: float) -> Reading:
    reading = msgspec.msgpack.decode(zlib.decompress(packed), type=Reading)
    return msgspec.structs.replace(reading, wall=wall, clock=wall)
