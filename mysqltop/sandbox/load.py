"""Bounded background load."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence

import pymysql

from mysqltop.sandbox.session import Session

Work = str | Sequence[str] | Callable[[random.Random], str | Sequence[str]]
"""The statements of one round, or a function that makes them from a seeded generator."""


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
        self.rounds = 0
        self.errors: Counter[int] = Counter()
        """By error number. A round that fails is rolled back, and the next one begins."""
        self.sessions = [connect() for _ in range(sessions)]
        self._connect, self._work, self._pause, self._reconnect = connect, work, pause, reconnect
        self._deadline = time.monotonic() + seconds
        self._stopped = threading.Event()
        self._threads = [threading.Thread(target=self._loop, args=[n], daemon=True) for n in range(sessions)]
        for thread in self._threads:
            thread.start()

    @property
    def ids(self) -> list[int]:
        return [session.id for session in self.sessions]

    def _loop(self, index: int) -> None:
        chance = random.Random(index)
        while time.monotonic() < self._deadline and not self._stopped.is_set():
            try:
                self._round(self.sessions[index], chance)
                if self._reconnect:
                    self.sessions[index].close()
                    self.sessions[index] = self._connect()
            except (pymysql.Error, OSError):
                if not self._reconnect:
                    break
            self._stopped.wait(self._pause)
        self.sessions[index].close()

    def _round(self, session: Session, chance: random.Random) -> None:
        if not session.open and self._reconnect:
            return
        work = self._work(chance) if callable(self._work) else self._work
        try:
            for statement in [work] if isinstance(work, str) else work:
                session.run(statement)
            self.rounds += 1
        except pymysql.Error as error:
            if not self._stopped.is_set():
                self.errors[error.args[0]] += 1
            session.run("ROLLBACK")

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
