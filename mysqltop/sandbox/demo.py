"""Staging an incident for someone to watch."""

import asyncio
import contextlib
import difflib
import shutil
import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mysqltop.connect.target import Target
from mysqltop.errors import MysqltopError, UsageError
from mysqltop.monitor import Monitor
from mysqltop.sandbox.box import Sandbox
from mysqltop.sandbox.incident import BASELINE_SECONDS, Incident, Stage, all_incidents
from mysqltop.sandbox.install import find_program
from mysqltop.sandbox.server import Server
from mysqltop.sandbox.waiting import SandboxError
from mysqltop.timeline import Moment

HEALTHY_SECONDS = 3.0
"""How long the user sees a healthy server first."""
REMINDER_SECONDS = 12.0
_HEADINGS = {"row": "Incidents", "variant": "Variants", "slowdown": "Slowdowns", "healthy": "Healthy servers"}


def catalogue() -> str:
    staged = [incident for incident in all_incidents().values() if incident.versions]
    width, indent = max(shutil.get_terminal_size().columns, 70), max(len(each.name) for each in staged) + 4
    lines = []
    for kind, heading in _HEADINGS.items():
        lines += ["", f"{heading}:"]
        for incident in sorted((each for each in staged if each.kind == kind), key=lambda each: each.name):
            only = f" ({', '.join(sorted(incident.versions))})" if incident.cannot else ""
            name = f"  {incident.name}".ljust(indent)
            lines += textwrap.wrap(
                incident.about + only, width, initial_indent=name, subsequent_indent=" " * indent
            )
    return "\n".join(lines[1:])


def choose(name: str, program: str | Path | None) -> tuple[Incident, str | Path]:
    """Find the incident and the server to stage it on, or raise one line on why it cannot be."""
    known = all_incidents()
    if name not in known:
        near = "".join(f"did you mean {other}? " for other in difflib.get_close_matches(name, known, 1))
        raise UsageError(f"no incident is named {name}: {near}`mysqltop demo --list` shows them")
    incident = known[name]
    program = program or next(iter(incident.versions), incident.prefer)
    version = find_program(program).version if isinstance(program, Path) else program.partition("-")[0]
    if why := incident.cannot.get(version):
        where = f" on {version}" if incident.versions else ""
        raise UsageError(f"{name} cannot be staged{where}: {why}")
    return incident, program


async def remind(
    monitor: Monitor, id: str, tell: Callable[[str, str], object], every: float = REMINDER_SECONDS
) -> None:
    """Tell the user to wait, until the finding is raised.

    Some findings take a minute, and a screen that says OK for so long looks like a failed demo.
    """

    def raised(moment: Moment) -> bool:
        return any(id in (found.id, *found.folded) for each in moment.values() for found in each.findings)

    while True:
        try:
            await monitor.until(raised, every)
        except TimeoutError:
            tell(f"Wait for it: {id} is raised once it has lasted a while.", "info")
        else:
            return


class Demo:
    """Stages in a thread, and hands each server to the monitor when it is to be watched."""

    def __init__(self, sandbox: Sandbox, incident: Incident, program: str | Path, monitor: Monitor) -> None:
        self.incident = incident
        self.stage = Stage(
            sandbox, program, on_watch=self._watch, progress=True, during_baseline=self._baseline
        )
        self.on_one_server = incident.needs in ("shared", "private") and not incident.baseline
        self.tell: Callable[[str, str], object] = lambda text, role: None
        """Gets a line for the user, and its severity."""
        self._monitor = monitor

    async def begin(self) -> None:
        """Start staging, and return once there is a server to show."""
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Future[None] = self._loop.create_future()
        threading.Thread(target=self._run, daemon=True).start()
        await self._ready

    def _run(self) -> None:
        stage, incident = self.stage, self.incident
        try:
            incident.start_servers(stage, for_demo=True)
            if self.on_one_server:
                stage.watch()
            incident.stage(stage)
            self._soon(self._announce)
        except MysqltopError as error:
            self._soon(self._fail, error)
        except Exception as error:
            self._soon(self._fail, SandboxError(f"staging {incident.name} failed: {error}"))

    @contextlib.contextmanager
    def _baseline(self) -> Iterator[None]:
        """Count down to the trouble, or so long a healthy screen would look like a failed demo."""

        def count_down(left: float) -> None:
            self.tell(f"mysqltop is learning what is usual. The change comes in {left:.0f} s.", "info")

        for passed in range(0, int(BASELINE_SECONDS), 5):
            self._soon(self._loop.call_later, HEALTHY_SECONDS + passed, count_down, BASELINE_SECONDS - passed)
        yield

    def _announce(self) -> None:
        self.tell(f"Staged: {self.incident.about}", "info")
        if self.incident.finding:
            self._reminding = asyncio.create_task(remind(self._monitor, self.incident.finding, self.tell))

    def _soon(self, call: Callable[..., object], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # The user has quit.
            self._loop.call_soon_threadsafe(call, *arguments)

    def _fail(self, error: MysqltopError) -> None:
        if self._ready.done():
            self.tell(str(error), "critical")
        else:
            self._ready.set_exception(error)

    def _watch(self, servers: Sequence[Server]) -> None:
        if servers:
            self._soon(self._add, servers)
            time.sleep(HEALTHY_SECONDS)

    def _add(self, servers: Sequence[Server]) -> None:
        for server in servers:
            position = self.stage.servers.index(server) if server in self.stage.servers else 0
            paired = self.incident.needs != "nothing" and not self.incident.baseline and position < 2
            name = ("source", "replica")[position] if paired else f"db{position + 1}"
            self._monitor.add(replace(Target.from_url(server.url), name=name))
        if not self._ready.done():
            self._ready.set_result(None)
