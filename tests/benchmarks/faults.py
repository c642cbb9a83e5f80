"""How soon the terminal tells of a fault, and of its end, at the default interval."""

import random
import time

from tests.benchmarks.peer import MYSQLTOP
from tests.benchmarks.table import spread, table
from tests.benchmarks.terminal import Terminal
from tests.faults.link import Link


def _seconds_until(terminal, word, act):
    """From the end of the act until the word is printed. The state is one span, so it is sent whole."""
    seen = len(terminal.chunks)
    act()
    began = time.monotonic()
    while time.monotonic() < began + 60:
        for when, data in terminal.chunks[seen:]:
            if word in data:
                return max(when - began, 0)
        time.sleep(0.02)
    raise TimeoutError("\n".join(terminal.last_screen()))


def run(sandbox, options):
    server = sandbox.start("8.4")
    with Link(server, sandbox.port()) as link:
        faults = {
            "Frozen": (server.freeze, b"STALLED", server.thaw),
            "Killed": (server.kill, b"DOWN", server.restart),
            "The link is half-open": (link.go_half_open, b"STALLED", lambda: None),
        }
        url = f"mysql://root:{server.password}@127.0.0.1:{link.port}"
        rows = []
        with Terminal(sandbox, [MYSQLTOP, "--no-defaults", url]) as terminal:
            terminal.seconds_until("qps")
            for label, (begin, word, end) in faults.items():
                told, recovered = [], []
                for _ in range(options.rounds):
                    time.sleep(2 + random.random())
                    told.append(_seconds_until(terminal, word, begin))
                    recovered.append(_seconds_until(terminal, b"live", end))
                rows.append((label, spread(told), spread(recovered)))
    table(("Fault", "Seconds until the screen says so", "Seconds until it is live again"), rows)
