"""How soon a key changes the terminal, with thousands of sessions."""

import random
import statistics
import time

from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP, WARM_UP
from tests.benchmarks.table import figure, table
from tests.benchmarks.terminal import Terminal

PRESSES = 100
HEADING = ("Key to screen, ms", "Median", "95th percentile", "Longest")


def latencies(terminal, keys, presses=PRESSES):
    """`keys` are pressed in turn. Each maps to words that it brings into the top two lines."""
    chance = random.Random(0)
    for key in keys:  # A panel's module is imported at its first use.
        terminal.press(key)
        time.sleep(0.5)
    pressed = []
    for _ in range(presses // len(keys)):
        for key, words in keys.items():
            pressed.append((terminal.press(key), words))
            time.sleep(chance.uniform(0.15, 0.3))
    found = []
    for when, screen in terminal.screens():
        if len(found) < len(pressed):
            since, words = pressed[len(found)]
            top = "".join(screen.buffer[y][x].data for y in (0, 1) for x in range(screen.columns))
            if when > since and words in top:
                found.append((when - since) * 1000)
    assert len(found) == len(pressed), "\n".join(terminal.last_screen())
    return [figure(v) for v in (statistics.median(found), statistics.quantiles(found, n=20)[-1], max(found))]


def run(sandbox, options):
    server = sandbox.start("8.4", workload.SERVER_OPTIONS)
    command = [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", server.url]
    with workload.workload(sandbox, server, 2000, 1000), Terminal(sandbox, command) as terminal:
        terminal.seconds_until(workload.USER)
        time.sleep(WARM_UP)
        figures = latencies(terminal, {"1": "SESSIONS", "2": "LOCK WAITS"})
    table(HEADING, [("2,000 connections: between the sessions and the locks", *figures)])
