"""Opening whatever holds a past: recordings, logs, saved output, or several of one server together."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from datetime import tzinfo
from math import inf
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.model.topics import builtin_sources
from mysqltop.model.vitals import read_vitals
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Tick
from mysqltop.sources.error_log import EPISODES
from mysqltop.sources.source import Source
from mysqltop.store.directory import is_recording, recordings_in
from mysqltop.store.merge import Stream, merge
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.records import MAGIC
from mysqltop.store.rewind import Rewind
from mysqltop.store.scrub import remove_passwords
from mysqltop.store.text_file import Import, TextFile
from mysqltop.timeline import Mark


def open_past(
    paths: str | Path | Sequence[str | Path],
    advisors: Advisors | None = None,
    *,
    zone: tzinfo | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> StoredPast:
    """Open files and directories as one timeline. `-` is standard input.

    Imported text is diagnosed by `advisors`, to give its marks. `zone` is that of times which name none.
    """
    names = list(dict.fromkeys(map(str, [paths] if isinstance(paths, str | Path) else paths)))
    try:
        with ExitStack() as stack:
            inputs = _Inputs(stack, zone, progress)
            for name in names:
                inputs.add(name)
            return inputs.past(advisors)
    except OSError as error:
        raise UnreadableError(f"cannot read {error.filename or names[0]}: {error.strerror}") from None


def known_sources(advisors: Advisors) -> dict[str, Source]:
    """What `redact_tick` needs for a past."""
    return {source.name: source for source in (*builtin_sources(), EPISODES, *advisors.sources)}


class _Inputs:
    def __init__(self, stack: ExitStack, zone: tzinfo | None, progress: Callable[[float], None]) -> None:
        self._stack, self._progress = stack, progress
        self._job = Import(zone=zone, progress=self._advance)
        self._recordings: list[Path] = []
        self._collections: list[Sequence[Tick]] = []
        self._files: list[TextFile] = []
        self._spool: Path | None = None
        self._size = self._read = 0

    def _advance(self, size: int) -> None:
        self._read += size
        self._progress(self._read / max(self._size, 1))

    def add(self, name: str) -> None:
        path = Path(name)
        if name == "-":
            self._add_text("standard input", sys.stdin.buffer)
        elif path.is_dir():
            self._add_directory(path)
        elif is_recording(path):
            self._recordings.append(path)
        else:
            self._size += path.stat().st_size
            self._add_text(name, self._stack.enter_context(path.open("rb")))

    def _add_directory(self, directory: Path) -> None:
        if recordings := recordings_in(directory):
            self._recordings += recordings
            return
        from mysqltop.store.importers import DIRECTORY_IMPORTERS

        if not (
            ticks := next(filter(None, (read(directory, self._job) for read in DIRECTORY_IMPORTERS)), ())
        ):
            raise UnreadableError(
                f"{directory} holds neither recordings nor a pt-stalk collection nor pt-mysql-summary's files"
            )
        self._collections.append(ticks)

    def _add_text(self, name: str, stream: Any) -> None:
        file = TextFile(name, stream, self._job)
        if not file.first_bytes.startswith(MAGIC):
            self._files.append(file)
            return
        # A recording is read from its end, so one that is piped or gzipped goes to a private file first.
        if self._spool is None:
            self._spool = Path(tempfile.mkdtemp(prefix="mysqltop-"))
            self._removal = self._stack.enter_context(ExitStack())
            self._removal.callback(shutil.rmtree, self._spool)
        self._recordings.append(copy := self._spool / f"input-{len(self._recordings) + 1}")
        with copy.open("wb") as output:
            output.writelines(file.data())

    def past(self, advisors: Advisors | None) -> StoredPast:
        job = self._job
        recording = Recording(*self._recordings) if self._recordings else None
        if recording and not (self._files or self._collections):
            if self._spool:
                weakref.finalize(recording, self._removal.pop_all().close)
            return recording
        streams = [*([Stream(recording.ticks())] if recording else []), *map(Stream, self._collections)]
        if len(streams) == 1 and not self._files:
            return _diagnosed(streams[0].ticks, advisors, job)

        if recording and len(recording.servers) > 1:
            raise UsageError("files that are read together must be one server's: use `mysqltop cut --server`")
        job.server = (
            recording.servers[0]
            if recording
            else self._collections[0][0].server
            if self._collections
            else Path(self._files[0].name).name
        )
        actions = [mark for mark in recording.marks if mark.kind == "action"] if recording else []
        past = _diagnosed(merge([*streams, *self._text_streams()], job.server), advisors, job, actions)
        job.damage += recording.damage if recording else ()
        if past.span is None:
            raise UnreadableError(f"{self._files[0].name} holds nothing whole enough to read")
        return past

    def _text_streams(self) -> list[Stream]:
        # The console imports this module, and has no use for the parsers.
        from mysqltop.store.importers import IMPORTERS, Importer

        by_kind: dict[Importer, list[TextFile]] = {}
        for file in self._files:
            head = file.head
            if not (importer := next((each for each in IMPORTERS if each.recognises(head)), None)):
                kinds = " nor ".join(each.name for each in IMPORTERS)
                encoding = ", or it is not in UTF-8" if "\0" in head[:100] else ""
                raise UnreadableError(f"{file.name} is neither a mysqltop recording nor {kinds}{encoding}")
            by_kind.setdefault(importer, []).append(file)
        inputs = len(self._files) + len(self._collections) + len(self._recordings)
        self._job.times_matter = inputs > 1 or any(each.is_log for each in by_kind)
        kinds_in_order = sorted(by_kind, key=lambda each: each.is_log)
        return [Stream(each.read(by_kind[each], self._job), each.is_log) for each in kinds_in_order]


def _diagnosed(
    ticks: Iterable[Tick], advisors: Advisors | None, job: Import, actions: Sequence[Mark] = ()
) -> Rewind:
    advisors = advisors or load_advisors(user=False)
    pipeline, sources = Pipeline(advisors), known_sources(advisors)
    past = Rewind(seconds=inf, limit=inf, damage=job.damage)
    due = list(reversed(actions))
    for tick in ticks:
        readings = (
            remove_passwords(each, sources.get(each.source, Source("", ()))) for each in tick.readings
        )
        update = pipeline.add(replace(tick, readings=tuple(readings)))
        marks = list(update.marks)
        while due and due[-1].wall <= tick.wall:
            marks.append(replace(due.pop(), clock=tick.clock))
        now = update.diagnosis.now
        past.add(now.frame, read_vitals(now), marks)
    past.notes = list(job.notes)
    return past
