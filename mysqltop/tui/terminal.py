"""A Textual driver for terminals that hang up, stop reading, or know only ASCII."""

import asyncio
import contextlib
import locale
import os
import select
import sys
import termios
import threading
from collections.abc import Callable
from typing import Any

from rich.cells import cell_len
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key
from textual.message import Message

from mysqltop.tui.shutdown import ExitWatchdog

MAX_UNSENT_BYTES = 1 << 20
DRAIN_SECONDS = 1.0
"""How long quitting waits for a terminal to take our last bytes."""
RESTORE = "\x18\x1b[<u\x1b[0m\x1b[?7h\x1b[?25h" + "".join(
    f"\x1b[?{mode}l" for mode in (2026, 1000, 1003, 1004, 1006, 1015, 1016, 2004, 2048, 1049)
)
"""Cancels a half-sent sequence, and resets every mode that Textual sets."""

_ASCII_FALLBACKS = {
    "|": "│┊┃▏▎▊▌▐",
    "-": "─▔–—·",
    "=": "━▅▒",
    "+": "├┤┌┐┘┬┴┼╭╮╯╰",
    "`": "└",
    "%": "▚",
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
            if len(self._unsent) > MAX_UNSENT_BYTES:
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
    def __init__(self, app: App[None], **options: Any) -> None:
        super().__init__(app, **options)
        self.writer = TerminalWriter(2)
        self._unicode = locale_is_utf8()
        self.on_key: Callable[[], object] = lambda: None
        """Called in the input thread, before the event loop hears of a key."""
        loop = asyncio.get_running_loop()
        self._watchdog = ExitWatchdog(self.fileno, lambda: loop.call_soon_threadsafe(app.exit), self._restore)

    def process_message(self, message: Message) -> None:
        if isinstance(message, Key):
            self.on_key()
            if message.key == "ctrl+c":
                self._watchdog.request_exit()
        super().process_message(message)

    def write(self, data: str) -> None:
        self.writer.write((data if self._unicode else data.translate(ASCII)).encode(errors="replace"))

    def close(self) -> None:
        self.writer.drain()
        super().close()
        self._watchdog.closed.set()

    def run_input_thread(self) -> None:
        while True:
            try:
                return super().run_input_thread()
            except (ValueError, ArithmeticError):  # An é in Latin-1, or a sequence with impossible numbers.
                continue
            except OSError:  # The terminal has hung up, which the watchdog deals with.
                return None

    def _restore(self, message: str) -> None:
        """Give the terminal back from any thread; Textual's own way works only in the main one."""
        if not self._watchdog.closed.is_set() and self.attrs_before:
            self.exit_event.set()
            with contextlib.suppress(termios.error):
                termios.tcflush(self.fileno, termios.TCIFLUSH)
                termios.tcsetattr(self.fileno, termios.TCSANOW, self.attrs_before)
            self.write(RESTORE)
        self.write(f"{message}\n")
        self.writer.drain()
