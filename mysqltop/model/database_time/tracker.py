"""Remember what reaches back further than a window, and write it into the ticks as readings.

A slowdown can last for hours, and must still be compared with the time before it. Since the baseline is
recorded like any other reading, a moment that is jumped to is diagnosed as it was live.
"""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from mysqltop.model.changes import COLUMNS as CHANGE_COLUMNS
from mysqltop.model.changes import Change, ChangeLog, new_clients
from mysqltop.model.database_time import baseline, sampling
from mysqltop.model.database_time.baseline import Baseline, read_baseline
from mysqltop.model.database_time.comparison import PILE_UP
from mysqltop.model.database_time.learning import Learner
from mysqltop.model.database_time.levels import Levels
from mysqltop.model.database_time.period import Period
from mysqltop.model.database_time.read import read_period
from mysqltop.model.database_time.recent import compare_recent
from mysqltop.model.window import Window
from mysqltop.readings import UNANSWERED, Frame, Reading, Row, Tick

COMPUTED = frozenset({"active_sessions", "period", "baseline", "changes"})
"""The readings that the tracker adds."""
PERIOD = 5.0
READY_AFTER = 14.0
"""Seconds that must be learnt before the watched baseline replaces the lifetime one."""
QUARANTINE = 4.5
"""Seconds before a period is learnt, since trouble may have begun in its last moment."""
ACCEPTED_AFTER = 6 * 3600.0
"""Seconds after which a slowdown becomes the usual."""
_LONGEST_PERIOD = 300.0
"""Seconds. A longer one spans a gap in the sampling, and is not learnt."""
_PUBLISHED_EVERY = (9, 29)
"""Seconds learnt between two `baseline` readings: in the first minute, and after it."""


def without_computed(tick: Tick) -> Tick:
    """Return the tick as it was sampled, so that a tracker works it all out anew."""
    return replace(tick, readings=tuple(each for each in tick.readings if each.source not in COMPUTED))


def _expects_digests(frame: Frame) -> bool:
    """After one failed read the next is worth waiting for: a sampled period is no match for counted ones."""
    if (failure := frame.failures.get("digests")) is None:
        return True
    age = frame.age("digests")
    return failure != UNANSWERED and age is not None and age < 3 * PERIOD


class _Run:
    """What is forgotten when the server restarts."""

    def __init__(self, started: float | None) -> None:
        self.started = started
        self.sampler, self.levels, self.learner = sampling.SessionSampler(), Levels(), Learner()
        self.periods = 0
        self.period_began: float | None = None
        self.waiting: deque[tuple[Period, float]] = deque()
        self.harmed_since: float | None = None
        self.published = 0.0
        self.news: Baseline | None = None


class Tracker:
    """Follows one server. Call `extend` with each tick, and then `learn` with the window that it gave."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        """Those noticed at the last tick."""
        self._log = ChangeLog()
        self._run = _Run(None)
        self._is_replay = False

    def extend(self, tick: Tick, before: Frame | None) -> Tick:
        """Return the tick with the readings that are worked out here. A recorded tick has them already."""
        frame = before.advance(tick) if before else Frame.first(tick)
        self.changes = self._log.observe(frame)
        self._is_replay = self._is_replay or any(each.source in COMPUTED for each in tick.readings)
        if self._is_replay:
            # Whether a client is new depends on all that came before, which a jump has not seen.
            self.changes = [*(each for each in self.changes if each.kind != "client"), *new_clients(frame)]
            return tick
        if tick.started != self._run.started:
            self._run = _Run(tick.started)
        run = self._run
        run.sampler.sample(frame)
        run.levels.add(frame)
        tables: list[tuple[str, tuple[str, ...], list[Row]]] = []
        if self._ends_period(frame):
            seconds = 0.0 if run.period_began is None else round(tick.clock - run.period_began, 3)
            run.period_began, run.periods = tick.clock, run.periods + 1
            tables.append(("active_sessions", sampling.COLUMNS, run.sampler.end_period(frame, seconds)))
            tables.append(("period", ("name", "value"), [("seconds", seconds), *run.levels.end_period()]))
        if run.news:
            tables.append(("baseline", baseline.COLUMNS, list(baseline.as_rows(run.news))))
            run.news = None
        if rows := self._log.take_rows(is_lost="changes" not in frame.latest):
            tables.append(("changes", CHANGE_COLUMNS, rows))
        added = [Reading(name, tick.wall, tick.clock, columns, rows) for name, columns, rows in tables]
        return replace(tick, readings=(*tick.readings, *added)) if added else tick

    def learn(self, window: Window) -> None:
        """Learn from a period that has just ended, unless the server is in trouble."""
        now, run = window.now, self._run
        if self._is_replay or now.frame.age("period") != 0 or not (recent := compare_recent(window)):
            return
        period = read_period(now)
        if recent.now.is_disturbed if run.harmed_since else recent.now.is_harmful():
            run.waiting.clear()
            if run.harmed_since is None:
                run.harmed_since = now.clock
                # The lifetime means would take in the trouble, and in the end hide it.
                if not self._publish() and "baseline" not in now.frame.latest:
                    run.news = read_baseline(now)
            elif now.clock - run.harmed_since >= ACCEPTED_AFTER:
                self.accept(window)
            return
        run.harmed_since = None
        if period.seconds <= _LONGEST_PERIOD + now.frame.tick.interval:
            run.waiting.append((period, now.wall))
        while run.waiting and now.clock - run.waiting[0][0].end >= QUARANTINE:
            run.learner.learn(*run.waiting.popleft())
        if run.learner.seconds - run.published >= _PUBLISHED_EVERY[run.published >= 60]:
            self._publish()

    def accept(self, window: Window) -> bool:
        """Take the last seconds as the new usual. Return False if there are none to learn from."""
        if self._is_replay or not (recent := compare_recent(window)):
            return False
        run = self._run
        run.learner, run.harmed_since, run.published = Learner(), None, 0.0
        run.waiting.clear()
        run.learner.learn(recent.now.period, window.now.wall)
        run.news = run.learner.baseline()
        return True

    def inherit(self, recorded: Baseline) -> None:
        """Go on from a baseline that another process has learnt."""
        run = self._run
        run.news = recorded
        if recorded.kind == "watched":
            run.learner, run.published = Learner.resume(recorded), recorded.seconds

    def resume(self, frames: Sequence[Frame]) -> None:
        """Go on after these recorded frames, which are those of a window."""
        self._is_replay = True
        self._log.resume(frames)

    def _publish(self) -> bool:
        run = self._run
        if run.learner.seconds >= READY_AFTER and run.learner.seconds > run.published:
            run.news, run.published = run.learner.baseline(), run.learner.seconds
        return run.news is not None

    def _ends_period(self, frame: Frame) -> bool:
        """A period ends with each reading of the digests, or by the clock where there are none."""
        run = self._run
        if frame.tick.state != "up" or "variables" not in frame.latest:
            return False
        if frame.enabled("performance_schema") and _expects_digests(frame):
            return frame.age("digests") == 0
        if frame.age("sessions") != 0:
            return False
        is_due = run.period_began is None or frame.tick.clock - run.period_began >= PERIOD - 0.3
        return is_due or run.periods < 2 or run.sampler.active >= PILE_UP
