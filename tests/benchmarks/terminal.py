"""A program in a real pseudo-terminal, with all that it prints kept and timed."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import termios
import threading
import time

import psutil
import pyte

COLUMNS, LINES = 160, 50


class Terminal:
    def __init__(self, sandbox, command, columns=COLUMNS, lines=LINES):
        self.chunks, self._columns, self._lines = [], columns, lines
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        environment = {
            "HOME": str(sandbox.directory),
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
        }
        self.launched = time.monotonic()
        self._child = sandbox.spawn(command, stdin=slave, stdout=slave, stderr=slave, env=environment)
        os.close(slave)
        self.process = psutil.Process(self._child.pid)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._master, 1 << 16):
                self.chunks.append((time.monotonic(), data))

    @property
    def printed(self):
        return sum(len(data) for _, data in self.chunks[:])

    @property
    def cpu(self):
        times = self.process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system

    def seconds_until(self, text, timeout=60):
        """From launch until the text was printed."""
        while time.monotonic() < self.launched + timeout:
            for when, data in self.chunks[:]:
                if text.encode() in data:
                    return when - self.launched
            time.sleep(0.05)
        raise TimeoutError(f"{text!r} never appeared:\n" + "\n".join(self.last_screen()))

    def press(self, keys):
        when = time.monotonic()
        os.write(self._master, keys.encode())
        return when

    def shrink(self, lines=LINES):
        """Have the program draw on fewer lines. `screens` stays as tall as it was."""
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, self._columns, 0, 0))
        self._child.send_signal(signal.SIGWINCH)

    def screens(self):
        """(time, screen) after each chunk. Emulating is slow, so it is done once the measuring is over."""
        screen = pyte.Screen(self._columns, self._lines)
        stream = pyte.ByteStream(screen)
        for when, data in self.chunks[:]:
            stream.feed(data)
            yield when, screen

    def last_screen(self):
        screens = [screen for _, screen in self.screens()]
        return screens[-1].display if screens else []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.wait()
        self._reader.join(5)
        os.close(self._master)
