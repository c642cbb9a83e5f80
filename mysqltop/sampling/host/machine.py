"""What a way of reaching mysqld's machine must offer, and what is asked of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from mysqltop.parsing.procfs import Figures, Files
from mysqltop.readings import Row


class Processes(NamedTuple):
    hostname: str
    system: str
    cpus: int | None
    ages: Mapping[int, float]
    """Of each process that has a server's name, by pid."""


class Request(Struct, frozen=True):
    pid: int
    paths: tuple[str, ...]
    directories: tuple[str, ...]
    """Those whose free space is wanted."""


class Stamp(NamedTuple):
    wall: float
    clock: float


class MachineSample(NamedTuple):
    """What all servers on a machine share."""

    stamp: Stamp
    figures: Figures
    disks: Sequence[Row]


class Sample(NamedTuple):
    stamp: Stamp
    machine: MachineSample
    process: Figures
    files: Files
    room: Mapping[str, tuple[int, int]]
    """Used and free bytes, by directory."""


class Machine(Protocol):
    source: str

    async def processes(self, pid_file: str) -> Processes: ...

    async def files(self, paths: Sequence[str]) -> Files: ...

    async def libraries(self, pid: int) -> str:
        """The lines of /proc/PID/maps, or at least those that name an allocator."""

    async def resolve(self, paths: Sequence[str]) -> Mapping[str, str]:
        """Map each path that exists to its path without symbolic links."""

    async def sample(self, request: Request) -> Sample: ...

    async def scheduling(self, pid: int) -> tuple[str, str]:
        """Return every process's stat line, and "path:line" for the schedstat of this one's threads."""
