"""Trials whose samples are kept, to be saved as a recorded case."""

import asyncio
import contextlib

from mysqltop.sampling import clock
from tests.gauntlet import rules
from tests.gauntlet.trial import Trial

SPARE_SECONDS = 2.0
"""Recorded beyond what today's advisors need, so that a slightly slower one passes too."""


class RecordedTrial(Trial):
    """Judged as it runs, since most incidents are ended by the fix that their finding offers."""

    def __init__(self, *arguments, **how):
        super().__init__(*arguments, **how)
        self.ticks = []
        self.monitor.subscribe(lambda update: self.ticks.append(update.tick))

    async def _before_fix(self):
        await asyncio.sleep(SPARE_SECONDS)
        await super()._before_fix()

    async def _be_dropped(self, *arguments):
        await super()._be_dropped(*arguments)
        await asyncio.sleep(SPARE_SECONDS)


class UnjudgedTrial(RecordedTrial):
    """Runs for a fixed time whatever is raised, so it can be recorded before its advisor is written."""

    def __init__(self, *arguments, seconds=0, **how):
        super().__init__(*arguments, **how)
        self._seconds = seconds or rules.SLOWDOWN_WITHIN

    async def _stay_calm(self):
        await asyncio.sleep(self.incident.observe)

    async def _judge(self):
        await self._hold()
        if self.incident.late:
            await self._snapshot()
        await asyncio.sleep(self.case.held + self._seconds - clock.now())
        self.case.expectations = self._expectations()
        await self._before_fix()
        for position, expected in enumerate(self._expected):
            if expected.mend:
                await self._fix(position, None)
                await asyncio.sleep(expected.clears_within)


class BriefTrial(UnjudgedTrial):
    """Ends with the first finding that blames anything, which is all that a generated case is judged by."""

    async def _judge(self):
        await self._hold()
        with contextlib.suppress(TimeoutError):
            await self.monitor.until(rules.blaming, self.case.began + self._seconds - clock.now())
        self.case.expectations = self._expectations()
        self._measure_harm()
