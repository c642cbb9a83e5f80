"""Recording live updates. A thread does the writing, so that a slow disk never delays a tick."""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from mysqltop.advice.engine import Advisors
from mysqltop.errors import UnreadableError
from mysqltop.model.vitals import read_vitals
from mysqltop.pipeline import Update
from mysqltop.store.observed_minutes import MinuteKeeper
from mysqltop.store.output import FileOutput
from mysqltop.store.recording.packer import Packed, Packer
from mysqltop.store.recording.records import ObservedMinute
from mysqltop.timeline import Mark

BACKLOG = 16 * 2**20
"""Bytes that may wait for the disk. Beyond that, ticks are left out until it catches up."""
RETRY_AFTER = 2.0
CLOSING_PATIENCE = 20.0
_OVERHEAD = 300


class _Job(NamedTuple):
    tick: Packed
    marks: list[Mark]
    observed: ObservedMinute | None
    begins_file: bool

    @property
    def size(self) -> int:
        return self.tick.size + _OVERHEAD + (len(self.observed.data) if self.observed else 0)


class Recorder:
    def __init__(
        self,
        output: FileOutput,
        warn: Callable[[str], None],
        backlog: int = BACKLOG,
        *,
        advisors: Advisors | None = None,
    ) -> None:
        """With the `advisors` that diagnose the updates, their findings are kept for reports."""
        self.ticks = 0
        """How many have been written."""
        self._output, self._warn, self._backlog = output, warn, backlog
        self._packer = Packer(short_start=True)
        self._minutes = MinuteKeeper(advisors) if advisors else None
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        # Each thread adds to a total of its own, so neither needs a lock.
        self._queued_bytes = self._written_bytes = 0
        self._new_files_asked = self._new_files_begun = 0
        self._left_out: dict[str, int] = {}
        self._waiting_marks: deque[Mark] = deque(maxlen=10_000)
        self._failure: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write_all, name="recorder", daemon=True)
        self._thread.start()

    def append(self, update: Update) -> None:
        """Queue an update for writing. Raises once the output has failed for good."""
        self._raise_failure()
        tick, now = update.tick, update.diagnosis.now
        self._waiting_marks += update.marks
        observed = self._minutes.add(update) if self._minutes else None
        if self._queued_bytes - self._written_bytes > self._backlog:
            if not self._left_out:
                self._warn(
                    f"{self._output.path} cannot be written fast enough, so samples are being left out"
                )
            self._left_out[tick.server] = self._left_out.get(tick.server, 0) + 1
            return
        if count := self._left_out.pop(tick.server, 0):
            text = f"{count:,} samples were not recorded: the disk was full or slow"
            self._waiting_marks.append(Mark("gap", tick.server, tick.wall, tick.clock, text))
        begins_file = self._new_files_asked == self._new_files_begun and self._output.wants_new_file
        if begins_file:
            self._new_files_asked += 1
            self._packer.interrupt()
        packed = self._packer.pack(now.frame, read_vitals(now))
        job = _Job(packed, list(self._waiting_marks), observed, begins_file)
        self._waiting_marks.clear()
        self._queued_bytes += job.size
        self._jobs.put(job)

    def close(self) -> None:
        self._closing.set()
        self._jobs.put(None)
        self._thread.join(CLOSING_PATIENCE)
        if self._thread.is_alive():
            raise UnreadableError(
                f"the disk does not answer, so the last samples are not in {self._output.path}"
            )
        self._raise_failure()

    def _raise_failure(self) -> None:
        if isinstance(self._failure, OSError):
            raise UnreadableError(
                f"cannot write {self._output.path}: {self._failure.strerror}; "
                f"the {self.ticks:,} samples before that are intact"
            )
        if self._failure:
            raise self._failure

    def _write_all(self) -> None:
        output = self._output
        try:
            while job := self._jobs.get():
                if job.begins_file:
                    self._persist(output.finish_file)
                    self._persist(output.begin_file)
                    self._new_files_begun += 1
                output.add(job.tick, job.marks, job.observed)
                self._persist(output.flush)
                self._written_bytes += job.size
                self.ticks += 1
            output.finish_file()
        except Exception as failure:
            self._failure = failure
        finally:
            output.close()

    def _persist(self, write: Callable[[], None]) -> None:
        waiting = False
        while True:
            try:
                write()
                break
            except OSError as error:
                if not self._output.can_wait_out(error) or self._closing.is_set():
                    raise
                if not waiting:
                    self._warn(f"cannot write {self._output.path}: {error.strerror}; waiting for room")
                waiting = True
                self._closing.wait(RETRY_AFTER)
        if waiting:
            self._warn(f"writing {self._output.path} again")
