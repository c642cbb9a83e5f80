"""Compare a period with the baseline: who suffers, and what is responsible."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from mysqltop.model.database_time.baseline import NEW_FOR, Baseline
from mysqltop.model.database_time.excess import FEWEST_CALLS, SLOWER, Excess, excess_of
from mysqltop.model.database_time.period import LOCK_WAITS, Period, Sample
from mysqltop.model.database_time.scatter import may_be_scatter, without_scatter

FACTOR = 3.0
"""By default traffic suffers when it is this many times slower, with SESSIONS active sessions added."""
SESSIONS = 0.5
ERROR_SHARE = 0.05
"""Of all calls. More new failures than this are harm."""
PILE_UP = 8
"""Active sessions."""
SLOW_ROUND_TRIP = 0.1
"""Seconds added."""
CPUS_FULL = 0.9
"""The share of the CPUs' time from which threads queue for them."""
_NEGLIGIBLE = 0.01
"""Active sessions."""
_SENDS_MORE = 2.5
"""Times the usual calls."""
_FEWEST_ERRORS = 3
_LEAST_TRAFFIC = 1
"""Calls a second. With fewer there is nobody to harm."""
_CLEAR_RISE = 2
"""Times the level that a rise is set against, for it to stand out from that."""
_DISTURBED_FACTOR = 2
"""Half way from no slower to FACTOR."""
_FEWEST_WAIT_SECONDS = 1.5
"""A wait that was seen in a single sample may be chance."""
_INNER_SHARE = 1 / 3
"""Of a statement's time. One that was seen inside it for longer is named in its place."""
_SCAN_ROWS_PER_SECOND = 50_000
_SCAN_ROWS_PER_CALL = 200

# Added work that fills the CPUs.
_NOT_ON_CPU = LOCK_WAITS | {"commit", "network", "sleep"}
_STATEMENTS_SAMPLED = 10
"""The waits of so many added statements stand for those of all."""
_FEWEST_CPUS = 2
"""Assumed of a host that cannot be seen."""
_NOTICEABLE_SHARE = 0.25
"""Of the CPUs, or of the usual load where they are unknown: what the added work must take."""
_MOST_CPUS = 0.6
"""The share of a full host's CPUs from which one party is what fills it."""

# CPUs that others take.
_TAKEN_RISE = 0.3
"""The share of the CPUs that others must have added."""
_STEADY_CPU = 0.2
"""Cores. If mysqld's own use rose by less, its work has not changed."""
_LONG_TAKEN_SHARE = 0.8
"""With no rise to go by, others must have this share of the CPUs, and _LONG_TAKEN_RATIO times mysqld's."""
_LONG_TAKEN_RATIO = 5
_CPU_WAIT_SHARE = 1 / 3
"""Of the harm. Waiting for a CPU must explain this much."""

# A statement that piles up on itself.
_PILE_UP_SHARE = 0.3
"""Of the whole load."""
_PILE_UP_ROWS = 1000
"""Examined by a call."""
_ROWS_PER_RESULT = 50
"""Examining so many rows for each that is sent or changed is waste."""


@dataclass(frozen=True)
class Comparison:
    """A period against the baseline. Loads are in average active sessions."""

    period: Period
    """The work that is judged."""
    baseline: Baseline
    """What it is compared with."""
    before: Period | None = None
    """The work just before. On a busy server, a small excess counts only if it was there too."""

    @cached_property
    def statements(self) -> Sequence[Excess]:
        """Every statement that ran, those that add most time first."""
        found = self._excesses(self.period)
        if may_be_scatter(found, self.period, self.baseline):
            found = without_scatter(found, self._excesses(self.before) if self.before else None)
        return sorted(found, key=lambda each: (-each.slower - each.more_work, each.statement.key))

    def _excesses(self, period: Period) -> list[Excess]:
        return [excess_of(each, period, self.baseline) for each in period.statements.values()]

    def victims(self, factor: float = FACTOR) -> list[Excess]:
        """The statements that ran before and are now that many times slower, worst first."""
        return sorted(
            (each for each in self.statements if each.suffers(factor)), key=lambda each: -each.slower
        )

    def harm(self, factor: float = FACTOR) -> float:
        """The number of active sessions added because those are slower."""
        return sum(each.slower for each in self.victims(factor))

    def slowing(self, statements: Sequence[Excess] | None = None) -> float | None:
        """How many times longer these calls take than usual; by default, all that ran before."""
        known = [each for each in (self.statements if statements is None else statements) if each.usual]
        known = [each for each in known if each.reason != "more calls" and each.factor > 0]
        usual = sum(each.load / each.factor for each in known)
        return sum(each.load for each in known) / usual if usual else None

    @cached_property
    def scans(self) -> Sequence[Excess]:
        """The statements that are slower because each call examines more rows, worst first."""
        slower = [each for each in self.victims(SLOWER) if each.reason in ("more rows", "slower")]
        found = [each for each in slower if each.reason == "more rows"]
        if not found and slower and self._has_uncounted_rows(slower[0]):
            return slower[:1]
        return found

    @cached_property
    def added_work(self) -> Sequence[Excess]:
        """The statements that are new or are called more often, those that add most first."""
        added = [each for each in self.statements if each.more_work > _NEGLIGIBLE and each not in self.scans]
        return sorted(added, key=lambda each: -each.more_work)

    @cached_property
    def added_load(self) -> float:
        """The number of active sessions in `added_work`, less those of what it has replaced."""
        added = sum(each.more_work for each in self.added_work)
        if self.baseline.kind == "lifetime":
            return added
        slower = sum(each.slower for each in self.statements)
        held_back = sum(
            max(each.usual.load - each.load + each.slower, 0) for each in self.statements if each.usual
        )
        return max(min(added, self.period.load - slower - self.baseline.total.load + held_back), 0.0)

    @cached_property
    def has_earlier_traffic(self) -> bool:
        """Whether statements that ran before still run."""
        rates = (
            min(
                each.usual.calls_per_second,
                each.statement.work.calls / self.period.seconds + each.statement.running,
            )
            for each in self.statements
            if each.usual and each.usual.calls >= FEWEST_CALLS
        )
        return sum(rates) >= _LEAST_TRAFFIC

    @cached_property
    def fills_cpus(self) -> bool:
        """Whether the added work takes the CPUs that the earlier traffic needs."""
        if self.added_load < SESSIONS or not self.has_earlier_traffic or self.cpus_are_taken:
            return False
        levels = self.period.levels
        added = self.added_work[:_STATEMENTS_SAMPLED]
        waits = [self.period.sampled(attrgetter("wait"), each.statement.key) for each in added]
        sampled = sum(sum(each.values()) for each in waits)
        waiting = sum(seconds for each in waits for wait, seconds in each.items() if wait in _NOT_ON_CPU)
        running = self.added_load * (1 - waiting / sampled if sampled else 1)
        if "cpus" not in levels or "mysqld_cpu" not in levels:
            # A server that is well with many active sessions has many CPUs.
            usual = self.baseline.total.load
            is_slowing = (self.slowing() or 1) >= SLOWER
            enough = max(_FEWEST_CPUS, usual * _NOTICEABLE_SHARE) if is_slowing else max(PILE_UP, usual)
            return running >= enough
        cpus, rise = levels["cpus"], min(self.rise("mysqld_cpu", 0.0) or 0, running)
        share = _MOST_CPUS if levels.get("cpu_busy", 0) >= CPUS_FULL else CPUS_FULL
        return rise >= _NOTICEABLE_SHARE * cpus and running >= share * cpus

    @cached_property
    def cpus_are_taken(self) -> bool:
        """Whether other processes, or the hypervisor, have taken the CPUs from an unchanged workload."""
        levels, others = self.period.levels, self.rise("other_cpu")
        if others is None or levels.get("cpu_busy", 0) < CPUS_FULL or "cpus" not in levels:
            return False
        # Clients on the same host take more CPU when they send more.
        sends_more = (
            self.period.total.calls > _SENDS_MORE * self.baseline.total.calls_per_second * self.period.seconds
        )
        own, waiting = self.rise("mysqld_cpu") or 0, self.rise("cpu_wait", 0.0) or 0
        # On a host that was full already, others cannot take more, but they can make mysqld wait longer.
        is_crowded = (
            waiting >= max(SESSIONS, _CLEAR_RISE * self.added_load)
            and own < _STEADY_CPU
            and levels["other_cpu"] >= _MOST_CPUS * levels["cpus"]
        )
        take_more = others >= max(_TAKEN_RISE * levels["cpus"], _CLEAR_RISE * own)
        return (is_crowded or take_more) and not sends_more

    @cached_property
    def new_error_share(self) -> float:
        """The share of all calls that fail in a way that they did not."""
        total = self.period.total
        if total.errors < _FEWEST_ERRORS or self.baseline.total.calls_per_second < _LEAST_TRAFFIC:
            return 0.0
        return sum(each.errors for each in self.statements) * self.period.seconds / total.calls

    @cached_property
    def link_is_slow(self) -> bool:
        """Whether even our quickest statement's answer takes far longer than it did."""
        usual = self.baseline.level("round_trip")
        return usual is not None and (self.rise("round_trip") or 0) >= max(
            SLOW_ROUND_TRIP, _CLEAR_RISE * usual
        )

    @cached_property
    def slow_clients(self) -> Sequence[str]:
        """The accounts that take far longer between the statements of a transaction, and so send fewer."""
        period, found = self.period, []
        for account, seconds in period.in_transaction.items():
            usual, load = self.baseline.usual("account", account), seconds / period.seconds
            calls = period.accounts[account].calls if account in period.accounts else None
            if usual is None and self.baseline.kind == "watched" and not period.accounts:
                usual, calls = self.baseline.total, period.total.calls
            is_held_up = usual and calls and calls < usual.calls_per_second * period.seconds / 2
            if is_held_up and load >= max(SESSIONS, FACTOR * self.baseline.load("in_transaction", account)):
                found.append(account)
        return found

    def pile_up(self, sessions: float = PILE_UP, rows: float = _PILE_UP_ROWS) -> Excess | None:
        """The statement that reads at least `rows` rows a call for little, and has piled up on itself."""
        period = self.period
        top = max(self.statements, key=lambda each: each.load, default=None)
        if top is None or period.load < sessions / 2 or top.load < _PILE_UP_SHARE * period.load:
            return None
        work, usual = top.statement.work, top.usual
        is_young = self.baseline.kind == "lifetime" and (top.statement.known_for or 0) < NEW_FOR
        is_excess = usual is None or is_young or top.load >= FACTOR * usual.load
        results = max(work.per_call(work.rows_sent + work.rows_affected), 1)
        is_wasteful = work.per_call(work.rows_examined) >= max(rows, results * _ROWS_PER_RESULT)
        return top if is_excess and is_wasteful and top.reason != "lock" else None

    def rise(self, level: str, usual: float | None = None) -> float | None:
        """How far one of `Period.levels` is above the baseline's, or above `usual` if that has none."""
        now, learnt = self.period.levels.get(level), self.baseline.level(level)
        usual = usual if learnt is None else learnt
        return None if now is None or usual is None else now - usual

    def excess_by(self, kind: str, statement: str | None = None) -> list[tuple[str, float]]:
        """The sampled load beyond the usual, by "client", "wait" or "sampled" statement, most first."""
        sampled = self.period.sampled(attrgetter("key" if kind == "sampled" else kind), statement)
        excess = [
            (name, seconds / self.period.seconds - self.baseline.load(kind, name))
            for name, seconds in sampled.items()
        ]
        return sorted((pair for pair in excess if pair[1] > 0), key=lambda pair: -pair[1])

    def seen_within(self, excess: Excess) -> Sample | None:
        """The statement that was seen running for one that stands for several, such as a CALL."""
        statement, samples = excess.statement, [each for each in self.period.samples if each.text]
        if statement.kind == "rest":
            keys = [key for key, _ in self.excess_by("sampled", statement.key)]
        else:
            uncounted = self.period.sampled(lambda each: None if each.counted_in else each.key)
            own = sum(self.period.sampled(attrgetter("key"), statement.key).values())
            keys = [
                key
                for key, time in uncounted.items()
                if key and time > max(own, statement.work.seconds * _INNER_SHARE)
            ]
        return next((each for key in keys for each in samples if each.key == key), None)

    def is_starved(self, factor: float = FACTOR, sessions: float = SESSIONS) -> bool:
        """Whether others have the CPUs, and waiting for them is what the statements suffer from."""
        levels = self.period.levels
        waiting = levels.get("cpu_wait")
        if not self.cpus_are_taken:
            # It may have begun before we were watching, and then a watched baseline has it too.
            others, usual = levels.get("other_cpu", 0), self.baseline.level("cpu_wait")
            is_taken = others >= max(
                _LONG_TAKEN_SHARE * levels.get("cpus", 1), _LONG_TAKEN_RATIO * levels.get("mysqld_cpu", 0)
            )
            long_wait = _CLEAR_RISE * sessions
            is_old = (self.slowing() or 1) >= factor / SLOWER if usual is None else usual >= long_wait
            return is_taken and is_old and (waiting or 0) >= max(long_wait, self.period.load / 2)
        harm = self.harm(factor)
        if waiting is None:
            return harm >= sessions and self.main_wait is None
        # A statement's time does not include its thread's wait to begin.
        return waiting >= harm * _CPU_WAIT_SHARE and max(harm, waiting) >= sessions

    @cached_property
    def main_wait(self) -> str | None:
        """What most of the added time is spent waiting for, such as "row lock" or "commit", if anything."""
        victims, waits = self.victims(SLOWER), self.excess_by("wait")
        if (
            sum(each.slower for each in victims if each.reason == "lock")
            > sum(each.slower for each in victims) / 2
        ):
            return next((wait for wait, _ in waits if wait in LOCK_WAITS), "row lock")
        least = max(sum(load for _, load in waits) / 2, _FEWEST_WAIT_SECONDS / self.period.seconds)
        is_clear = waits and waits[0][1] >= least
        return waits[0][0] if is_clear and waits[0][0] not in ("running", "sleep") else None

    def is_harmful(self, factor: float = FACTOR, sessions: float = SESSIONS) -> bool:
        """Whether earlier traffic suffers, in any way that is known here."""
        if self.baseline.kind == "lifetime":
            slower = sum(each.slower for each in self.scans if each.suffers(factor))
        else:
            slower = self.harm(factor)
        failing = self.new_error_share > ERROR_SHARE * sessions / SESSIONS
        return bool(
            slower >= sessions
            or failing
            or (self.cpus_are_taken and self.is_starved(factor, sessions))
            or self._waits_long_for_locks
            or self.fills_cpus
            or self.link_is_slow
            or self.slow_clients
            or self.pile_up()
        )

    @cached_property
    def is_disturbed(self) -> bool:
        """Whether it is half way to harmful, which is enough for trouble to count as going on."""
        return self.is_harmful(_DISTURBED_FACTOR, SESSIONS / 2)

    @cached_property
    def _waits_long_for_locks(self) -> bool:
        """Whether an unfinished statement was seen waiting for a lock.

        A blocked statement may be one that never ran before, and so has no baseline to be slower than.
        """
        unfinished = {key for key, each in self.period.statements.items() if each.running}
        # A standby worker waits in GET_LOCK() for days, by design.
        return any(
            each.wait in LOCK_WAITS and each.counted_in in unfinished and "GET_LOCK" not in each.text.upper()
            for each in self.period.samples
        )

    def _has_uncounted_rows(self, excess: Excess) -> bool:
        """Whether the statement may examine rows that its own counters leave out.

        Rows examined in a stored routine, or by MariaDB's prepared statements, are only in the total.
        """
        period, read = self.period, self.rise("rows_read")
        if read is None or sum(each.more_work for each in self.statements) > excess.slower / 2:
            return False
        usual = self.baseline.total
        counted = period.total.rows_examined / period.seconds - usual.rows_examined * usual.calls_per_second
        is_unfinished = excess.statement.running > 0
        calls = 0 if is_unfinished else excess.statement.work.calls / period.seconds
        return read - max(counted, 0) >= max(
            _SCAN_ROWS_PER_SECOND, _SCAN_ROWS_PER_CALL * calls, (self.baseline.level("rows_read") or 0) / 2
        )
