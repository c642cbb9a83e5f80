"""The installed command in a real pseudo-terminal, with pyte as the screen."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte

COMMAND = str(Path(sys.executable).with_name("mysqltop"))
_TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(1, termios.TIOCSCTTY); os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, *arguments, size=(80, 24), controlling=True, stdin=None, **environment):
        self.line, self.slave = pty.openpty()
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.resize(*size)
        self.modes = termios.tcgetattr(self.slave)
        unset = ("COLUMNS", "LINES", "NO_COLOR", "LC_ALL", "LC_CTYPE")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        usual = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        self.process = subprocess.Popen(
            [*([sys.executable, "-c", _TAKE_TERMINAL] if controlling else []), COMMAND, *map(str, arguments)],
            stdin=stdin or self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env=inherited | usual | environment,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def resize(self, width, height):
        fcntl.ioctl(self.line, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))
        self.screen.resize(height or 25, width or 80)

    def send(self, keys):
        os.write(self.line, keys.encode())

    def hang_up(self):
        if self.line is not None:
            os.close(self.line)
            self.line = None

    def read(self, wait=0.05):
        while self.line is not None and select.select([self.line], [], [], wait)[0]:
            data = os.read(self.line, 1 << 16)
            self.received += data
            # pyte takes the keyboard protocol's sequences for text.
            with contextlib.suppress(TypeError):
                self._stream.feed(data.replace(b"\x1b[<u", b""))
            wait = 0

    def until(self, condition, timeout=60):
        holds = (lambda: condition in self.text) if isinstance(condition, str) else condition
        deadline = time.monotonic() + timeout
        while not holds():
            assert time.monotonic() < deadline, f"never saw {condition!r} in\n{self.text}"
            self.read()

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.returncode

    @property
    def restored(self):
        """Out of the alternate screen, with the cursor, echo and line editing back."""
        last = self.received.rfind
        left = last(b"\x1b[?1049l") > last(b"\x1b[?1049h") and last(b"\x1b[?25h") > last(b"\x1b[?25l")
        return left and termios.tcgetattr(self.slave) == self.modes
