"""The work that moves the playhead between keys: playing, and the rest of a long seek."""

import asyncio
import time
from collections.abc import Callable

from mysqltop.tui.playhead import Playhead

FRAME_SECONDS = 0.2
SEEK_WORK, SEEK_REST = 0.008, 0.002
"""A seek works and rests by turns: a key takes several turns of the event loop, and so does a tick."""


async def play(playhead: Playhead, server: Callable[[], str], redraw: Callable[[], None]) -> None:
    """Advance the playhead, a frame at a time, until it stops playing."""
    played_at = time.monotonic()
    while playhead.playing:
        await asyncio.sleep(FRAME_SECONDS)
        if playhead.is_unread(playhead.in_view()) or playhead.needs_seek_step:
            continue  # The next frame makes up for the time.
        before, played_at = played_at, time.monotonic()
        if playhead.advance(server(), played_at - before):
            redraw()


async def finish_seek(playhead: Playhead, redraw: Callable[..., None]) -> None:
    """Read the rest of a large fleet's moment, and draw the progress."""
    drawn_at = time.monotonic()
    while playhead.needs_seek_step:
        shown, until, cpu = playhead.moment, time.monotonic() + SEEK_WORK, time.thread_time()
        while playhead.needs_seek_step and time.monotonic() < until:
            playhead.continue_seek()
        if playhead.monitor:
            playhead.monitor.pace.set_aside(time.thread_time() - cpu)
        arrived = playhead.moment is not shown or not playhead.needs_seek_step
        if arrived or time.monotonic() - drawn_at > FRAME_SECONDS:
            redraw(fresh=arrived or not playhead.seeking)
            drawn_at = time.monotonic()
        await asyncio.sleep(SEEK_REST)
