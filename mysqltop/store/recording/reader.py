"""A recording, or a directory of them, as a Past."""

from collections.abc import Mapping, Sequence
from math import inf, nextafter
from operator import attrgetter
from pathlib import Path

from mysqltop.errors import UnreadableError
from mysqltop.store.recording.blocks import TooLargeError
from mysqltop.store.recording.past import Segment, StoredPast
from mysqltop.store.recording.records import ObservedMinute
from mysqltop.store.recording.summaries import Stored
from mysqltop.store.recording.volume import FileSegment, SegmentCache, Volume

VERIFIED_BYTES = 64 * 2**20
"""A recording up to this size is checked for damage at once, and a larger one as it is read."""


class Recording(StoredPast):
    def __init__(self, *paths: Path, verify: bool = True) -> None:
        super().__init__()
        self._refused: list[str] = []
        self._volumes = self._open(paths)
        if verify and sum(volume.size for volume in self._volumes) <= VERIFIED_BYTES:
            for volume in self._volumes:
                volume.verify()
        self._segments: dict[str, list[Segment]] = {}
        self._stored: dict[str, list[Stored]] = {}
        self._names: Mapping[str, str] | None = None
        self._gather()
        self._check_readable(paths[0] if len(paths) == 1 else paths[0].parent)

    @property
    def damage(self) -> Sequence[str]:
        return [*self._refused, *(line for volume in self._volumes for line in list(volume.damage.values()))]

    def segments(self, server: str) -> Sequence[Segment]:
        if server not in self._segments:
            holding = (volume for volume in self._volumes if server in volume.spans)
            segments = (segment for volume in holding for segment in volume.segments)
            self._segments[server] = sorted(segments, key=attrgetter("first"))
        return self._segments[server]

    def stored_summaries(self, server: str) -> Sequence[Stored]:
        if (stored := self._stored.get(server)) is None:
            stored = [each for volume in self._volumes for each in volume.summaries(server)]
            self._stored = {server: stored}
        return stored

    def observed_minute(self, server: str, start: int, end: float) -> ObservedMinute | None:
        # It was written with the server's first tick after it.
        segment, _, _ = next(self._after(server, nextafter(end, -inf)), (None, None, None))
        if not isinstance(segment, FileSegment):
            return None
        return segment.volume.cache.get(segment).observed.get((server, start))

    def rename(self, names: Mapping[str, str]) -> None:
        """Show only the servers that were recorded under these names, and by their new ones."""
        if names != self._names:
            self._names = dict(names)
            for volume in self._volumes:
                volume.rename(self._names)
            self._gather()

    def _gather(self) -> None:
        self._segments, self._stored, self._spans = {}, {}, {}
        for volume in self._volumes:
            for server, (first, last) in volume.spans.items():
                known = self._spans.get(server, (first, last))
                self._spans[server] = (min(first, known[0]), max(last, known[1]))
        # Each file repeats the beginnings of the episodes that were under way when it was begun.
        marks = dict.fromkeys(mark for volume in self._volumes for mark in volume.marks)
        self._marks = sorted(marks, key=attrgetter("clock"))

    def _open(self, paths: Sequence[Path]) -> list[Volume]:
        cache, volumes = SegmentCache(), []
        for path in paths:
            try:
                volumes.append(Volume(path, cache))
            except UnreadableError as refusal:
                self._refused.append(str(refusal))
        if not volumes:
            raise UnreadableError(self._refused[0])
        return volumes

    def _check_readable(self, path: Path) -> None:
        readable = any(next(self.entries_of(server), None) for server in self._spans)
        if any(volume.too_large for volume in self._volumes):
            raise UnreadableError(f"{path} is refused: {TooLargeError()}")
        if not readable:
            raise UnreadableError("; ".join([f"{path} holds no whole sample", *self.damage[:1]]))
