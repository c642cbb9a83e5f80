"""The console and `mysqltop record`, watching the same server through the same fault."""

import asyncio
import contextlib
import subprocess
import sys

from mysqltop.connect.target import Target
from mysqltop.errors import UnreadableError
from mysqltop.monitor import Monitor
from mysqltop.store.open import open_past
from mysqltop.tui.launch import live_console

ACCOUNTS = ("console", "recorder")
INTERVAL = 0.5


def create_accounts(server):
    for account in ACCOUNTS:
        server.create_user(
            account, "PROCESS ON *.*", "SELECT ON performance_schema.*", "REPLICATION CLIENT ON *.*"
        )


def connections(server):
    users = [row["user"] for row in server.records("SHOW PROCESSLIST")]
    return [users.count(account) for account in ACCOUNTS]


async def eventually(condition, timeout=90):
    async with asyncio.timeout(timeout):
        while not (found := condition()):
            await asyncio.sleep(0.1)
    return found


class Observers:
    def __init__(self, monitor, console, pilot, recorder, recording):
        self.monitor, self.console, self.pilot = monitor, console, pilot
        self.recorder, self.recording = recorder, recording

    @property
    def live(self):
        return next(iter(self.monitor.moment.values()), None)

    def recorded(self):
        assert self.recorder.poll() is None, self.recorder.stderr.read()
        with contextlib.suppress(UnreadableError):
            past = open_past(self.recording)
            if past.span:
                return past.window_at(past.servers[0], past.span[1]).now
        return None

    def marks(self):
        return [mark.kind for mark in open_past(self.recording).marks]

    async def see(self, condition, on_screen=""):
        """Wait until the condition is true of both, and the screen shows these words."""
        await eventually(lambda: self.live and condition(self.live.now))
        await eventually(lambda: on_screen.lower() in " ".join(self.console.text.lower().split()))
        await eventually(lambda: (now := self.recorded()) and condition(now))

    async def see_all_well(self):
        """Both have read everything anew, and have two connections each."""
        since = self.live.now.clock if self.live else 0

        def well(now):
            frame = now.frame
            fresh = now.state == "up" and frame.age("status") == 0 and now.clock > since
            failing = frame.failures.keys() & {"sessions", "metrics", "transactions", "innodb_status"}
            return fresh and not failing and len(frame.tick.own_sessions) == 2

        await self.see(well, on_screen="qps")

    async def keys_work(self):
        before = self.console.screen
        await self.pilot.press("question_mark")
        await eventually(lambda: "quit" in self.console.text.lower())
        await self.pilot.press("escape")
        await eventually(lambda: self.console.screen is before)


@contextlib.asynccontextmanager
async def observing(sandbox, server, port=None):
    console_url, recorder_url = (
        f"mysql://{account}:{server.password}@127.0.0.1:{port or server.port}" for account in ACCOUNTS
    )
    recording = sandbox.directory / f"fault-{sandbox.port()}.mysqltop"
    options = ["--no-defaults", "--interval", str(INTERVAL), "-o", recording]
    recorder = sandbox.spawn(
        [sys.executable, "-m", "mysqltop", "record", recorder_url, *options], stderr=subprocess.PIPE
    )
    monitor = Monitor([Target.from_url(console_url)], interval=INTERVAL)
    console = live_console(monitor)
    try:
        async with monitor, console.run_test(size=(80, 24)) as pilot:
            observers = Observers(monitor, console, pilot, recorder, recording)
            await observers.see_all_well()
            yield observers
            assert not console.failures
            assert not monitor.advisors.problems, monitor.advisors.problems
    finally:
        recorder.terminate()
        errors = recorder.communicate(timeout=60)[1]
    assert b"Traceback" not in errors
    assert server.password.encode() not in errors
