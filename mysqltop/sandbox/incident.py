"""How to declare a staged incident. Each is both a test and `mysqltop demo NAME`."""

import contextlib
import importlib
import pkgutil
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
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
Kind = Literal["row", "variant", "slowdown", "healthy"]

BASELINE_SECONDS = 33.0
"""How long a slowdown's server is watched while all is well. mysqltop needs 30 s to learn what is usual."""
# Their fsyncs would make a baseline depend on whatever else uses the disk.
RELAXED_COMMITS: Options = {"innodb_flush_log_at_trx_commit": 2, "sync_binlog": 0}


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What mysqltop must say about a staged condition."""

    sessions: Collection[int] | Callable[[], Collection[int]] = ()
    """Exactly the culprits; empty when nobody may be named."""
    sessions_optional: bool = False
    """The finding may leave out any of `sessions`."""
    statement: Sequence[str] = ()
    """One of these must be in the finding's statement, whatever its backticks, blanks and case."""
    client: Sequence[str] = ()
    """One of these accounts, programs or processes must be in the finding's title."""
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
    or_finding: Collection[str] = ()
    """Other ids that would be as right."""
    severity: Severity | None = None
    """Another least severity than the incident's own."""
    also: Collection[str] = ()
    """Ids of other incidents that are rightly raised. Any other above `info` fails the run."""


class Stage:
    """The servers of one staged incident, and the means to have mysqltop watch them."""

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
        during_baseline: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext,
    ) -> None:
        self.sandbox = sandbox
        self.program = program
        self.version = find_program(program, progress).version
        self.quick = quick
        """Whether the incident's `quick` thresholds are in force."""
        self.servers: list[Server] = []
        self.watched: list[Server] = []
        self.staged_at: float | None = None
        self._trouble_at: float | None = None
        self._on_watch, self._during_baseline = on_watch, during_baseline

    @property
    def began_at(self) -> float | None:
        """When the trouble began: at the end of the baseline, or else when it had been staged."""
        return self._trouble_at or self.staged_at

    def add(self, server: Server) -> Server:
        self.servers.append(server)
        self.server = self.servers[0]
        return server

    def start(self, options: Options | None = None, slow_disk: bool = False, **how: Any) -> Server:
        """Start one more server of this version. The arguments are those of `Sandbox.start`."""
        return self.add(self.sandbox.start(self.program, options, slow_disk, **how))

    def watch(self, *servers: Server) -> None:
        """Have mysqltop connect to these servers, or to all, and see them twice while all is well.

        Without this call, it connects to all of them only after staging, as a DBA who is called in does.
        """
        fresh = [server for server in servers or self.servers if server not in self.watched]
        self.watched += fresh
        self._on_watch(fresh)

    def watch_baseline(self, *servers: Server) -> None:
        """Have mysqltop watch until it knows what is usual. The trouble begins when this returns."""
        with self._during_baseline():
            self.watch(*servers)
            time.sleep(BASELINE_SECONDS)
        self._trouble_at = time.monotonic()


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
    also: Collection[str] = ()
    """Ids of incidents that are rightly raised on a healthy server."""
    baseline: bool = False
    """It shows only as a change from what is usual, and calls `stage.watch_baseline`."""
    late: bool = False
    """A first snapshot, taken in mid-incident, must find it too."""
    alone: bool = False
    """It loads the whole machine, so the gauntlet runs nothing beside it."""

    @property
    def about(self) -> str:
        return " ".join(cleandoc(self.staging.__doc__ or "").split("\n\n")[0].split())

    @property
    def kind(self) -> Kind:
        if self.finding is None:
            return "healthy"
        return "slowdown" if self.baseline else "row" if self.finding == self.name else "variant"

    @property
    def topic(self) -> str:
        return self.staging.__module__.partition(".incidents.")[2].partition(".")[0]

    @property
    def versions(self) -> list[str]:
        """The versions that can show it, the preferred one first."""
        return sorted((v for v in VERSIONS if v not in self.cannot), key=lambda v: v != self.prefer)

    @property
    def shares_server(self) -> bool:
        return self.needs == "shared" and not self.options and not self.slow_disk

    def start_servers(self, stage: Stage, for_demo: bool = False) -> None:
        """Start what the incident needs. The demo adds a replica and light load, but not to a slowdown."""
        if self.needs == "nothing":
            return
        for_demo &= not self.baseline
        options, replica_options = (
            given(stage.version) if callable(given) else given
            for given in (self.options, self.replica_options)
        )
        if self.baseline:
            # MariaDB has performance_schema off by default, and then counts neither statements nor errors.
            options = {**RELAXED_COMMITS, "performance_schema": "ON", **options}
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


def slowdown(name: str, finding: str | None, **how: Any) -> Callable[[Staging], Incident]:
    """Declare trouble that shows only against a baseline or, with no finding, a change that is harmless."""
    return lambda staging: Incident(name, staging, finding, needs="private", baseline=True, **how)


def healthy(name: str, **how: Any) -> Callable[[Staging], Incident]:
    """Declare a function that stages something harmless, which must raise no incident above `info`."""
    return lambda staging: Incident(name, staging, None, **how)


def unstageable(name: str, why: str) -> Incident:
    """Declare a condition that no version can show here, so that the gauntlet's table says why."""

    def refuse(stage: Stage) -> None:
        raise SandboxError(why)

    return Incident(name, refuse, name, cannot=dict.fromkeys(VERSIONS, why))


def all_incidents() -> dict[str, Incident]:
    """Find everything declared under sandbox/incidents/, by name."""
    package = importlib.import_module("mysqltop.sandbox.incidents")
    return by_name(
        declared
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + ".")
        for declared in vars(importlib.import_module(module.name)).values()
        if isinstance(declared, Incident)
    )


def by_name(incidents: Iterable[Incident]) -> dict[str, Incident]:
    """Index incidents by name. Two with one name are an error, since one would never be run."""
    known: dict[str, Incident] = {}
    for each in incidents:
        if (first := known.setdefault(each.name, each)) is not each:
            places = f"{first.staging.__module__} and {each.staging.__module__}"
            raise SandboxError(f"two incidents are named {each.name}, in {places}")
    return known
