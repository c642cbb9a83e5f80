"""The output of SHOW statements that someone saved or pasted, alone or together, as ticks."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from mysqltop.errors import UnreadableError
from mysqltop.parsing.innodb_text import END, TITLES
from mysqltop.readings import Reading, Row, Tick, Value, number
from mysqltop.store import client_output
from mysqltop.store.client_output import PAIR, Record
from mysqltop.store.pasted_text import restore, tidy
from mysqltop.store.saved_status import status_reading, statuses
from mysqltop.store.show_results import pairs_reading, table_readings
from mysqltop.store.text_file import MAX_LINE, MAX_RESULT, Import, TextFile, pack, unpack

MAX_FILE = 256 * 2**20

_TELLTALE = re.compile(
    rf"INNODB\s++MONITOR|{TITLES.replace('|LOG|', '|')}|TRANSACTION(?:\s++[0-9A-F(]|:)"
    r"|has\s++waited\s++at|OS\s++WAIT"
    r"|Trx\s++id\s++counter|History\s++list\s++length|Log\s++sequence\s++number|_IO_(?:Running|State)|Aborted_clients"
    r"|auto_increment_increment|(?i:Variable_name|\bId\W++User\W++Host\b|\bCommand:)"
)
_BETWEEN_RESULTS = re.compile(
    r"\n(?:TS \d|\*{20,} 1\. row|\+-[-+]++\n\| (?:Variable_name|Id) |Variable_name\tValue|Id\tUser|InnoDB\t"
    r"|[^\n]{0,120}?={30,}+\n[^\n]{0,200} INNODB MONITOR OUTPUT)"
)
_SHOWN_SOURCES = ("sessions", "replica_status")
_SHOWN_STATUS = re.compile(r"\d\d:\d\d:\d\d \w++ INNODB MONITOR OUTPUT")
_LOG_ENTRY = re.compile(r"\d \[(?:Note|Warning|ERROR|System)\] ")
_FOLDED_BORDER = re.compile(r"\n\+-[-+]{38,}+(?:\n-|(?<=-)\n\+)[-+]*+\n")


def recognises(head: str) -> bool:
    return _TELLTALE.search(head.replace("\xa0", " ")) is not None


@dataclass
class _Result:
    source: str
    packed: bytes
    time: float | None = None
    uptime: float | None = None
    ages: dict[object, int] = field(default_factory=dict)
    """Of some sessions, by id and statement. They tell how far apart two process lists are."""


def read(files: Sequence[TextFile], job: Import) -> Iterator[Tick]:
    rounds: list[list[_Result]] = []
    for file in files:
        try:
            found = _Reader(file.name, job).read(_pieces(file))
        except UnreadableError as error:
            raise UnreadableError(
                str(error) if file.name in str(error) else f"{file.name}: {error}"
            ) from None
        if not found:
            raise UnreadableError(
                f"{file.name} is neither a mysqltop recording nor output that can be read: that of SHOW"
                " PROCESSLIST, GLOBAL STATUS, VARIABLES, REPLICA STATUS or ENGINE INNODB STATUS"
            )
        rounds += found
    _place(rounds, max(files, key=attrgetter("modified")), job)
    return _ticks(sorted((result for each in rounds for result in each), key=attrgetter("time")), job.server)


def _pieces(file: TextFile) -> Iterator[str]:
    """The file's text, parted between results so that no piece is large."""
    text = ""
    for block in file.blocks(MAX_FILE):
        text += block
        if len(text) > MAX_RESULT / 4:
            starts = [found.start() for found in _BETWEEN_RESULTS.finditer(text, 1000)]
            # A status comes just after its "1. row", and a result just after its "TS" line.
            while len(starts) > 1 and starts[-1] - starts[-2] < 120:
                starts.pop()
            if starts:
                yield text[: starts[-1] + 1]
                text = text[starts[-1] :]
        if len(text) > MAX_RESULT or file.has_cut_lines:
            raise UnreadableError(
                f"one statement's output may be at most {MAX_RESULT >> 20} MiB,"
                f" and a line {MAX_LINE >> 20} MiB"
            )
    yield text


class _Reader:
    """Sorts one file's results into rounds. A round ends where a statement comes again."""

    def __init__(self, name: str, job: Import) -> None:
        self._name, self._job = name, job
        self._rounds: list[list[_Result]] = []
        self._pairs: dict[str, list[Row]] = {}
        """The round's status counters and variables, of which several LIKE patterns can each give some."""
        self._totals: Mapping[str, Value] = {}

    def read(self, pieces: Iterable[str]) -> list[list[_Result]]:
        for piece in pieces:
            for stamp, text in client_output.stamped_parts(tidy(piece)):
                self._read_text(text, stamp)
        return self._rounds

    def _read_text(self, text: str, stamp: float | None) -> None:
        if folded := _FOLDED_BORDER.search(text):
            width = folded[0].index("\n", 1) - 1
            raise UnreadableError(f"a table was wrapped at {width} columns; send it as a file, or use \\G")
        if _LOG_ENTRY.search(text):
            self._job.note(f"{self._name} holds error log entries too: give those as a file of their own")
        shown = [found.start() for found in _SHOWN_STATUS.finditer(text)]
        found: list[tuple[int, Reading, float | None]] = []
        for count, (status, printed) in enumerate(statuses(restore(text))):
            time = stamp or (self._job.unix_time(printed, self._name) if printed else None)
            found.append((shown[count] if count < len(shown) else len(text), status_reading(status, 0), time))
        for position, rows in client_output.results(text + "\n"):
            before = bisect_right(shown, position)
            # What stands inside InnoDB's status is part of somebody's statement.
            end = text.find(END, shown[before - 1], (*shown, len(text))[before]) if before else -1
            if end < position:
                found += ((position, reading, stamp) for reading in self._readings(rows))
        for _, reading, time in sorted(found, key=lambda each: each[0]):
            self._add(reading, time)

    def _readings(self, rows: list[Record]) -> Iterator[Reading]:
        if pairs := client_output.pairs(rows):
            reading = pairs_reading(pairs, 0)
            yield self._absolute(reading) if reading.source == "status" else reading
        else:
            yield from (each for each in table_readings([rows], 0, 0) if each.source in _SHOWN_SOURCES)

    def _absolute(self, status: Reading) -> Reading:
        """The counters themselves, where `mysqladmin --relative` printed their growth."""
        # No server has pages of no size.
        if status.pairs.get("Innodb_page_size") == "0" and self._totals:
            rows: list[Row] = []
            for name, value in status.rows:
                before, growth = number(self._totals.get(str(name))), number(value)
                rows.append((name, value if before is None or growth is None else str(before + growth)))
            status = Reading("status", 0, 0, PAIR, rows)
        self._totals = status.pairs
        return status

    def _add(self, reading: Reading, time: float | None) -> None:
        source, current = reading.source, self._rounds[-1] if self._rounds else None
        earlier = next((each for each in current or () if each.source == source), None)
        some = self._pairs.get(source, [])
        shared = sum(name in reading.pairs for name, _ in some)
        if (
            current
            and earlier
            and earlier.time == time
            and some
            and shared * 2 < max(len(some), len(reading.rows))
        ):
            current.remove(earlier)
            others = (row for row in some if row[0] not in reading.pairs)
            reading = Reading(source, 0, 0, PAIR, [*others, *reading.rows])
        elif current is None or earlier:
            self._rounds.append([])
            self._pairs = {}
        result = _Result(source, pack(reading), time)
        if reading.columns == PAIR:
            self._pairs[source] = list(reading.rows)
            uptime = number(reading.pairs.get("Uptime"))
            result.uptime = uptime if uptime is not None and 0 <= uptime < 2**32 else None
        elif source == "sessions":
            oldest = sorted(reading.records(), key=lambda row: row["since"])[:20]
            result.ages = {(row["id"], hash(row["info"])): -row["since"] for row in oldest}
        self._rounds[-1].append(result)


def _seconds_between(before: _Result, after: _Result) -> float | None:
    if before.uptime is not None and after.uptime is not None:
        return after.uptime - before.uptime if after.uptime >= before.uptime else after.uptime + 1
    growths = Counter(
        after.ages[key] - age for key, age in before.ages.items() if after.ages.get(key, -1) > age
    )
    return growths.most_common(1)[0][0] if growths else None


def _place(rounds: Sequence[list[_Result]], newest: TextFile, job: Import) -> None:
    """Give every result a time: its own, its round's, or one that follows from its neighbours."""
    known = [result.time for each in rounds for result in each if result.time is not None]
    end = max(known, default=newest.modified)
    if not known and job.times_matter:
        job.note(f"{newest.name} gives no time of day, so its last output is placed when it was saved")
    for source in ("status", "sessions", "innodb_status", "replica_status", "variables"):
        series = [(result, each) for each in rounds for result in each if result.source == source]
        by_uptime = source == "status" and all(result.uptime is not None for result, _ in series)
        for result, each in series:
            if result.time is None:
                result.time = next((other.time for other in each if other.time is not None), None)
        ordered = [result for result, _ in series]
        if not ordered:
            continue
        anchor = max((at for at, result in enumerate(ordered) if result.time is not None), default=-1)
        anchor %= len(ordered)
        ordered[anchor].time = ordered[anchor].time or end
        for at, step in (
            *((at, 1) for at in reversed(range(anchor))),
            *((at, -1) for at in range(anchor + 1, len(ordered))),
        ):
            result, neighbour = ordered[at], ordered[at + step]
            if result.time is None or by_uptime:
                seconds = _seconds_between(*(result, neighbour)[::step])
                if seconds is None and source != "innodb_status":
                    job.note(
                        "output that is repeated without times is taken to be 1 s apart, and gives no rates"
                    )
                    seconds = 1
                result.time = max((neighbour.time or 0) - step * (seconds or 0), 0)


def _at(result: _Result, wall: float) -> Reading:
    reading = unpack(result.packed, wall)
    if result.source != "sessions":
        return reading
    # They were read before their time was known, as if it were 0.
    at = reading.columns.index("since")
    rows = [(*row[:at], int(wall) + int(row[at] or 0), *row[at + 1 :]) for row in reading.rows]
    return replace(reading, rows=rows)


def _ticks(results: Sequence[_Result], server: str) -> Iterator[Tick]:
    group: dict[str, Reading] = {}
    dropped: tuple[str, ...] = ()
    wall, uptime = 0.0, None
    for result in (*results, None):
        if group and (result is None or result.source in group or (result.time or 0) - wall > 1):
            yield Tick(server, wall, wall, tuple(group.values()), dropped, imported=True)
            group, dropped = {}, ()
        if result:
            wall = round(result.time or 0, 3)
            group[result.source] = _at(result, wall)
        if result and result.source == "status":
            # Without a growing Uptime, the time between two samples is unknown, and so are the rates.
            if uptime is None or result.uptime is None or result.uptime <= uptime:
                dropped = ("status",)
            uptime = result.uptime
