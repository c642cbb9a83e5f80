"""Opening whatever holds a past: a recording, a directory of them, saved text or a pt-stalk directory."""

import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Iterable, Sequence
from math import inf
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.errors import UnreadableError
from mysqltop.model.topics import builtin_sources
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Tick
from mysqltop.sources.source import Source
from mysqltop.store.directory import recordings_in
from mysqltop.store.pt_stalk import collections_in, read_pt_stalk
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.records import MAGIC
from mysqltop.store.rewind import Rewind
from mysqltop.store.saved_status import read_saved_status
from mysqltop.store.scrub import remove_passwords

MAX_TEXT = 256 * 2**20
_ARCHIVES = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"PK\3\4": "zip",
}


def open_past(path: str | Path, advisors: Advisors | None = None) -> StoredPast:
    """`-` is standard input. Imported text is diagnosed by `advisors`, to give its timeline marks."""
    try:
        if str(path) == "-":
            return _open_stream(sys.stdin.buffer, "standard input", time.time(), advisors)
        path = Path(path)
        if path.is_dir():
            return _open_directory(path, advisors)
        with path.open("rb") as file:
            if path.is_file() and file.peek(len(MAGIC)).startswith(MAGIC):
                return Recording(path)
            return _open_stream(file, str(path), path.stat().st_mtime, advisors)
    except OSError as error:
        raise UnreadableError(f"cannot read {error.filename or path}: {error.strerror}") from None


def known_sources(advisors: Advisors) -> dict[str, Source]:
    """What `redact_tick` needs for a past."""
    return {source.name: source for source in (*builtin_sources(), *advisors.sources)}


def _open_directory(directory: Path, advisors: Advisors | None) -> StoredPast:
    if recordings := recordings_in(directory):
        return Recording(*recordings)
    if collections_in(directory):
        ticks, damage = read_pt_stalk(directory)
        if ticks:
            return _imported(ticks, advisors, damage)
    raise UnreadableError(f"{directory} holds neither recordings nor a pt-stalk collection")


def _open_stream(file: BinaryIO, name: str, modified: float, advisors: Advisors | None) -> StoredPast:
    head = file.read(4096)
    if head.startswith(MAGIC):
        return _spooled(head, file)
    if not head:
        raise UnreadableError(f"{name} is empty")
    for magic, kind in _ARCHIVES.items():
        if head.startswith(magic):
            raise UnreadableError(f"{name} is compressed with {kind}: unpack it first")
    data = head + file.read(MAX_TEXT + 1 - len(head))
    if len(data) > MAX_TEXT:
        raise UnreadableError(
            f"{name} is not a recording, and saved text may be at most {MAX_TEXT >> 20} MiB"
        )
    ticks = read_saved_status(data, Path(name).name, round(modified, 3))
    if not ticks:
        raise UnreadableError(f"{name} is neither a mysqltop recording nor saved SHOW ENGINE INNODB STATUS")
    return _imported(ticks, advisors)


def _spooled(head: bytes, pipe: BinaryIO) -> Recording:
    """A recording is read from its end, so one from a pipe goes to a private file first."""
    directory = Path(tempfile.mkdtemp(prefix="mysqltop-"))
    try:
        with (directory / "input").open("wb") as copy:
            copy.write(head)
            shutil.copyfileobj(pipe, copy)
        recording = Recording(directory / "input")
    except BaseException:
        shutil.rmtree(directory)
        raise
    weakref.finalize(recording, shutil.rmtree, directory, ignore_errors=True)
    return recording


def _imported(ticks: Iterable[Tick], advisors: Advisors | None, damage: Sequence[str] = ()) -> Rewind:
    advisors = advisors or load_advisors(user=False)
    pipeline, sources = Pipeline(advisors), known_sources(advisors)
    past = Rewind(seconds=inf, limit=inf, damage=damage)
    for tick in ticks:
        readings = (
            remove_passwords(each, sources.get(each.source, Source("", ()))) for each in tick.readings
        )
        past.append(pipeline.add(replace(tick, readings=tuple(readings))))
    return past
