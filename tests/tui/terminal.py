"""The installed command in a real pseudo-terminal, with pyte as the screen."""

import contextlib
import os
import sys
import termios
from pathlib import Path

import pyte

from tests.support import terminal

COMMAND = str(Path(sys.executable).with_name("mysqltop"))


class Terminal(terminal.Terminal):
    def __init__(
        self, *arguments, command=(COMMAND,), size=(80, 24), controlling=True, stdin=None, **environment
    ):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        unset = ("COLUMNS", "LINES", "NO_COLOR", "LC_ALL", "LC_CTYPE")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        usual = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        env = inherited | usual | environment
        super().__init__([*command, *arguments], size=size, controlling=controlling, stdin=stdin, env=env)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def resize(self, width, height):
        super().resize(width, height)
        self.screen.resize(height or 25, width or 80)

    def take(self, data):
        super().take(data)
        # pyte takes the keyboard protocol's sequences for text.
        with contextlib.suppress(TypeError):
            self._stream.feed(data.replace(b"\x1b[<u", b""))

    @property
    def restored(self):
        """Out of the alternate screen, with the cursor, echo and line editing back."""
        last = self.received.rfind
        left = last(b"\x1b[?1049l") > last(b"\x1b[?1049h") and last(b"\x1b[?25h") > last(b"\x1b[?25l")
        return left and termios.tcgetattr(self.slave) == self.modes
