"""A Textual driver for terminals that hang up, stop reading, or know only ASCII."""

import contextlib
import locale
import os
import select
import sys
import threading
from collections.abc import Callable
from typing import Any

from rich.cells import cell_len
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key
from textual.message import Message

MAX_UNSENT = 1 << 20
DRAIN_SECONDS = 1.0
"""Seconds that leaving waits for a terminal to take our last bytes."""

_ASCII_FALLBACKS = {
    "|": "│┊┃▏▎▊▌▐",
    "-": "─▔–—·",
    "=": "━▅▒",
    "+": "├┤┌┐┘┬┴┼╭╮╯╰",
    "`": "└",
    "#": "█▇■",
    "*": "▆▓●•",
    "_": "▁",
    ".": "▂░",
    ":": "▃▄",
    "~": "…",
    "^": "▲↑",
    "v": "▼↓",
    ">": "›▶→",
    "<": "←",
    '"': "“”",
    "x": "×✗",
}


class _Ascii(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return chr(code) if code < 128 else "?" * cell_len(chr(code))


ASCII = _Ascii(
    {ord(symbol): stand_in for stand_in, symbols in _ASCII_FALLBACKS.items() for symbol in symbols}
)


def locale_is_utf8() -> bool:
    # Python takes the C locale for UTF-8 unless LC_ALL asks for it, so LANG is looked at too.
    coerced = sys.flags.utf8_mode and os.environ.get("LANG") in ("C", "POSIX")
    return locale.getencoding().lower().replace("-", "") == "utf8" and not coerced


class TerminalWriter:
    """Writes in a thread of its own, so that the event loop never waits for the terminal."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()
        self._changed = threading.Condition()
        self.lost = False
        """Something was dropped, so the screen needs drawing anew."""
        threading.Thread(target=self._send, name="terminal-output", daemon=True).start()

    @property
    def backlog(self) -> int:
        return len(self._unsent)

    def write(self, data: bytes) -> None:
        with self._changed:
            if len(self._unsent) > MAX_UNSENT:
                self.lost = True
            else:
                self._unsent += data
                self._changed.notify_all()

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unsent, DRAIN_SECONDS)

    def _send(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent)
                data = bytes(self._unsent)
            try:
                sent = os.write(self._descriptor, data)
            except BlockingIOError:
                select.select([], [self._descriptor], [])
                continue
            except OSError:
                sent = len(data)
            with self._changed:
                del self._unsent[:sent]
                self._changed.notify_all()


class TerminalDriver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.writer = TerminalWriter(self._file.fileno() if self._file else 2)
        self._unicode = locale_is_utf8()
        self.on_key: Callable[[], object] = lambda: None
        """Called in the input thread, before the event loop hears of a key."""

    def process_message(self, message: Message) -> None:
        if isinstance(message, Key):
            self.on_key()
        super().process_message(message)

    def write(self, data: str) -> None:
        self.writer.write((data if self._unicode else data.translate(ASCII)).encode(errors="replace"))

    def close(self) -> None:
        self.writer.drain()
        super().close()

    def run_input_thread(self) -> None:
        while True:
            try:
                return super().run_input_thread()
            except UnicodeDecodeError:  # A key such as é, from a terminal that speaks Latin-1.
                continue
            except OSError:  # The terminal has hung up, which `on_hangup` deals with.
                return None

    def on_hangup(self, callback: Callable[[], object]) -> None:
        """SIGHUP does not reach a process that sudo or nohup stands in front of, so watch the line itself."""

        def watch() -> None:
            line = select.poll()
            line.register(self.fileno, 0)
            if any(events & select.POLLHUP for _, events in line.poll()):
                with contextlib.suppress(RuntimeError):  # The loop has closed already.
                    self._loop.call_soon_threadsafe(callback)

        if self.input_tty:
            threading.Thread(target=watch, name="terminal-hangup", daemon=True).start()
