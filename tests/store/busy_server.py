"""A made-up busy server whose every call is known, for what would take hours on a real one."""

import random
from collections import Counter

from mysqltop.advice.engine import Advisors
from mysqltop.model.statements import COUNTERS
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Reading, ServerIdentity, Tick
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.writer import write_recording

START = 1_772_373_600.0
"""A whole hour."""
IDENTITY = ServerIdentity("db1", "3306", "/srv/mysql/", "uuid-1")
USERS = ("app", "report", "batch")


def text_of(number):
    tables = f"`t{number % 40}`" + (" JOIN `customers` USING ( `id` )" if number % 4 == 1 else "")
    columns = " , ".join(f"`column_{number * each % 97}`" for each in range(1, 9))
    return f"SELECT `c{number}` , {columns} FROM {tables} WHERE `id` = ?"


class BusyServer:
    """Statement N is sent by USERS[N % 3]. `calls` has, for each period's end, each statement's calls."""

    def __init__(self, statements=6, name="db1:3306", identity=IDENTITY, hosts=2, active=3):
        self.name, self.identity, self.calls, self.now = name, identity, {}, START + 0.4
        self.rates = {number: 200 / (number + 1) + 1 for number in range(statements)}
        self.latencies = {number: 0.002 * (1 + number % 5) for number in range(statements)}
        self._hosts, self._active, self._chance = hosts, active, random.Random(0)
        self._counters = {}

    def ticks(self, seconds, interval=5):
        for _ in range(seconds // interval):
            self.now = round(self.now + interval, 3)
            tables = {
                "status": (("name", "value"), [("Uptime", int(self.now - START) + 9000)]),
                "variables": (("name", "value"), [("performance_schema", "ON")]),
                "sessions": (
                    ("id", "user", "host", "db", "command", "state", "time", "info"),
                    self._sessions(),
                ),
            }
            if int(self.now) % 5 == 0:
                columns = ("db", "digest", *COUNTERS, "first_seen", "text", "sample")
                tables["digests"] = (columns, self._digests())
            readings = tuple(Reading(name, self.now, self.now, *table) for name, table in tables.items())
            how = {"own_sessions": (1,), "interval": interval, "identity": self.identity}
            yield Tick(self.name, self.now, self.now, readings, started=START - 9000, **how)

    def calls_between(self, start, end):
        return sum(
            (calls for clock, calls in list(self.calls.items())[1:] if start < clock <= end), Counter()
        )

    def _sessions(self):
        weights = [rate * self.latencies[number] for number, rate in self.rates.items()]
        rows = []
        for id, number in enumerate(self._chance.choices(list(self.rates), weights, k=self._active), 10):
            host = f"10.0.0.{self._chance.randrange(self._hosts)}:4000"
            text = text_of(number).replace("?", "7") + f" /*action='a{number % 7}'*/"
            rows.append((id, USERS[number % 3], host, "shop", "Query", "executing", 0, text))
        return rows

    def _digests(self):
        ran = self.calls[self.now] = Counter()
        for number, rate in self.rates.items():
            calls = ran[number] = round(rate * 5 * self._chance.uniform(0.8, 1.2))
            time = round(calls * self.latencies[number] * 1e6 * self._chance.uniform(0.95, 1.05))
            counters = self._counters.setdefault(number, Counter(first_seen=self.now - 2))
            counters.update(calls=calls, microseconds=time, lock_microseconds=time // 50)
            counters.update(rows_examined=calls * (number + 2), rows_sent=calls)
        return [
            (
                *("shop", f"{number:064x}", *(counters[name] for name in (*COUNTERS, "first_seen"))),
                *(text_of(number), text_of(number).replace("?", "'Zq9hush'")),
            )
            for number, counters in self._counters.items()
        ]


def updates_of(ticks):
    return list(map(Pipeline(Advisors([])).add, ticks))


def record(path, updates):
    packer = Packer()
    write_recording(path, ((packer.pack(each.diagnosis.now.frame, {}), each.marks) for each in updates))
    return path
