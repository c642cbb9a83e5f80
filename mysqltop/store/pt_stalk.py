"""A pt-stalk directory, as ticks."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from mysqltop.config.files import decode
from mysqltop.parsing import procfs
from mysqltop.readings import Reading, Tick, number
from mysqltop.sources.host import DISK_COLUMNS, PAIR
from mysqltop.store.client_output import (
    Record,
    boxed_pairs,
    stamped_parts,
    stamps,
    tabbed_pairs,
    vertical_results,
)
from mysqltop.store.pt_stalk_tables import SEEN_ONLY_WITH_ROWS, as_utc, table_readings
from mysqltop.store.saved_status import read_saved_status

MAX_FILE = 256 * 2**20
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


def collections_in(directory: Path) -> list[str]:
    """The prefix of each collection's files."""
    return sorted({name[1] for path in directory.iterdir() if (name := _FILE.fullmatch(path.name))})


def read_pt_stalk(directory: Path) -> tuple[list[Tick], list[str]]:
    """The ticks, oldest first, and a line for each file that could not be read."""
    damage: list[str] = []
    ticks = [
        tick
        for prefix in collections_in(directory)
        for tick in _Collection(directory, prefix, damage).ticks()
    ]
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
    return ordered, damage


class _Collection:
    def __init__(self, directory: Path, prefix: str, damage: list[str]) -> None:
        self._directory, self._prefix, self._damage = directory, prefix, damage
        self._loop = stamps(_LOOP.sub("\n", self._text("output")))
        self._stamps = stamps(self._text("meminfo")) or stamps(self._text("processlist"))
        known = [*self._loop, *self._stamps]
        self._start = min(known)[0] if known else self._start_without_stamps()
        # How far the collecting machine's local time, in which the server prints its own, is ahead of UTC.
        local = as_utc(known[0].local) if known else None
        zone = datetime.fromtimestamp(self._start).astimezone().utcoffset()
        self._zone = (
            round((local - known[0].unix) / 900) * 900 if local else zone.total_seconds() if zone else 0
        )

    def ticks(self) -> Iterator[Tick]:
        variables = Reading(
            "variables", self._start, self._start, _PAIR, tabbed_pairs(self._text("variables"))
        )
        status = list(self._status())
        readings = [*([variables] if variables.rows else []), *self._tables(), *status]
        # pt-stalk can collect from a server on another machine, whose figures these would not be.
        if variables.pairs.get("hostname") == self._text("hostname").strip():
            readings += self._host()
        end = max((reading.clock for reading in readings), default=self._start)
        readings += self._innodb_status("innodbstatus1", self._start)
        readings += self._innodb_status("innodbstatus2", end + 0.001)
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
        path = self._directory / f"{self._prefix}-{kind}"
        try:
            if not path.is_file():
                return ""
            if path.stat().st_size > MAX_FILE:
                self._damage.append(f"{path.name} is left out: it is larger than {MAX_FILE >> 20} MiB")
                return ""
            return decode(path.read_bytes())
        except OSError as error:
            self._damage.append(f"{path.name} cannot be read: {error.strerror}")
            return ""

    def _start_without_stamps(self) -> float:
        try:
            return datetime.strptime(self._prefix, "%Y_%m_%d_%H_%M_%S").timestamp()
        except (ValueError, OverflowError):
            return round(self._directory.stat().st_mtime, 3)

    def _status(self) -> Iterator[Reading]:
        """The status readings. mysqladmin prints no times, but Uptime counts the seconds."""
        first = None
        for rows in boxed_pairs(self._text("mysqladmin")):
            uptime = next((number(value) for name, value in rows if name == "Uptime"), None)
            if uptime is not None and 0 <= uptime < 2**32:
                first = uptime if first is None else first
                time = round(self._start + max(uptime - first, 0), 3)
                yield Reading("status", time, time, _PAIR, rows)

    def _innodb_status(self, kind: str, time: float) -> list[Reading]:
        ticks = read_saved_status(self._text(kind), "")[:1]
        return [
            replace(each, wall=round(time, 3), clock=round(time, 3))
            for tick in ticks
            for each in tick.readings
        ]

    def _host(self) -> Iterator[Reading]:
        samples: dict[float, dict[str, str]] = {}
        for kind, path in _PROC_FILES.items():
            for time, text in stamped_parts(self._text(kind)):
                samples.setdefault(time, {})[path] = text.lstrip("\n")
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
        if parts := stamped_parts(text):
            yield from ((time, result) for time, part in parts for result in vertical_results(part))
            return
        rounds: list[list[list[Record]]] = []
        for result in vertical_results(text):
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
