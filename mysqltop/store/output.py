"""Where `record` writes: one file, or a directory in which files rotate."""

import errno
import fcntl
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path

from mysqltop.errors import UsageError
from mysqltop.store.directory import new_file_name, prune
from mysqltop.store.marks import unfinished
from mysqltop.store.recording.packer import Packed
from mysqltop.store.recording.records import ObservedMinute
from mysqltop.store.recording.writer import NEW_FILE, Layout, create
from mysqltop.timeline import Mark

SYNC_EVERY = 10.0
LONGEST_FILE = 3600.0
LARGEST_FILE = 2**30
FILES_PER_LIMIT = 10
"""A file covers at most this share of --keep or of the size cap, which is how closely both are met."""


class FileOutput:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.wants_new_file = False
        self._unwritten = bytearray()
        self._synced = time.monotonic()
        self._layout = Layout()
        self._descriptor = create(path)

    def add(self, tick: Packed, marks: Sequence[Mark], observed: ObservedMinute | None = None) -> None:
        self._unwritten += self._layout.add(tick, marks, observed)

    def flush(self) -> None:
        """Write what is waiting. After a failure, another call goes on from the byte where it stopped."""
        while self._unwritten:
            del self._unwritten[: os.write(self._descriptor, self._unwritten)]
        if time.monotonic() - self._synced > SYNC_EVERY:
            os.fsync(self._descriptor)
            self._synced = time.monotonic()

    def can_wait_out(self, error: OSError) -> bool:
        return False

    def finish_file(self) -> None:
        self._unwritten += self._layout.finish()
        self._synced = -inf
        self.flush()

    def begin_file(self) -> None:
        """Begin the next file. Asked for only by an output that `wants_new_file`."""

    def close(self) -> None:
        os.close(self._descriptor)


class DirectoryOutput(FileOutput):
    def __init__(self, directory: Path, keep: float = inf, max_size: float = inf) -> None:
        self._directory, self._keep, self._max_size = directory, keep, max_size
        self._file_seconds = max(min(keep / FILES_PER_LIMIT, LONGEST_FILE), 1.0)
        self._file_size = min(max_size / FILES_PER_LIMIT, LARGEST_FILE)
        self._lock = _lock(directory)
        self._begun = time.monotonic()
        self._ongoing: list[Mark] = []
        self._inherited: list[Mark] = []
        try:
            super().__init__(new_file_name(directory, time.time()))
        except UsageError:
            os.close(self._lock)
            raise
        self._prune()

    def add(self, tick: Packed, marks: Sequence[Mark], observed: ObservedMinute | None = None) -> None:
        super().add(tick, [*self._inherited, *marks], observed)
        self._inherited = []
        if marks:
            self._ongoing = unfinished([*self._ongoing, *marks])
        if self._layout.size > self._file_size or time.monotonic() - self._begun > self._file_seconds:
            self.wants_new_file = True

    def can_wait_out(self, error: OSError) -> bool:
        self._prune()
        return error.errno in (errno.ENOSPC, errno.EDQUOT)

    def begin_file(self) -> None:
        self._prune()
        path = new_file_name(self._directory, time.time())
        descriptor = os.open(path, NEW_FILE, 0o600)
        os.close(self._descriptor)
        self.path, self._descriptor, self._layout = path, descriptor, Layout()
        self._begun, self._inherited = time.monotonic(), self._ongoing
        self.wants_new_file = False
        self._prune()

    def close(self) -> None:
        super().close()
        self._prune()
        os.close(self._lock)

    def _prune(self) -> None:
        # Room is left for the file being written, which can run a little over its share.
        room = self._max_size - max(2 * self._file_size, self._layout.size)
        with suppress(OSError):
            prune(self._directory, time.time() - self._keep, room, spare=self.path)


def _lock(directory: Path) -> int:
    """Lock the directory, in which two recorders would delete each other's files."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(directory, os.O_RDONLY | os.O_CLOEXEC)
    except FileExistsError:
        raise UsageError(f"{directory} is a file, and only a directory rotates") from None
    except OSError as error:
        raise UsageError(f"cannot use {directory}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UsageError(f"another mysqltop is recording into {directory}") from None
    except OSError:
        pass  # Some network file systems have no locks.
    return descriptor
