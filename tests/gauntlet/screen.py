"""The real console at 80x24, without a terminal and with no key pressed."""

import contextlib

from mysqltop.text import one_line
from mysqltop.tui.launch import live_console

# The first screen wraps and shortens, so only the beginning of each text is looked for.
_BEGINNING = 24


class Screen:
    def __init__(self, console):
        self._console = console

    @property
    def text(self):
        return self._console.text

    def fault(self, findings):
        """What is lacking for the top one of these findings to be on screen with its fix."""
        shown = [one_line(line) for line in self.text.splitlines()]

        def shows(text):
            return bool(text) and any(one_line(text)[:_BEGINNING].strip() in line for line in shown)

        titled = [finding for finding in findings if shows(finding.title)]
        if not titled:
            return "the finding is not on the first screen"
        if not any(shows(fix.sql) or shows(fix.text) for finding in titled for fix in finding.fix):
            return "its fix is not on the first screen"
        return None


@contextlib.asynccontextmanager
async def open_screen(monitor):
    console = live_console(monitor)
    async with monitor, console.run_test(size=(80, 24)):
        yield Screen(console)
