"""Sampling without a screen, as `record` and `serve` do."""

import asyncio
import signal
from contextlib import suppress

from mysqltop.garbage import collecting_seldom
from mysqltop.monitor import Monitor


async def sample_until_stopped(monitor: Monitor, duration: float | None = None) -> None:
    """Return at a signal to stop, or after `duration` seconds."""
    async with collecting_seldom(), monitor:
        sampling = asyncio.ensure_future(monitor.wait())
        loop = asyncio.get_running_loop()
        for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # Under nohup a hang-up is ignored, and must stay so.
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
                loop.add_signal_handler(stop, sampling.cancel)
        if duration:
            loop.call_later(duration, sampling.cancel)
        with suppress(asyncio.CancelledError):
            await sampling
