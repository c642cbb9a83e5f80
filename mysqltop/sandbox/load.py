"""Bounded background load."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pymysql

from mysqltop.sandbox.prepared import Prepared
from mysqltop.sandbox.session import Session

Statements = str | Prepared | Sequence[str | Prepared]
Work = Statements | Callable[[random.Random], Statements]
"""The statements of one round, or a function that makes them from a seeded generator."""


class Totals(NamedTuple):
    """What clients have seen so far."""

    statements: int
    """Sent, whether or not they have ended."""
    errors: int
    seconds: float
    """Spent waiting for the server."""


class Load:
    """Sessions that repeat some statements until stopped, killed, or `seconds` have passed."""

    def __init__(
        self,
        connect: Callable[[], Session],
        work: Work,
        sessions: int,
        pause: float,
        seconds: float,
        reconnect: bool,
    ) -> None:
        self.work, self.pause = work, pause
        """Both may be changed while it runs."""
        self.rounds = 0
        self.errors: Counter[int] = Counter()
        """By error number. A round that fails is rolled back, and the next one begins."""
        self.sessions = [connect() for _ in range(sessions)]
        self._connect, self._reconnect = connect, reconnect
        self._sent, self._waited = [0] * sessions, [0.0] * sessions
        self._waiting_since: dict[int, float] = {}
        self._deadline = time.monotonic() + seconds
        self._stopped = threading.Event()
        self._threads = [threading.Thread(target=self._loop, args=[n], daemon=True) for n in range(sessions)]
        for thread in self._threads:
            thread.start()

    @property
    def ids(self) -> list[int]:
        return [session.id for session in self.sessions]

    @property
    def totals(self) -> Totals:
        unfinished = sum(time.monotonic() - since for since in list(self._waiting_since.values()))
        return Totals(sum(self._sent), self.errors.total(), sum(self._waited) + unfinished)

    def _loop(self, index: int) -> None:
        chance = random.Random(index)
        while time.monotonic() < self._deadline and not self._stopped.is_set():
            try:
                self._round(index, chance)
                if self._reconnect:
                    self.sessions[index].close()
                    self.sessions[index] = self._connect()
            except (pymysql.Error, OSError):
                if not self._reconnect:
                    break
            # Unevenly, or the sessions would keep in step with one another and with the sampling.
            self._stopped.wait(self.pause * random.uniform(0.8, 1.2))
        self.sessions[index].close()

    def _round(self, index: int, chance: random.Random) -> None:
        session = self.sessions[index]
        if not session.open and self._reconnect:
            return
        work = self.work(chance) if callable(self.work) else self.work
        try:
            for statement in [work] if isinstance(work, str | Prepared) else work:
                self._send(index, statement)
            self.rounds += 1
        except pymysql.Error as error:
            if not self._stopped.is_set():
                self.errors[error.args[0]] += 1
            session.run("ROLLBACK")

    def _send(self, index: int, statement: str | Prepared) -> None:
        self._sent[index] += 1
        self._waiting_since[index] = time.monotonic()
        try:
            if isinstance(statement, Prepared):
                self.sessions[index].execute(statement)
            else:
                self.sessions[index].run(statement)
        finally:
            self._waited[index] += time.monotonic() - self._waiting_since.pop(index)

    def stop(self) -> None:
        self._stopped.set()
        grace = time.monotonic() + 0.3
        for thread in self._threads:
            thread.join(max(grace - time.monotonic(), 0))
        for session in self.sessions:
            session.close()

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
