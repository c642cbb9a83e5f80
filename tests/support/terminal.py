"""A program on a pseudo-terminal of its own."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

_TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(1, termios.TIOCSCTTY); os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, command, *, size=(0, 0), controlling=True, stdin=None, **popen):
        self.line, self.slave = pty.openpty()
        self.received = b""
        self._expected_up_to = 0
        self.resize(*size)
        self.modes = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            [*([sys.executable, "-S", "-c", _TAKE_TERMINAL] if controlling else []), *map(str, command)],
            stdin=stdin or self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            **popen,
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
        return self.received.decode(errors="replace")

    def resize(self, width, height):
        fcntl.ioctl(self.line, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def send(self, keys):
        os.write(self.line, keys.encode())

    def has_read_all(self):
        """Whether the program has read all that was sent. Unlike FIONREAD, select sees bytes in transit."""
        return not select.select([self.slave], [], [], 0)[0]

    def hang_up(self):
        if self.line is not None:
            os.close(self.line)
            self.line = None

    def take(self, data):
        self.received += data

    def read(self, wait=0.05):
        while self.line is not None and select.select([self.line], [], [], wait)[0]:
            self.take(os.read(self.line, 1 << 16))
            wait = 0

    def until(self, condition, timeout=60):
        holds = (lambda: condition in self.text) if isinstance(condition, str) else condition
        deadline = time.monotonic() + timeout
        while not holds():
            assert time.monotonic() < deadline, f"never saw {condition!r} in\n{self.text}"
            self.read()

    def expect(self, text):
        """Wait for this text to be printed after whatever was last expected."""
        wanted = text.encode()
        self.until(lambda: wanted in self.received[self._expected_up_to :])
        self._expected_up_to = self.received.index(wanted, self._expected_up_to) + len(wanted)

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.returncode
