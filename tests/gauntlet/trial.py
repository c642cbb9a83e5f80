"""One incident on one version: stage it, and hold mysqltop to the three rules.

1. It raises the finding, and names the culprit and nobody else.
2. The first screen at 80x24 shows it with its fix, within 3 s of the condition holding, or within 15 s of a
   slowdown beginning.
3. It drops the finding once the fix is applied.
"""

import asyncio
import contextlib
import time

from mysqltop.monitor import Monitor
from mysqltop.sampling import clock
from mysqltop.sandbox import Sandbox, Stage, wait_for
from tests.gauntlet import harm, rules
from tests.gauntlet.case import OF_THE_MACHINE, Case, Expectation
from tests.gauntlet.screen import open_screen
from tests.support.watching import Watch, target_of

PATIENCE = 30
LATE_AFTER = 10
"""Seconds into a slowdown at which somebody who has not been watching takes a snapshot."""


class Failed(AssertionError):
    pass


class Trial:
    """With `quick`, the incident's lower thresholds apply. `screen` adds rule 2."""

    def __init__(self, incident, version, quick=False, screen=True, shared=None, as_demo=False, turn=None):
        self.incident, self.version, self.quick = incident, version, quick
        self.shared, self.as_demo = shared, as_demo
        self.wants_screen = screen and incident.finding is not None
        self.screen = None
        self.seen = ""
        """What was diagnosed, and shown, when rules 1 and 2 were met."""
        self.delay = 0.0
        """Seconds from the condition holding until it was shown."""
        self.case = Case(
            name=incident.name,
            version=version,
            topic=incident.topic or incident.staging.__name__.replace("_", "-"),
            about=incident.about,
            baseline=incident.baseline,
            thresholds={incident.finding: dict(incident.quick)} if quick and incident.quick else {},
            mute=OF_THE_MACHINE - {incident.finding} if quick else frozenset(),
            also=tuple(incident.also),
        )
        self.monitor = Monitor([], self.case.advisors())
        self.late_ticks = []
        self._turn = turn if incident.baseline else None
        self._meters = []
        self._first_alarm = None
        self.monitor.subscribe(self._note_alarm)

    async def run(self):
        """Return the seconds from the trouble beginning until it was shown, or raise Failed."""
        self._loop = asyncio.get_running_loop()
        self._watching = asyncio.Event()
        at_loading = len(self.monitor.advisors.problems)
        with Sandbox() as sandbox:
            stage = self.stage = Stage(
                sandbox, self.version, self.quick, self._watch_from_thread, during_baseline=self._baseline
            )
            async with contextlib.AsyncExitStack() as stack:
                staging = asyncio.create_task(asyncio.to_thread(self._stage, stage))
                staging.add_done_callback(lambda _: self._watching.set())
                await self._watching.wait()
                if self.wants_screen and self.monitor.targets:
                    self.screen = await stack.enter_async_context(open_screen(self.monitor))
                else:
                    await stack.enter_async_context(self.monitor)
                self._expected = await staging
                self.case.began = round(clock.now() - (time.monotonic() - stage.began_at), 3)
                if self.incident.finding and not self._expected:
                    raise Failed("the staging code returned no Expected")
                seconds = await (self._judge() if self.incident.finding else self._stay_calm())
        if problems := [str(problem) for problem in self.monitor.advisors.problems[at_loading:]]:
            raise Failed("an advisor is broken: " + "; ".join(problems))
        return seconds

    # Staging, in a thread

    def _stage(self, stage):
        if self._turn:
            self._turn.take()
        if self.shared:
            stage.add(self.shared)
        else:
            self.incident.start_servers(stage, self.as_demo)
        return self.incident.stage(stage)

    @contextlib.contextmanager
    def _baseline(self):
        if self._turn:
            self._turn.give_back()
        self._meters.append(harm.Meter.read(self.stage.server))
        yield
        if self._turn and self.incident.heavy:
            self._turn.take()
        self._meters.append(harm.Meter.read(self.stage.server))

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

    # Judging

    def _expectations(self):
        """What is expected now: some incidents' culprits change as they go on."""
        stage, incident = self.stage, self.incident
        usual_server = stage.replica if incident.needs == "replica" else stage.server
        return [
            Expectation(
                server=(each.on or usual_server).name,
                finding=each.finding or incident.finding,
                severity=each.severity or incident.severity,
                sessions=tuple(each.sessions() if callable(each.sessions) else each.sessions),
                sessions_optional=each.sessions_optional,
                clears_within=each.clears_within,
                **{
                    name: tuple(map(str, getattr(each, name)))
                    for name in ("or_finding", "statement", "client", "words", "also")
                },
            )
            for each in self._expected
        ]

    def _note_alarm(self, update):
        if not self._first_alarm and (alarm := rules.false_alarm(self.monitor.moment, self.incident.also)):
            self._first_alarm = update.tick.clock, f"{alarm}\n{rules.describe(self.monitor.moment)}"

    async def _stay_calm(self):
        with contextlib.suppress(TimeoutError):
            await self.monitor.until(lambda _: self._first_alarm, self.incident.observe)
            raise Failed(self._first_alarm[1])
        self.seen = rules.describe(self.monitor.moment)
        if unseen := rules.unseen(self.monitor.moment):
            self._fail(unseen)

    async def _judge(self):
        if self.incident.baseline and self._first_alarm and self._first_alarm[0] < self.case.began:
            raise Failed(f"before the trouble, {self._first_alarm[1]}")
        findings, shown_at = await self._be_diagnosed()
        self.delay = max(shown_at - self.case.held, 0)
        if self.incident.late and (
            missed := rules.late_fault(await self._snapshot(), self.case.expectations)
        ):
            self._fail(missed)
        await self._before_fix()
        for position in range(len(findings)):
            await self._fix(position, findings[position])
            await self._be_dropped(position, findings[position], findings[position + 1 :])
        return shown_at - self.case.began

    async def _hold(self):
        """Wait until the condition counts as holding."""
        for expected in self._expected:
            if callable(expected.holds):
                await asyncio.to_thread(wait_for, expected.holds, 240, "the condition to hold", 0.2)
            else:
                await asyncio.sleep(self.stage.staged_at + expected.holds - time.monotonic())
        self.case.held = self.case.began if self.incident.baseline else clock.now()

    async def _be_diagnosed(self):
        """Return the findings once the condition holds, and the clock since which they have been shown."""
        holding, shown_at = asyncio.create_task(self._hold()), None
        try:
            while True:
                moment, expectations = self.monitor.moment, self._expectations()
                held = holding.done() and holding.result() is None
                if held and (blame := rules.wrong_blame(moment, expectations)):
                    self._fail("rule 1: " + blame)
                fault = rules.fault(moment, expectations)
                findings = [rules.match(moment, expected) for expected in expectations]
                hidden = not fault and self.screen and (held or not shown_at) and self.screen.fault(findings)
                shown_at = None if fault or hidden else shown_at or clock.now()
                if held and shown_at:
                    self.seen = rules.describe(moment) + (f"\n{self.screen.text}" if self.screen else "")
                    self.case.expectations = expectations
                    return findings, shown_at
                if held and clock.now() > self.case.held + PATIENCE:
                    self._fail(f"rule 1: {fault}" if fault else f"rule 2: {hidden}")
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.monitor.wait(), 0.1)
        finally:
            holding.cancel()

    async def _snapshot(self):
        """Take the samples that `mysqltop snapshot` takes, with a monitor that has seen nothing before."""
        await asyncio.sleep(self.case.began + LATE_AFTER - clock.now())
        newcomer = Monitor(list(self.monitor.targets.values()), self.case.advisors())
        newcomer.subscribe(lambda update: self.late_ticks.append(update.tick))
        try:
            await newcomer.sample()
            await asyncio.sleep(newcomer.interval)
            return await newcomer.sample()
        finally:
            await newcomer.close()

    async def _before_fix(self):
        self._measure_harm()

    def _measure_harm(self):
        if self._meters:
            self.case.harm = harm.measure(*self._meters, harm.Meter.read(self.stage.server))
            self.seen += f"\n{self.case.harm}"

    async def _fix(self, position, finding):
        expected = self._expected[position]
        self.case.expectations[position].mended = clock.now()
        if expected.mend:
            await asyncio.to_thread(expected.mend)
        else:
            fix = next((fix for fix in finding.fix if fix.sql), None)
            if fix is None:
                self._fail(f"rule 3: {finding.id} offers no SQL, and the incident gives no other fix")
            name = fix.server or self.case.expectations[position].server
            server = next(s for s in (expected.on, *self.stage.servers) if s and s.name == name)
            await asyncio.to_thread(server.sql, fix.sql)
        # The time allowed runs from the end of the fix.
        self.case.expectations[position].fix_took = round(
            clock.now() - self.case.expectations[position].mended, 3
        )
        if self._turn:
            self._turn.give_back()

    async def _be_dropped(self, position, finding, unfixed):
        expected = self.case.expectations[position]
        try:
            await self.monitor.until(
                lambda now: rules.dropped(now, expected, finding, unfixed), expected.clears_within
            )
        except TimeoutError:
            self._fail(f"rule 3: {finding.id} is still raised {expected.clears_within:g} s after the fix")

    def _fail(self, why):
        screen = f"\n{self.screen.text}" if self.screen else ""
        broken = "".join(f"\n{problem}" for problem in self.monitor.advisors.problems)
        raise Failed(f"{why}\n{rules.describe(self.monitor.moment)}{broken}{screen}") from None
