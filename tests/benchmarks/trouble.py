"""The console with 100 targets, 70 of them replicas, when half of them get into trouble."""

import re
import time
from collections.abc import Callable
from typing import NamedTuple

from mysqltop.sandbox.incident import BASELINE_SECONDS
from mysqltop.sandbox.incidents.locks.actors import holding
from mysqltop.sandbox.incidents.slowdowns.traffic import BUYERS, create_purchases, deploy, start_traffic
from mysqltop.sandbox.replication import control, replicate
from tests.benchmarks import workload
from tests.benchmarks.fleet import command_for, cores_and_ticks, keep_writing, key_rows, peak_megabytes, row
from tests.benchmarks.table import table
from tests.benchmarks.terminal import Terminal

TALL = 125
"""Lines, so that every target has its row on the screen. Keys are then timed at the usual size."""
WAITERS = 20
LOCK = "SELECT * FROM customers WHERE id = 7 FOR UPDATE"
LONGEST_WAIT, PRESSES = 30, 150


def pile_up(server):
    holding(server, "BEGIN", LOCK)
    for _ in range(WAITERS):
        holding(server, user="app").start(LOCK)


def stop_applier(server):
    control(server, "STOP", "SQL_THREAD")


def drop_index(server):
    deploy(server, "ALTER TABLE purchases DROP INDEX by_buyer")


class Share(NamedTuple):
    label: str
    targets: int
    is_replica: bool
    stage: Callable | None = None
    words: str = ""
    """A pattern that the finding's title must match."""


SHARES = (
    Share("Healthy sources", 15, False),
    Share("Healthy replicas", 35, True),
    Share("A lock pile-up", 20, True, pile_up, "sessions blocked"),
    Share("A stopped applier", 15, True, stop_applier, "the applier"),
    Share("A dropped index", 15, False, drop_index, "FROM purchases"),
)


def _look_up(chance):
    return f"SELECT SUM(total) FROM purchases WHERE buyer_id = {chance.randint(1, BUYERS)}"


def _first_shown(terminal, start, end):
    """For each share, when each of its targets first showed its finding. Of a healthy one, any counts."""
    shown = [{} for _ in SHARES]
    for when, screen in terminal.screens():
        if when > end:
            break
        for line in screen.buffer.values() if when > start else ():
            text = "".join(line[x].data for x in range(screen.columns))
            found = re.match(r"\W*db(\d)-(\d+) .* (?:WARNING|CRITICAL) (.*)", text)
            if found and re.search(SHARES[int(found[1])].words, found[3]):
                shown[int(found[1])].setdefault(found[2], when)
    return shown


def _finding_row(share, shown, staged_at):
    if not share.stage:
        return row(f"{share.label} that show an incident, of {share.targets}", len(shown), 0)
    label = f"{share.label}: seconds until the last of {share.targets} shows it"
    if len(shown) < share.targets:
        return label, f"{len(shown)} in {LONGEST_WAIT} s", 15, "MISSED"
    return row(label, max(shown.values()) - staged_at, 15)


def run(sandbox, options):
    servers = [sandbox.start("8.4", workload.SERVER_OPTIONS, replication=True) for _ in SHARES]
    pairs = list(zip(servers, SHARES, strict=True))
    for server, share in pairs:
        if share.is_replica:
            replicate(server, servers[0])
    keep_writing(servers[0])
    create_purchases(servers[-1])
    start_traffic(servers[-1])
    servers[-1].load(_look_up, 2, 0.06, program="storefront")
    command = command_for(sandbox, [(server, share.targets) for server, share in pairs])
    with Terminal(sandbox, command, columns=200, lines=TALL) as terminal:
        terminal.seconds_until("db0-0")
        time.sleep(2 * BASELINE_SECONDS)
        staged_at = []
        for server, share in pairs:
            staged_at.append(time.monotonic())
            if share.stage:
                share.stage(server)
        cores, ticks = cores_and_ticks(terminal, servers, LONGEST_WAIT)
        waited_until = time.monotonic()
        terminal.shrink()
        time.sleep(1)
        keys = key_rows(terminal, PRESSES)
        megabytes = peak_megabytes(terminal)
    shown = _first_shown(terminal, staged_at[0], waited_until)
    table(
        ("100 targets, half of them in trouble", "Measured", "Target", ""),
        [
            *map(_finding_row, SHARES, shown, staged_at),
            *keys,
            row("Cores", cores),
            row("Ticks a second", ticks),
            row("Peak MB", megabytes),
        ],
    )
