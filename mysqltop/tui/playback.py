"""What moves the playhead between keys: playing, and the rest of a long seek."""

import asyncio
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textual.timer import Timer
    from textual.worker import Worker

    from mysqltop.tui.app import Console

FRAME_SECONDS = 0.2
SEEK_WORK, SEEK_REST = 0.008, 0.002
"""A seek works and rests by turns: a key takes several turns of the event loop, and so does a tick."""


class Playback:
    def __init__(self, console: "Console") -> None:
        self._console = console
        self._playhead = console.playhead
        self._player: Timer | None = None
        self._played_at = 0.0
        self._seeker: Worker[None] | None = None

    def play(self) -> None:
        self._played_at = time.monotonic()
        self._player = self._player or self._console.set_interval(FRAME_SECONDS, self._play_frame)
        self._player.resume()

    def continue_seeking(self) -> None:
        if self._playhead.needs_seek_step and (self._seeker is None or self._seeker.is_finished):
            self._seeker = self._console.run_worker(self._seek(), group="seeking")

    def _play_frame(self) -> None:
        playhead = self._playhead
        if playhead.is_unread(self._console.in_view):
            return  # The next frame makes up for the time.
        before, self._played_at = self._played_at, time.monotonic()
        if playhead.advance(self._console.server, self._played_at - before):
            self._console.redraw()
        if self._player and not playhead.playing:
            self._player.pause()

    async def _seek(self) -> None:
        playhead, drawn_at = self._playhead, time.monotonic()
        while playhead.needs_seek_step:
            shown, until, cpu = playhead.moment, time.monotonic() + SEEK_WORK, time.thread_time()
            with self._console.reporting_errors():
                while playhead.needs_seek_step and time.monotonic() < until:
                    playhead.continue_seek()
            if playhead.monitor:
                playhead.monitor.pace.set_aside(time.thread_time() - cpu)
            arrived = playhead.moment is not shown or not playhead.seeking
            if arrived or time.monotonic() - drawn_at > FRAME_SECONDS:
                self._console.redraw(fresh=arrived)
                drawn_at = time.monotonic()
            await asyncio.sleep(SEEK_REST)
