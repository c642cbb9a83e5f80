"""One incident on one version: stage it, and hold mysqltop to the three rules.

1. It raises the finding, and names the culprit and nobody else.
2. The first screen at 80x24 shows it with its fix, within 3 s of the condition holding.
3. It drops the finding once the fix is applied.
"""

import asyncio
import contextlib
import time
from dataclasses import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.monitor import Monitor
from mysqltop.sandbox import Sandbox, Stage, wait_for
from tests.gauntlet import rules
from tests.gauntlet.screen import open_screen
from tests.support.watching import Watch, target_of

PATIENCE = 30
# These describe the machine, which `make test` shares with whatever else runs there.
_OF_THE_MACHINE = frozenset({"swapping", "disk-saturated", "disk-full", "memory-limit"})


class Failed(AssertionError):
    pass


class Trial:
    """With `quick`, the incident's lower thresholds apply. `screen` adds rule 2."""

    def __init__(self, incident, version, quick=False, screen=True, shared=None, as_demo=False):
        self.incident, self.version, self.quick = incident, version, quick
        self.shared, self.as_demo = shared, as_demo
        self.wants_screen = screen and incident.finding is not None
        self.screen = None
        self.seen = ""
        """What was diagnosed, and shown, when rules 1 and 2 were met."""
        settings = AdviceSettings()
        if quick:
            thresholds = {incident.finding: incident.quick} if incident.quick else {}
            settings = AdviceSettings(thresholds, _OF_THE_MACHINE - {incident.finding})
        self.monitor = Monitor([], load_advisors(settings=settings, user=False))

    async def run(self):
        """The seconds from the condition holding until it was shown. Raises Failed."""
        self._loop = asyncio.get_running_loop()
        self._watching = asyncio.Event()
        at_loading = len(self.monitor.advisors.problems)
        with Sandbox() as sandbox:
            stage = self.stage = Stage(sandbox, self.version, self.quick, self._watch_from_thread)
            async with contextlib.AsyncExitStack() as stack:
                staging = asyncio.create_task(asyncio.to_thread(self._stage, stage))
                staging.add_done_callback(lambda _: self._watching.set())
                await self._watching.wait()
                if self.wants_screen and self.monitor.targets:
                    self.screen = await stack.enter_async_context(open_screen(self.monitor))
                else:
                    await stack.enter_async_context(self.monitor)
                expectations = await staging
                seconds = await self._judge(stage, expectations)
        if problems := [str(problem) for problem in self.monitor.advisors.problems[at_loading:]]:
            raise Failed("an advisor is broken: " + "; ".join(problems))
        return seconds

    def _stage(self, stage):
        if self.shared:
            stage.add(self.shared)
        else:
            self.incident.start_servers(stage, self.as_demo)
        return self.incident.stage(stage)

    def _watch_from_thread(self, servers):
        asyncio.run_coroutine_threadsafe(self._watch(servers), self._loop).result(120)

    async def _watch(self, servers):
        for server in servers:
            self.monitor.add(target_of(server))
        self._watching.set()
        # When it connects to trouble that is already there, its time runs from its first sample.
        late = self.stage.staged_at is not None
        for server in servers:
            await Watch(self.monitor, server.name).snapshot(
                lambda s: late or s.frame.previous or s.state != "up"
            )

    async def _judge(self, stage, expectations):
        if self.incident.finding is None:
            return await self._stay_calm()
        if not expectations:
            raise Failed("the staging code returned no Expected")
        defaults = {
            "on": stage.replica if self.incident.needs == "replica" else stage.server,
            "finding": self.incident.finding,
            "severity": self.incident.severity,
        }
        expectations = [
            replace(expected, **{name: getattr(expected, name) or given for name, given in defaults.items()})
            for expected in expectations
        ]
        for expected in expectations:
            if callable(expected.holds):
                await asyncio.to_thread(wait_for, expected.holds, 240, "the condition to hold", 0.2)
            else:
                await asyncio.sleep(stage.staged_at + expected.holds - time.monotonic())
        held_at = time.monotonic()
        findings = await self._be_diagnosed(expectations)
        seconds = time.monotonic() - held_at
        for expected in expectations:
            await self._mend(stage, expected, findings.pop(0), findings)
        return seconds

    async def _stay_calm(self):
        with contextlib.suppress(TimeoutError):
            raised = await self.monitor.until(rules.alarms, self.incident.observe)
            self._fail(f"false alarm: {raised[0][1].id}")
        self.seen = rules.describe(self.monitor.moment)
        if any(diagnosis.now.state != "up" for diagnosis in self.monitor.moment.values()):
            self._fail("a server was not seen")

    async def _be_diagnosed(self, expectations):
        deadline = time.monotonic() + PATIENCE
        while True:
            moment = self.monitor.moment
            if blame := rules.wrong_blame(moment, expectations):
                self._fail("rule 1: " + blame)
            fault = rules.fault(moment, expectations)
            findings = [rules.match(moment, expected) for expected in expectations]
            hidden = not fault and self.screen and self.screen.fault(findings)
            if not fault and not hidden:
                self.seen = rules.describe(moment) + (f"\n{self.screen.text}" if self.screen else "")
                return findings
            if time.monotonic() > deadline:
                self._fail(f"rule 1: {fault}" if fault else f"rule 2: {hidden}")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.monitor.wait(), 0.1)

    async def _mend(self, stage, expected, finding, unmended):
        if expected.mend:
            await asyncio.to_thread(expected.mend)
        else:
            fix = next((fix for fix in finding.fix if fix.sql), None)
            if fix is None:
                self._fail(
                    f"rule 3: {finding.id} offers no SQL, and the incident gives no other way to mend it"
                )
            server = next(
                server for server in (expected.on, *stage.servers) if fix.server in (server.name, None)
            )
            await asyncio.to_thread(server.sql, fix.sql)
        try:
            await self.monitor.until(
                lambda now: rules.dropped(now, expected, finding, unmended), expected.clears_within
            )
        except TimeoutError:
            self._fail(f"rule 3: {finding.id} is still raised {expected.clears_within:g} s after the fix")

    def _fail(self, why):
        screen = f"\n{self.screen.text}" if self.screen else ""
        broken = "".join(f"\n{problem}" for problem in self.monitor.advisors.problems)
        raise Failed(f"{why}\n{rules.describe(self.monitor.moment)}{broken}{screen}") from None
