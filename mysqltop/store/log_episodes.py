"""Following a server through its error log's messages, and counting them into episodes."""

import re
import signal
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from mysqltop.readings import Row
from mysqltop.text import one_line
from mysqltop.units import duration

MAX_EPISODES = 200
"""Of each kind. Earlier ones are left out."""
_QUIET = {"aborted-connections": 3600, "logged-error": 3600, "disk-full": 660}
"""Seconds of quiet that end an episode, if not five minutes. A full disk is logged every ten."""
_LINGER = 60
"""Messages that came this shortly before the log's end are taken to be going on."""
_MAX_MESSAGES, _SHOWN_MESSAGES = 100, 5
_NUMBERS = re.compile(r"\b(?:0x)?[0-9a-f]*\d[0-9a-f]*+\b")


@dataclass(eq=False)
class Episode:
    id: str
    key: str
    title: str
    """{times} in it stands for the count, if that is over one."""
    start: float
    last: float = 0.0
    end: float | None = None
    is_state: bool = False
    """It lasts until a message ends it, and not only while it is repeated."""
    count: int = 0
    minute: tuple[float, int] = (0.0, 0)
    peak: tuple[float, int] = (0.0, 0)
    """The start of the minute with the most messages, and their number."""
    plural: str = ""
    """What follows the count in the title of several, where {times} would read badly."""
    remark: str = ""
    statement: str | None = None
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def repeat(self, time: float) -> None:
        self.count, self.last, self.end = self.count + 1, max(time, self.last), None
        self.minute = (self.minute[0], self.minute[1] + 1) if time - self.minute[0] < 60 else (time, 1)
        if self.minute[1] > self.peak[1]:
            self.peak = self.minute

    def quote(self, message: str, alike: str | None = None) -> None:
        """Count a message. Those that differ only in their numbers are alike."""
        alike = alike or _NUMBERS.sub("0", message[:300])
        if alike in self.examples or len(self.examples) < _MAX_MESSAGES:
            self.counts[alike] += 1
            self.examples.setdefault(alike, message)

    def row(self) -> Row:
        """Return the episode as a row of `model.log_episodes.COLUMNS`."""
        times = f" {self.count:,} times" if self.count > 1 else ""
        remarks = [self.remark]
        if times and self.id in ("server-crash", "server-restart", "crash-recovery"):
            remarks.append(
                "Its length runs from the first to the end of the last, with the time between them."
            )
        if self.count > self.peak[1] > 2:
            when = datetime.fromtimestamp(self.peak[0], UTC)
            remarks.append(f"The most in a minute were {self.peak[1]:,}, from {when:%Y-%m-%d %H:%M:%S} UTC.")
        messages = [
            (f"{count:,} like this: " if count > 1 else "") + one_line(self.examples[alike])
            for alike, count in self.counts.most_common(_SHOWN_MESSAGES)
        ]
        if (others := len(self.counts) - _SHOWN_MESSAGES) > 0:
            messages.append(f"And {others}{' or more' * (len(self.counts) == _MAX_MESSAGES)} other messages.")
        seconds = None if self.end is None else round(self.end - self.start, 3)
        title = (
            f"{self.count:,} {self.plural}" if self.plural and times else self.title.replace("{times}", times)
        )
        head = (self.id, self.key, title, self.start, seconds, self.count, self.peak[1])
        return (*head, "\n".join(filter(None, remarks)), "\n".join(messages), self.statement)


class Follower:
    """Takes a log's entries in order. Each `_on_` method handles the messages that `_RULES` gives it."""

    def __init__(self) -> None:
        self.episodes: defaultdict[str, deque[Episode]] = defaultdict(lambda: deque(maxlen=MAX_EPISODES))
        self.left_out = 0
        self.stops: deque[float] = deque(maxlen=MAX_EPISODES * 3)
        """When mysqld is known to have been gone."""
        self.time = 0.0
        self._before = 0.0
        """When the process before the one that is starting last wrote."""
        self._latest: dict[tuple[str, str], Episode] = {}
        self._levels: set[str] = set()
        self._state: str | None = None
        self._outage: Episode | None = None
        self._unclean: tuple[float, float] | None = None
        """When a process started, and when the one before last wrote, if that one logged no shutdown."""
        self._started, self._was_up = 0.0, False
        self._longest: dict[Episode, float] = {}
        self._errors: deque[tuple[float, str]] = deque(maxlen=4)

    def begin_file(self) -> None:
        """Forget that the server was up. A file may be missing between two, and with it a shutdown."""
        self._state = None if self._state == "up" else self._state

    def entry(self, time: float, level: str, message: str) -> None:
        self._before = self.time if time - self.time > 2 else self._before
        self.time = time
        self._levels.add(level)
        if level == "ERROR":
            self._errors.append((time, message))
        if found := _ANY_RULE.match(message):
            _RULES[int(str(found.lastgroup)[1:])][1](self, message, level)
        elif level != "Note" and _NO_ROOM.search(message):
            self.count("disk-full", "", "A write failed{times} because the disk was full").quote(message)
        elif level == "ERROR":
            self.count("logged-error", "", "The server logged an error{times}").quote(message)

    def continuation(self, line: str) -> None:
        """Take a line that follows an entry and has no time of its own."""
        if wait := _WAIT.match(line):
            self._semaphore_wait(float(wait[2]), f"at {wait[1].replace(' line ', ':')}")
        elif self._state == "crashed" and self._outage:
            if query := re.match(r"Query \(\w++\): (.+)", line):
                self._outage.statement = query[1][:2000]
        elif "Assertion failure" in line[:80] or line.startswith("InnoDB: Failing assertion"):
            self._errors.append((0, line[:500]))

    def count(self, id: str, key: str, title: str, start: float | None = None) -> Episode:
        """Count one more in the latest episode of this kind, or in a new one if that has gone quiet."""
        start = round(self.time if start is None else start, 3)
        episode = self._latest.get((id, key))
        is_open = episode is not None and episode.is_state and episode.end is None
        quiet = start - max(episode.last, episode.end or 0) if episode else 0
        if episode is None or (quiet > _QUIET.get(id, 300) and not is_open):
            if episode and episode.end is None:
                episode.end = episode.last + 1
            episode = self._latest[id, key] = Episode(id, key, title, start)
            self.left_out += len(self.episodes[id]) == MAX_EPISODES
            self.episodes[id].append(episode)
        episode.repeat(self.time)
        return episode

    def finish(self) -> None:
        for episode in self._latest.values():
            if episode.end is None and not episode.is_state and self.time - episode.last > _LINGER:
                episode.end = episode.last + 1
        if self._outage:
            self._outage.title += ", and the log does not show it ready for connections again"

    def _end(self, episode: Episode | None) -> None:
        if episode and episode.end is None:
            end = self.time if episode.is_state else min(episode.last + 1, self.time)
            episode.end = round(max(end, episode.start + 0.01), 3)

    def _go_down(self, id: str, key: str, title: str, start: float | None = None) -> Episode:
        self._end(self._outage)
        outage = self._outage = self.count(id, key, title, start)
        outage.is_state = True
        return outage

    def _stop(self, state: str) -> None:
        self._state = state
        self.stops.append(self.time)
        for episode in self._latest.values():
            if episode is not self._outage:
                self._end(episode)

    def _quote_errors(self, outage: Episode) -> None:
        """Add the last errors to an outage's evidence.

        The errors just before an end are its likely cause. Time 0 marks an assertion's own lines.
        """
        for time, message in self._errors:
            if (not time or self.time - time < 10) and not _RULE_FOR_ENDS.match(message):
                outage.quote(message)
        self._errors.clear()

    def _on_start(self, message: str, level: str) -> None:
        wrote_before = self._state == "up" or (self._state is None and self._before and not self._outage)
        self._unclean = (self.time, self._before) if wrote_before else None
        self._was_up = self._state == "up"
        self._state, self._started = "starting", self.time

    def _confirm_unclean_end(self) -> None:
        """Record the last run's unclean end, once there is proof of it.

        A second mysqld that fails to start writes to the same log, so a start alone proves nothing.
        """
        if self._unclean:
            (start, before), self._unclean = self._unclean, None
            outage = self._go_down(
                "server-crash", "no shutdown", "mysqld ended{times} without a shutdown", start
            )
            outage.remark = (
                "It logged no signal, as after SIGKILL, the out-of-memory killer or a power cut. This is the"
                " time of the next start"
            ) + (f"; the log had been silent for {duration(start - before)}." if before else ".")
            self._stop("starting")

    def _on_recovery(self, message: str, level: str) -> None:
        self._confirm_unclean_end()
        latest = self._latest.get(("crash-recovery", ""))
        if not latest or latest.end is not None:
            self.count(
                "crash-recovery", "", "Crash recovery ran{times}", self._started or None
            ).is_state = True

    def _on_ready(self, message: str, level: str) -> None:
        if self._was_up:
            self._confirm_unclean_end()
        if not self._outage:
            self._go_down("server-restart", "start", "mysqld started{times}", self._started or None)
        for episode in (self._outage, self._latest.get(("crash-recovery", ""))):
            self._end(episode)
        self._state, self._outage, self._unclean, self._started = "up", None, None, 0.0

    def _on_shutdown(self, message: str, level: str) -> None:
        if not self._outage:
            self._go_down("server-restart", "", "mysqld was shut down{times}").quote(message)
            self._state = "stopping"

    def _on_shutdown_complete(self, message: str, level: str) -> None:
        if self._state != "failed":
            self._on_shutdown(message, level)
            self._stop("down")

    def _on_failed_start(self, message: str, level: str) -> None:
        is_second = any("nable to lock" in error or "already" in error for _, error in self._errors)
        if self._was_up and is_second:
            self._state, self._unclean = "failed", None
            return
        self._confirm_unclean_end()
        outage = self._go_down("server-crash", "failed start", "mysqld failed to start{times}")
        self._quote_errors(outage)
        self._stop("failed")

    def _on_signal(self, message: str, level: str) -> None:
        # MySQL 9 writes it twice, and the second time as an entry.
        if self._state == "crashed" and self._outage and self.time - self._outage.last < 5:
            return
        number = int(re.findall(r"got signal (\d{1,3})", message)[0])
        name = f" ({signal.Signals(number).name})" if number in (4, 6, 8, 11) else ""
        title = f"mysqld crashed{{times}} with signal {number}{name}"
        self._quote_errors(self._go_down("server-crash", f"signal {number}", title))
        self._stop("crashed")

    def _semaphore_wait(self, seconds: float, place: str) -> None:
        episode = self.count("semaphore-wait", "", "", max(self.time - seconds, 0))
        if seconds >= self._longest.get(episode, 0):
            self._longest = {episode: seconds}
            episode.title = f"Semaphore wait of {duration(seconds)} {place}"

    def _on_fatal_wait(self, message: str, level: str) -> None:
        episode = self.count("semaphore-wait", "", "A semaphore wait lasted so long that InnoDB aborted")
        episode.quote(message)

    def _on_applier_error(self, message: str, level: str) -> None:
        if level == "ERROR":
            # Only a note says that the applier runs again, and MySQL 8 logs none by default.
            self._replication("replication-error", "stopped{times} on error", message, "Note" in self._levels)

    def _on_receiver_error(self, message: str, level: str) -> None:
        if level == "ERROR" and self._state != "stopping":
            tells_end = not self._levels.isdisjoint(("Note", "System"))
            what = "failed{times} to read from its source, with error"
            self._replication("replication-stopped", what, message, tells_end)

    def _replication(self, id: str, what: str, message: str, tells_end: bool) -> None:
        channel, codes = _channel(message), _ERROR_NUMBER.findall(message)
        episode = self.count(id, channel, "")
        subject = f"Replication channel '{channel}'" if channel else "Replication"
        episode.title, episode.is_state = f"{subject} {what} {codes[-1] if codes else '?'}", tells_end
        episode.remark = (
            "" if tells_end else "At its log_error_verbosity, the log does not say when it resumed."
        )
        episode.quote(message)

    def _on_applier_start(self, message: str, level: str) -> None:
        self._end(self._latest.get(("replication-error", _channel(message))))

    def _on_receiver_start(self, message: str, level: str) -> None:
        self._end(self._latest.get(("replication-stopped", _channel(message))))

    def _on_aborted(self, message: str, level: str) -> None:
        episode = self.count("aborted-connections", "aborted", "A connection was aborted")
        episode.plural = "connections were aborted"
        client = "Aborted connection " + message.split(" ", 3)[-1]
        episode.quote(client, alike=client[:300])

    def _on_refused(self, message: str, level: str) -> None:
        episode = self.count("aborted-connections", "refused", "A login was refused")
        episode.plural = "logins were refused"
        episode.quote(message, alike=message[:300])

    def _on_echo(self, message: str, level: str) -> None:
        """Pass over what only repeats the error before it."""


def _channel(message: str) -> str:
    named = re.search(r"^Master '([^']{0,64})':|^[^:]{0,80}? for channel '([^']{0,64})'", message)
    return (named[1] or named[2] or "") if named else ""


_WAIT = re.compile(r"--Thread \w++ has waited at (\S{1,99} line \d{1,9}) for (\d{1,9})[\d.]*+ seconds")
_NO_ROOM = re.compile(r"Disk (?:is )?full|No space left|(?i:error number|errno:?|errcode:) 28\b")
_ERROR_NUMBER = re.compile(r"(?:[Ee]rror.code: (?:MY-0*+)?|server_errno=|fatal error )(\d{1,6})")
_REPLICA = r"(?:Master '[^']*+': )?(?:Slave|Replica)"
_CHANNEL = r"(?: for channel '[^']*+')?"
_SIGNAL, _ABORTING = r"(?:\S++ UTC - )?\S++ got signal \d", r"Aborting\.?$"
_RULE_FOR_ENDS = re.compile(f"{_SIGNAL}|{_ABORTING}")
# Each is matched at a message's start, so that a name which a client chose cannot pose as an event.
_RULES: tuple[tuple[str, Callable[[Follower, str, str], None]], ...] = (
    (r"Aborted connection \d", Follower._on_aborted),
    (r"Access denied for user |Too many connections", Follower._on_refused),
    (r"\S++ \(\w++ [^\s)]++\) starting as process|Starting MariaDB \d", Follower._on_start),
    (r"\S+: ready for connections", Follower._on_ready),
    (r"Starting (?:XA )?crash recovery|Database was not shut ?down normally", Follower._on_recovery),
    (r"Received SHUTDOWN|\S+(?: \(init.*\))?: Normal shutdown|Giving \d++ client", Follower._on_shutdown),
    (r"\S+: Shutdown complete", Follower._on_shutdown_complete),
    (_ABORTING, Follower._on_failed_start),
    (_SIGNAL, Follower._on_signal),
    (r"Semaphore wait has lasted|innodb_fatal_semaphore_wait_threshold was", Follower._on_fatal_wait),
    (rf"{_REPLICA} SQL{_CHANNEL}: ", Follower._on_applier_error),
    (rf"{_REPLICA} SQL thread{_CHANNEL} initialized", Follower._on_applier_start),
    (rf"{_REPLICA}(?: I/O thread| receiver thread)?{_CHANNEL}: connected to", Follower._on_receiver_start),
    (rf"{_REPLICA} I/O thread killed", Follower._on_receiver_start),
    (rf"{_REPLICA} I/O{_CHANNEL}: |(?:Master '.*': )?Error reading packet from", Follower._on_receiver_error),
    (r"(?:Master '.*': )?Error running query, \w++ SQL thread aborted|Retry in \d++ secs", Follower._on_echo),
)
_ANY_RULE = re.compile("|".join(f"(?P<_{number}>{rule})" for number, (rule, _) in enumerate(_RULES)))
