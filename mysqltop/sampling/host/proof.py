"""Which process is the server that we talk to. An address proves nothing: 127.0.0.1 may be a tunnel."""

from collections.abc import Sequence
from typing import NamedTuple

PROGRAMS = ("mysqld", "mariadbd", "mysqld-debug")


class Candidate(NamedTuple):
    """A process with a server's name."""

    pid: int
    age: float
    hostnames: tuple[str, ...]
    """The machine's, and its container's."""
    owns_pid_file: bool | None
    """Whether the server's pid_file holds its number; None if that file cannot be read."""


def prove(candidates: Sequence[Candidate], hostname: str, uptime: float) -> int | None:
    """The one process that has the server's host name and age, and is not disowned by its pid file."""

    def fits(candidate: Candidate) -> bool:
        # A wrapper script may have run in the process before mysqld did, and clocks drift.
        slack = 120 + uptime / 100 if candidate.owns_pid_file else 5 + uptime / 1000
        return (
            candidate.owns_pid_file is not False
            and hostname[:60] in {name.strip()[:60] for name in candidate.hostnames if name.strip()}
            and abs(candidate.age - uptime) <= slack
        )

    fitting = [candidate for candidate in candidates if fits(candidate)]
    best = [candidate for candidate in fitting if candidate.owns_pid_file] or fitting
    return best[0].pid if len(best) == 1 else None
