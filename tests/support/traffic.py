"""Hours of made-up statement counters, for what would take too long on a real server."""

import random
from dataclasses import dataclass

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.model.statements import COUNTERS
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Reading, Tick

SLOWDOWNS = ("statement-slower", "load-spike", "statements-failing", "traffic-drop", "slowdown")
BEGAN = 1_800_000_000.0


@dataclass
class Call:
    """How a statement runs at present."""

    per_second: float
    seconds: float
    rows: int = 1
    failing: float = 0.0
    locked: float = 0.0
    """The share of its time."""
    indexed: bool = False
    """Whether it uses an index however many rows it examines."""


class Traffic:
    """A server that is sampled every five seconds. Change `calls` between two runs."""

    def __init__(self, calls, seed=0, known_for=0):
        self.calls, self.now, self._chance = calls, BEGAN, random.Random(seed)
        self.tables = {}
        """More readings for each tick, by source: columns and rows."""
        self._counters, self._first_seen = {}, {}
        built_in = load_advisors(user=False).by_id
        self.advisors = Advisors([built_in[id] for id in SLOWDOWNS])
        self.pipeline, self.updates = Pipeline(self.advisors), []
        self._began = self.now - known_for
        self._count(known_for, self._began)

    def _count(self, seconds, since):
        for text, call in self.calls.items():
            calls = round(call.per_second * seconds * self._chance.uniform(0.9, 1.1))
            time = calls * call.seconds * 1e6 * self._chance.uniform(0.8, 1.25)
            grown = {
                "calls": calls,
                "microseconds": time,
                "lock_microseconds": time * call.locked,
                "rows_examined": calls * call.rows,
                "rows_sent": calls,
                "no_index": calls * (call.rows > 10_000 and not call.indexed),
                "errors": sum(self._chance.random() < call.failing for _ in range(calls))
                if call.failing
                else 0,
            }
            counters = self._counters.setdefault(text, dict.fromkeys(COUNTERS, 0))
            self._first_seen.setdefault(text, since)
            for name, amount in grown.items():
                counters[name] += round(amount)
            counters["microseconds"] %= 2**64 // 10**6

    def run(self, seconds):
        """Return the findings at the end."""
        for _ in range(seconds // 5):
            self._count(5, self.now)
            self.now += 5
            rows = [
                ("shop", text, *counters.values(), self._first_seen[text], text)
                for text, counters in self._counters.items()
            ]
            tables = {
                "status": (("name", "value"), [("Uptime", self.now - self._began), ("Threads_running", 1)]),
                "variables": (("name", "value"), [("performance_schema", "ON")]),
                "digests": (("db", "digest", *COUNTERS, "first_seen", "text"), rows),
                **self.tables,
            }
            readings = tuple(Reading(name, self.now, self.now, *table) for name, table in tables.items())
            tick = Tick("db", self.now, self.now, readings, own_sessions=(1,), interval=5.0)
            self.updates.append(self.pipeline.add(tick))
        assert not self.advisors.problems
        return self.updates[-1].diagnosis.findings

    def alarms(self):
        """Every finding above a note so far."""
        return [f for update in self.updates for f in update.diagnosis.findings if f.severity != "info"]
