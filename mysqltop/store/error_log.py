"""Error logs of MySQL and MariaDB, as ticks: one wherever an episode begins or ends."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from mysqltop.model.innodb_status import SOURCE, StatusText
from mysqltop.model.log_episodes import COLUMNS
from mysqltop.parsing.innodb_text import DEADLOCK
from mysqltop.readings import Reading, Tick
from mysqltop.sources.error_log import EPISODES
from mysqltop.store.client_output import BEGINNING
from mysqltop.store.log_episodes import MAX_EPISODES, Episode, Follower
from mysqltop.store.pasted_text import restore, tidy
from mysqltop.store.saved_status import status_reading, statuses
from mysqltop.store.text_file import Import, TextFile, pack, unpack
from mysqltop.store.wrapped_text import unwrapped

MAX_FILE = 4 * 2**30
MAX_DUMP = 8 * 2**20
"""Characters of one status or deadlock. The rest is left out."""
MAX_DUMPS = 5000
"""Of those that are kept. Earlier ones are left out."""
DEADLOCKS_IN_FULL = 10
"""Of an episode's deadlocks, these first ones and the last are kept. The others are only counted."""
EPISODES_IN_A_TICK = 20
"""Of each kind."""
_STATUS_LASTS = 30
"""Seconds. InnoDB's monitor prints every 15 or 20."""

_STAMP = r"(\d{4}-\d\d-\d\d|\d{6})[T ] ?(\d\d?:\d\d:\d\d)(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?"
_ENTRY = re.compile(
    rf"{_STAMP} ++(?:\w{{1,20}}+ ++)?\[(Note|Warning|ERROR|System)\]"
    r"(?: ++\[MY-\d++\] ++\[\w++\])?(?: ++\[FATAL\])?(?: ++InnoDB:)? *+"
)
# MySQL's signal handler writes UTC, and in older versions no date.
_SIGNAL = re.compile(r"(?:(\d{4}-\d\d-\d\d)T)?(\d\d:\d\d:\d\d)Z? UTC - \S++ got signal \d")
_DEADLOCK_ANNOUNCED = ("Transactions deadlock detected", "transactions deadlock detected")


def recognises(head: str) -> bool:
    """Whether it holds log entries, and is no ticket with the output of SHOW statements beside them."""
    head = head.replace("\xa0", " ")
    if not (_ENTRY.search(head) or _SIGNAL.search(head)):
        return False
    return not (BEGINNING.search(tidy(head)) and not _ENTRY.match(head.lstrip()))


def read(files: Sequence[TextFile], job: Import) -> Iterator[Tick]:
    reader = _Reader(job)
    for file in sorted(files, key=reader.first_time):
        reader.read(file)
    return reader.ticks()


@lru_cache(maxsize=16)
def _stamp(date: str, time: str, zone: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(f"{'20' * (len(date) == 6)}{date}T{time.zfill(8)}{zone or ''}")
    except ValueError:
        return None


class _Reader:
    def __init__(self, job: Import) -> None:
        self._job, self._follower = job, Follower()
        self._name, self._modified = "", 0.0
        self._first = self._overlap_until = 0.0
        self._second: tuple[tuple[str, ...], float | None] = ((), None)
        self._server_zone: tzinfo | None = None
        self._dump: list[str] = []
        self._dump_size = 0
        self._in_deadlock: Episode | None = None
        self._dumped_at = 0.0
        self._kept: deque[tuple[float, bool, bytes]] = deque(maxlen=MAX_DUMPS)
        """The time of each dump, whether it is a whole status, and its reading."""
        self._last_deadlock: tuple[Episode, float, str] | None = None

    def first_time(self, file: TextFile) -> float:
        self._name, entry = file.name, _ENTRY.search(file.head)
        return (self._time(entry) if entry else None) or file.modified

    def read(self, file: TextFile) -> None:
        self._name, self._modified, follower = file.name, file.modified, self._follower
        self._overlap_until = follower.time
        follower.begin_file()
        if BEGINNING.search(file.head):
            self._job.note(f"{file.name} holds a statement's output too: give that as a file of its own")
        for block in file.blocks(MAX_FILE):
            for line in unwrapped(tidy(block))[1:].removesuffix("\n").split("\n"):
                if entry := _ENTRY.match(line):
                    self._take_entry(
                        self._time(entry), entry[5], line[entry.end() : entry.end() + 2000], line
                    )
                elif crash := _SIGNAL.match(line):
                    self._take_entry(self._crash_time(crash), "ERROR", line[:200], line)
                elif not self._overlap_until:
                    self._take_continuation(line)
        self._end_dump()

    def _time(self, entry: re.Match[str]) -> float | None:
        if (second := entry.group(1, 2, 4)) != self._second[0]:
            stamp = _stamp(*second)
            self._second = second, self._job.unix_time(stamp, self._name) if stamp else None
            self._server_zone = stamp.tzinfo if stamp and entry[4] not in ("Z", None) else self._server_zone
        return self._second[1] and self._second[1] + float(entry[3] or 0)

    def _crash_time(self, crash: re.Match[str]) -> float | None:
        """Return the time of a crash.

        Without a date, it is the first such time of day since the entry before.
        """
        before = self._follower.time
        stamp = _stamp(
            crash[1] or f"{datetime.fromtimestamp(before or self._modified, UTC):%F}", crash[2], "Z"
        )
        time = self._job.unix_time(stamp, self._name) if stamp else None
        if time and not crash[1] and before - time > 1:
            time += 86400
        return time and (max(time, before) if before - time <= 1 else time)

    def _take_entry(self, time: float | None, level: str, message: str, line: str) -> None:
        # A file that was copied and then rotated begins with what the one before ends with.
        if not time or time < self._overlap_until:
            return
        self._overlap_until = 0.0
        self._first = min(self._first or time, time)
        is_announcement = message.startswith(_DEADLOCK_ANNOUNCED)
        if self._dump and (is_announcement or (time - self._dumped_at > 1 and not self._is_in_status())):
            self._end_dump()
        self._follower.entry(time, level, message)
        if is_announcement:
            self._in_deadlock = self._count_deadlock()
        if is_announcement or message.startswith(("*** ", "TOO DEEP")):
            self._add_to_dump(line)

    def _take_continuation(self, line: str) -> None:
        if not self._is_in_status():
            self._follower.continuation(line)
        if line.endswith(" INNODB MONITOR OUTPUT") and line[0].isdigit():
            self._end_dump()
            self._add_to_dump(line)
        elif self._dump or line.startswith(("TRANSACTION ", "*** ")):
            self._add_to_dump(line)
            if line == "END OF INNODB MONITOR OUTPUT":
                self._end_dump()

    def _is_in_status(self) -> bool:
        return bool(self._dump) and self._dump[0].endswith(" INNODB MONITOR OUTPUT")

    def _add_to_dump(self, line: str) -> None:
        if not self._dump:
            self._dumped_at, self._dump_size = self._follower.time, 0
        self._dump.append(line)
        self._dump_size += len(line) + 100  # With what a string costs to keep.
        if self._dump_size > MAX_DUMP:
            self._end_dump()

    def _count_deadlock(self) -> Episode:
        episode = self._follower.count("deadlock", "", "A deadlock")
        episode.plural = episode.plural or "deadlocks"
        return episode

    def _end_dump(self) -> None:
        text, episode = "\n".join(self._dump) + "\n", self._in_deadlock
        self._dump, self._in_deadlock = [], None
        if episode:
            self._keep_deadlock(episode, text)
            return
        for status, printed in statuses(restore(text)) if len(text) > 1 else ():
            if not self._follower.time and not printed:
                continue
            if StatusText(status).printed and printed:
                if time := self._status_time(printed):
                    self._first = min(self._first or time, time)
                    self._kept.append((time, True, pack(status_reading(status, 0))))
            elif DEADLOCK in status[:40]:
                episode = self._count_deadlock()
                episode.remark = "The log gives it no time, so it is placed at the entry before it."
                self._keep_deadlock(episode, status)

    def _keep_deadlock(self, episode: Episode, text: str) -> None:
        if self._last_deadlock and (
            self._last_deadlock[0] is not episode or episode.count <= DEADLOCKS_IN_FULL + 1
        ):
            self._keep_last_deadlock()
        self._last_deadlock = episode, episode.last, text

    def _keep_last_deadlock(self) -> None:
        if self._last_deadlock:
            (episode, time, text), self._last_deadlock = self._last_deadlock, None
            for status, _ in statuses(restore(text)):
                self._kept.append((time, False, pack(status_reading(status, 0))))
                deadlock = StatusText(status).deadlock
                waits = (each.waits_for for each in (deadlock.transactions if deadlock else ()))
                if tables := sorted({wait.table for wait in waits if wait}):
                    episode.plural = f"deadlocks, the last on {' and '.join(tables[:2])}"
                    episode.title = f"A deadlock on {' and '.join(tables[:2])}"
                break

    def _status_time(self, printed: datetime) -> float | None:
        """Return the Unix time of an InnoDB status.

        The status has local time. One that InnoDB prints just after a long wait shows the zone.
        """
        follower = self._follower
        waits = follower.episodes["semaphore-wait"]
        ahead = printed.replace(tzinfo=UTC).timestamp() - follower.time
        if waits and follower.time - waits[-1].last < 1 and abs(ahead) < 15 * 3600 and (ahead + 5) % 900 < 60:
            self._server_zone = timezone(timedelta(seconds=round(ahead / 900) * 900))
        return self._job.unix_time(printed.replace(tzinfo=self._server_zone), self._name)

    def ticks(self) -> Iterator[Tick]:
        self._keep_last_deadlock()
        follower, job = self._follower, self._job
        follower.time = last = round(max([follower.time, *(time for time, _, _ in self._kept)]), 3)
        follower.finish()
        if follower.left_out:
            job.note(
                f"only the last {MAX_EPISODES} episodes of each kind are kept; {follower.left_out:,} are not"
            )
        if len(self._kept) == MAX_DUMPS:
            job.note(f"only the log's last {MAX_DUMPS:,} statuses and deadlocks are kept in full")
        episodes = sorted(
            (each for kind in follower.episodes.values() for each in kind), key=lambda e: e.start
        )
        rows = {episode: episode.row() for episode in episodes}
        dumps = defaultdict(list)
        for time, is_status, packed in self._kept:
            dumps[round(time, 3)].append((is_status, packed))
        stops = {round(time, 3) for time in follower.stops}
        expiries = {round(time + _STATUS_LASTS, 3) for time, is_status, _ in self._kept if is_status}
        changes = {time for each in episodes for time in (each.start, each.end) if time is not None}
        shown: defaultdict[str, deque[Episode]] = defaultdict(lambda: deque(maxlen=EPISODES_IN_A_TICK))
        waiting, status_at = deque(episodes), None
        ends = {round(self._first, 3), last} if self._first else set()
        for wall in sorted({*ends, *changes, *dumps, *stops, *(time for time in expiries if time < last)}):
            is_stale = status_at is not None and (
                wall in stops or wall >= round(status_at + _STATUS_LASTS, 3)
            )
            if not (is_stale or wall in dumps or wall in changes or wall in ends):
                continue
            while waiting and waiting[0].start <= wall:
                shown[waiting[0].id].append(waiting.popleft())
            begun = sorted((each for kind in shown.values() for each in kind), key=lambda each: each.start)
            readings = [Reading(EPISODES.name, wall, wall, COLUMNS, [rows[each] for each in begun])]
            status_at = None if is_stale else status_at
            for is_status, packed in dumps.get(wall, [])[-1:]:
                readings.append(unpack(packed, wall))
                status_at = wall if is_status else None
            yield Tick(job.server, wall, wall, tuple(readings), (SOURCE,) * is_stale, imported=True)
