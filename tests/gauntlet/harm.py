"""Whether a staged slowdown really hurts, by the clients' own clocks."""

import os
import time
from typing import NamedTuple

import psutil
from msgspec import Struct

from mysqltop.sandbox.load import Totals

SLOWER, ADDED_SESSIONS, FAILING = 3, 0.5, 0.05
# The clients and mysqltop need some of the same CPUs.
FULL_CPUS = 0.5


class Service(Struct):
    """What some clients got over a period."""

    milliseconds: float
    """A statement's mean latency."""
    sessions: float
    """How many were waiting for the server, on average."""
    failing: float


class Harm(Struct):
    before: Service
    during: Service
    """Of the clients that were there before: all of them or, if those suffer too little, the worst hit."""
    failing: float
    """The share of all their statements that fail, and did not."""
    cpus: float
    """The share of the machine's CPUs that the server took during the trouble."""

    @property
    def is_slower(self):
        added = self.during.sessions - self.before.sessions
        return self.during.milliseconds >= SLOWER * self.before.milliseconds and added >= ADDED_SESSIONS

    @property
    def deserves_warning(self):
        return self.is_slower or self.failing > FAILING or self.cpus >= FULL_CPUS

    def __str__(self):
        return (
            f"clients: {self.before.milliseconds:.1f} to {self.during.milliseconds:.1f} ms, "
            f"{self.before.sessions:.2f} to {self.during.sessions:.2f} sessions, {self.failing:.0%} failing; "
            f"the server takes {self.cpus:.0%} of the CPUs"
        )


class Meter(NamedTuple):
    """The clients' and the server's counters at one time."""

    at: float
    loads: dict
    cpu: float

    @classmethod
    def read(cls, server):
        cpu = sum(psutil.Process(server.pid).cpu_times()[:2])
        return cls(time.monotonic(), {load: load.totals for load in server.loads}, cpu)


def _service(first, last, loads):
    def growth(field):
        return sum(getattr(last.loads[load], field) - getattr(first.loads[load], field) for load in loads)

    statements, errors, seconds = map(growth, Totals._fields)
    statements = max(statements, 1)
    figures = 1000 * seconds / statements, seconds / (last.at - first.at), errors / statements
    return Service(*(round(figure, 3) for figure in figures))


def measure(start, began, end):
    """Compare the baseline, from `start` to `began`, with the trouble, from there to `end`."""
    everyone = list(start.loads)
    cpus = round((end.cpu - began.cpu) / (end.at - began.at) / os.cpu_count(), 2)
    failing = max(_service(began, end, everyone).failing - _service(start, began, everyone).failing, 0)
    harms = [
        Harm(_service(start, began, loads), _service(began, end, loads), failing, cpus)
        for loads in (everyone, *([load] for load in everyone))
    ]
    return next((harm for harm in harms if harm.is_slower), harms[0])
