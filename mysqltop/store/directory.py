"""The files that `record` keeps in a directory."""

import re
import time
from pathlib import Path

from mysqltop.store.recording.records import MAGIC

SUFFIX = ".mysqltop"
_OWN_NAME = re.compile(r"recording-\d{8}T\d{6}Z(?:-\d+)?" + re.escape(SUFFIX))


def is_recording(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def recordings_in(directory: Path) -> list[Path]:
    """The recordings, and unreadable files with our suffix, so that the reader can say what is wrong."""
    paths = sorted(directory.iterdir())
    return [path for path in paths if (path.suffix == SUFFIX and path.is_file()) or is_recording(path)]


def new_file_name(directory: Path, wall: float) -> Path:
    stem = f"recording-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(wall))}"
    path, attempt = directory / f"{stem}{SUFFIX}", 1
    while path.is_symlink() or path.exists():
        attempt += 1
        path = directory / f"{stem}-{attempt}{SUFFIX}"
    return path


def prune(directory: Path, older_than: float, room: float, spare: Path | None) -> None:
    """Delete our files that were last written before `older_than`, and the oldest that exceed `room` bytes.

    A file is ours only if it has a name that `record` gives and a recording in it, so renaming one keeps it.
    """
    named = (path for path in directory.iterdir() if _OWN_NAME.fullmatch(path.name) and path != spare)
    own = [(path.lstat(), path) for path in named if not path.is_symlink() and is_recording(path)]
    for status, path in sorted(own, key=lambda each: (each[0].st_mtime_ns, each[1].name), reverse=True):
        room -= status.st_size
        if room < 0 or status.st_mtime < older_than:
            path.unlink(missing_ok=True)
