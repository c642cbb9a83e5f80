"""A pt-stalk directory, as ticks."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from mysqltop.errors import UnreadableError
from mysqltop.parsing import procfs
from mysqltop.readings import Reading, Tick, number
from mysqltop.sources.host import DISK_COLUMNS, PAIR
from mysqltop.store.client_output import Record, pairs, stamped_parts, stamps, vertical_results
from mysqltop.store.saved_status import read_saved_status
from mysqltop.store.show_results import SEEN_ONLY_WITH_ROWS, as_utc, table_readings
from mysqltop.store.text_file import Import, read_part

_FILE = re.compile(r"(.+)-(?:innodbstatus[12]|mysqladmin|processlist)")
_TABLE_FILES = ("processlist", "transactions", "slave-status", "replica-status", "ps-locks-transactions")
_PAIR = ("variable_name", "value")
_PROC_FILES = {
    "meminfo": "/proc/meminfo",
    "procvmstat": "/proc/vmstat",
    "procstat": "/proc/stat",
    "diskstats": "/proc/diskstats",
}
_USUAL_PAGE_SIZE = 4096
_LOOP = re.compile(r"Loop (?:start|end): ")


def read(directory: Path, job: Import) -> list[Tick]:
    """The ticks of every collection in the directory, oldest first."""
    prefixes = sorted({name[1] for path in directory.iterdir() if (name := _FILE.fullmatch(path.name))})
    ticks = [tick for prefix in prefixes for tick in _Collection(directory, prefix, job).ticks()]
    ordered: list[Tick] = []
    last: dict[str, Tick] = {}
    for tick in sorted(ticks, key=attrgetter("clock")):
        if before := last.get(tick.server):
            same_run = (
                tick.started is None or before.started is None or abs(tick.started - before.started) < 10
            )
            clock = round(max(tick.clock, before.clock + 0.001), 3)
            tick = replace(tick, clock=clock, started=before.started if same_run else tick.started)
        last[tick.server] = tick
        ordered.append(tick)
    return ordered


class _Collection:
    def __init__(self, directory: Path, prefix: str, job: Import) -> None:
        self._directory, self._prefix, self._job = directory, prefix, job
        self._loop = stamps(_LOOP.sub("\n", self._text("output")))
        self._stamps = stamps(self._text("meminfo")) or stamps(self._text("processlist"))
        known = [*self._loop, *self._stamps]
        self._start = min(known)[0] if known else self._start_without_stamps()
        # How far the collecting machine's local time, in which the server prints its own, is ahead of UTC.
        local = as_utc(known[0].local) if known else None
        zone = datetime.fromtimestamp(self._start).astimezone(job.zone).utcoffset()
        self._zone = (
            round((local - known[0].unix) / 900) * 900 if local else zone.total_seconds() if zone else 0
        )

    def ticks(self) -> Iterator[Tick]:
        variables = Reading(
            "variables",
            self._start,
            self._start,
            _PAIR,
            pairs(next(self._results(self._text("variables")), [])),
        )
        status = list(self._status())
        readings = [*([variables] if variables.rows else []), *self._tables(), *status]
        # pt-stalk can collect from a server on another machine, whose values these would not be.
        if variables.pairs.get("hostname") == self._text("hostname").strip():
            readings += self._host()
        end = max((reading.clock for reading in readings), default=self._start)
        readings += self._innodb_statuses(end)
        host = (
            variables.pairs.get("hostname")
            or self._text("hostname").strip()[:255]
            or self._directory.resolve().name
        )
        server = f"{host}:{port}" if (port := variables.pairs.get("port")) else str(host)
        uptime = number(status[0].pairs.get("Uptime")) if status else None
        started = None if uptime is None else round(self._start - uptime, 3)
        for group in _rounds(readings):
            present = {reading.source for reading in group}
            gone = sorted(SEEN_ONLY_WITH_ROWS - present) if "sessions" in present else ()
            yield Tick(
                server, group[-1].wall, group[-1].clock, group, tuple(gone), started=started, imported=True
            )

    def _text(self, kind: str) -> str:
        return read_part(self._directory / f"{self._prefix}-{kind}", self._job)

    def _results(self, text: str) -> Iterator[list[Record]]:
        try:
            yield from vertical_results(text)
        except UnreadableError as error:
            self._job.damage.append(f"{self._prefix}: {error}")

    def _start_without_stamps(self) -> float:
        try:
            stamp = datetime.strptime(self._prefix, "%Y_%m_%d_%H_%M_%S")
        except ValueError:
            return round(self._directory.stat().st_mtime, 3)
        return self._job.unix_time(stamp, self._prefix) or 0.0

    def _status(self) -> Iterator[Reading]:
        """The status readings. mysqladmin prints no times, but Uptime counts the seconds."""
        first = None
        for rows in map(pairs, self._results(self._text("mysqladmin"))):
            uptime = next((number(value) for name, value in rows if name == "Uptime"), None)
            if uptime is not None and 0 <= uptime < 2**32:
                first = uptime if first is None else first
                time = round(self._start + max(uptime - first, 0), 3)
                yield Reading("status", time, time, _PAIR, rows)

    def _innodb_statuses(self, end: float) -> Iterator[Reading]:
        """The status at the start, and the one at the end, which is as much later as the two say."""
        first, second = (read_saved_status(self._text(f"innodbstatus{n}"), "")[:1] for n in (1, 2))
        apart = second[0].wall - first[0].wall if first and second and first[0].wall else 0
        times = (
            self._start,
            max(end + 0.001, self._start + apart - 1 if end > self._start else self._start + apart),
        )
        for ticks, time in zip((first, second), times, strict=True):
            yield from (
                replace(tick.readings[0], wall=round(time, 3), clock=round(time, 3)) for tick in ticks
            )

    def _host(self) -> Iterator[Reading]:
        samples: dict[float, dict[str, str]] = {}
        for kind, path in _PROC_FILES.items():
            for time, text in stamped_parts(self._text(kind))[1:]:
                samples.setdefault(time or 0, {})[path] = text.lstrip("\n")
        if samples:
            yield Reading("host_facts", self._start, self._start, PAIR, [("source", "pt-stalk")])
        for time, files in samples.items():
            figures = procfs.machine(files, _USUAL_PAGE_SIZE)
            yield Reading("host", time, time, PAIR, [pair for pair in figures.items() if pair[1] is not None])
            yield Reading(
                "host_disks", time, time, DISK_COLUMNS, [row for row in procfs.disks(files) if row[2]]
            )

    def _tables(self) -> Iterator[Reading]:
        rounds: dict[float, list[list[Record]]] = {}
        for kind in _TABLE_FILES:
            for time, result in self._timed_results(self._text(kind)):
                rounds.setdefault(time, []).append(result)
        for time, results in rounds.items():
            yield from table_readings(results, time, self._zone)

    def _timed_results(self, text: str) -> Iterator[tuple[float, list[Record]]]:
        """Each result with its time. In a file without times, the first statement begins each round."""
        if parts := stamped_parts(text)[1:]:
            yield from ((time or 0, result) for time, part in parts for result in self._results(part))
            return
        rounds: list[list[list[Record]]] = []
        for result in self._results(text):
            if not rounds or list(result[0])[:3] == list(rounds[0][0][0])[:3]:
                rounds.append([])
            rounds[-1].append(result)
        for time, results in zip(self._round_times(len(rounds)), rounds, strict=False):
            yield from ((time, result) for result in results)

    def _round_times(self, count: int) -> list[float]:
        if len(self._stamps) >= count:
            return [stamp.unix for stamp in self._stamps]
        seconds = self._loop[-1].unix - self._loop[0].unix if len(self._loop) > 1 else count
        return [round(self._start + seconds * index / count, 3) for index in range(count)]


def _rounds(readings: Iterable[Reading]) -> Iterator[tuple[Reading, ...]]:
    """The readings in order, parted wherever a source comes round again."""
    group: dict[str, Reading] = {}
    for reading in sorted(readings, key=attrgetter("clock")):
        if reading.source in group:
            yield tuple(group.values())
            group = {}
        group[reading.source] = reading
    if group:
        yield tuple(group.values())
