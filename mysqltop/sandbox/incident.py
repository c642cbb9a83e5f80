"""How to declare a staged incident. Each is both a test and `mysqltop demo NAME`."""

import importlib
import pkgutil
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import cleandoc
from pathlib import Path
from typing import Any, Literal

from mysqltop.advice.finding import Severity
from mysqltop.sandbox.box import Sandbox
from mysqltop.sandbox.install import VERSIONS, find_program
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.shop import start_light_load
from mysqltop.sandbox.waiting import SandboxError

Needs = Literal["shared", "private", "replica", "nothing"]
PerVersion = Options | Callable[[str], Options]


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What mysqltop must say about a staged condition."""

    sessions: Collection[int] | Callable[[], Collection[int]] = ()
    """Exactly the culprits; empty when nobody may be named."""
    words: Sequence[str] = ()
    """Each must be in the finding's title, statement, evidence or fixes, in any case."""
    holds: float | Callable[[], object] = 0.0
    """When the condition counts as holding: so many seconds after staging, or once this returns true."""
    mend: Callable[[], object] | None = None
    """What ends it. By default, the first SQL among the finding's fixes is run."""
    clears_within: float = 30.0
    on: Server | None = None
    """Whose finding it is. By default the replica if the incident needs one, or else the server."""
    finding: str | None = None
    """Another id than the incident's own, when two are staged at once."""
    severity: Severity | None = None
    """Another least severity than the incident's own."""
    also: Collection[str] = ()
    """Ids of other incidents that are rightly raised. Any other above `info` fails the run."""


class Stage:
    """What staging code works with."""

    server: Server
    """The server, or the source. With needs="nothing", the first one started."""
    replica: Server

    def __init__(
        self,
        sandbox: Sandbox,
        program: str | Path,
        quick: bool = False,
        on_watch: Callable[[Sequence[Server]], object] = lambda _: None,
        progress: bool = False,
    ) -> None:
        self.sandbox = sandbox
        self.program = program
        self.version = find_program(program, progress).version
        self.quick = quick
        """Whether the incident's `quick` thresholds are in force."""
        self.servers: list[Server] = []
        self.watched: list[Server] = []
        self.staged_at: float | None = None
        self._on_watch = on_watch

    def add(self, server: Server) -> Server:
        self.servers.append(server)
        self.server = self.servers[0]
        return server

    def start(self, options: Options | None = None, slow_disk: bool = False, **how: Any) -> Server:
        """One more server of this version. The arguments are those of `Sandbox.start`."""
        return self.add(self.sandbox.start(self.program, options, slow_disk, **how))

    def watch(self, *servers: Server) -> None:
        """Have mysqltop connect to these servers, or to all, and see them twice while all is well.

        Without this call, it connects to all of them only after staging, as a DBA who is called in does.
        """
        fresh = [server for server in servers or self.servers if server not in self.watched]
        self.watched += fresh
        self._on_watch(fresh)


Staging = Callable[[Stage], Expected | Sequence[Expected] | None]


@dataclass(frozen=True)
class Incident:
    name: str
    staging: Staging
    finding: str | None
    """The id that must be raised. None declares a healthy server, where nothing may be."""
    severity: Severity = "warning"
    """The least that it must reach; "info" means that and no more."""
    cannot: Mapping[str, str] = field(default_factory=dict)
    """By version, why that one cannot show it."""
    prefer: str = "8.4"
    """The version for `make test` and the demo."""
    needs: Needs = "shared"
    """A server that others use before and after; one of its own; a source and a replica; or no server."""
    options: PerVersion = field(default_factory=dict)
    replica_options: PerVersion = field(default_factory=dict)
    slow_disk: bool = False
    quick: Mapping[str, float] = field(default_factory=dict)
    """Lower thresholds of the finding's advisor for `make test`, where the defaults need a minute."""
    heavy: bool = False
    """It keeps a core busy, so the gauntlet runs no other heavy one beside it."""
    observe: float = 10.0
    """Seconds for which a healthy server is watched."""

    @property
    def about(self) -> str:
        return " ".join(cleandoc(self.staging.__doc__ or "").split("\n\n")[0].split())

    @property
    def kind(self) -> Literal["row", "variant", "healthy"]:
        return "healthy" if self.finding is None else "row" if self.finding == self.name else "variant"

    @property
    def topic(self) -> str:
        return self.staging.__module__.partition(".incidents.")[2].partition(".")[0]

    @property
    def versions(self) -> list[str]:
        """Those that can show it, the preferred one first."""
        return sorted((v for v in VERSIONS if v not in self.cannot), key=lambda v: v != self.prefer)

    @property
    def shares_server(self) -> bool:
        return self.needs == "shared" and not self.options and not self.slow_disk

    def start_servers(self, stage: Stage, for_demo: bool = False) -> None:
        """The demo always has a replica, and light load."""
        if self.needs == "nothing":
            return
        options, replica_options = (
            given(stage.version) if callable(given) else given
            for given in (self.options, self.replica_options)
        )
        if self.needs == "replica" or for_demo:
            pair = stage.sandbox.start_pair(stage.program, options, replica_options, self.slow_disk)
            stage.server, stage.replica = map(stage.add, pair)
        else:
            stage.start(options, self.slow_disk)
        if for_demo:
            start_light_load(stage.server)

    def stage(self, stage: Stage) -> Sequence[Expected]:
        expected = self.staging(stage)
        stage.staged_at = time.monotonic()
        if not stage.watched:
            stage.watch()
        return [expected] if isinstance(expected, Expected) else expected or []


def incident(name: str, finding: str | None = None, **how: Any) -> Callable[[Staging], Incident]:
    """Declare a function that brings a condition about. Its docstring describes it to the user.

    A variant has a name of its own and gives the `finding`. `how` sets the other fields of Incident.
    """
    return lambda staging: Incident(name, staging, finding or name, **how)


def healthy(name: str, **how: Any) -> Callable[[Staging], Incident]:
    """Declare a function that stages something harmless, which must raise no incident above `info`."""
    return lambda staging: Incident(name, staging, None, **how)


def unstageable(name: str, why: str) -> Incident:
    """Declare a condition that no version can show here, so that the gauntlet's table says why."""

    def refuse(stage: Stage) -> None:
        raise SandboxError(why)

    return Incident(name, refuse, name, cannot=dict.fromkeys(VERSIONS, why))


def all_incidents() -> dict[str, Incident]:
    """Everything declared under sandbox/incidents/, by name."""
    package = importlib.import_module("mysqltop.sandbox.incidents")
    return {
        declared.name: declared
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + ".")
        for declared in vars(importlib.import_module(module.name)).values()
        if isinstance(declared, Incident)
    }
