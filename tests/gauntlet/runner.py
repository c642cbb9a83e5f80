"""Choosing incidents, and running as many at once as do not disturb one another."""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from mysqltop.sandbox.incident import all_incidents
from mysqltop.sandbox.install import INSTALLABLE
from tests.gauntlet.cell import generated, run_cell
from tests.gauntlet.turns import CAN_OVERLAP

BUSY_PERCENT = 75
HEAVY_SLOWDOWNS = 4
"""While one has its trouble, the others are watched. More would only queue for their turn."""
KINDS = {"row": "rows", "variant": "variants", "slowdown": "slowdowns", "healthy": "healthy"}
_STARTED = time.monotonic()


def add_arguments(parser):
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="incidents, topics, rows, variants, slowdowns, healthy or seed-N; all if none",
    )
    add("-v", "--version", action="append", choices=INSTALLABLE, help="only these versions")
    add(
        "--jobs",
        type=int,
        default=4 * (os.cpu_count() or 1),
        help="at most so many at once, if the CPU has room",
    )


def _labels(incident):
    return {incident.name, incident.topic, KINDS[incident.kind]}


def choose(parser, names):
    known = all_incidents()
    others = sorted(set(names).difference(*map(_labels, known.values())))
    if unknown := [name for name in others if not generated(name)]:
        parser.error(f"no incident or topic named {', '.join(unknown)}")
    declared = [each for each in known.values() if not names or _labels(each) & set(names)]
    return [*declared, *map(generated, others)]


def _may_join(incident, running, busy):
    if not running:
        return True
    if any(each.alone or each.baseline != incident.baseline for each in (incident, *running)):
        return False
    heavy = sum(each.heavy for each in running)
    if incident.baseline:  # These take turns with the CPUs. Only the healthy ones can do without.
        may_overlap = CAN_OVERLAP or not any(each.finding for each in (incident, *running))
        return may_overlap and not (incident.heavy and heavy >= HEAVY_SLOWDOWNS)
    return not (busy and len(running) > 1) and not (incident.heavy and heavy)


def run_cells(cells, jobs, **how):
    """Yield results as they come. Most runs mostly wait, so another starts whenever there is room."""
    # The long ones go first, so that the short ones fill the time that they wait.
    waiting = sorted(cells, key=lambda c: (c[0].alone, c[0].baseline, not c[0].heavy, not c[0].quick))
    running = {}
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(jobs) as pool:
        turn = Path(directory, "turn")
        while waiting or running:
            busy = psutil.cpu_percent(0.5) > BUSY_PERCENT
            for future in [future for future in running if future.done()]:
                del running[future]
                yield future.result()
            ready = [cell for cell in waiting if _may_join(cell[0], list(running.values()), busy)]
            if ready and len(running) < jobs:
                incident, version = ready[0]
                waiting.remove(ready[0])
                running[pool.submit(run_cell, turn, name=incident.name, version=version, **how)] = incident


def announce(result, show=False):
    """Print a line about a result, with its detail if it failed, and return it."""
    verdict = "done" if result["passed"] else "FAIL"
    place = f"[{time.monotonic() - _STARTED:4.0f} s] {verdict} {result['name']} on {result['version']}"
    detail = f"\n{result['detail']}\n" if show or not result["passed"] else ""
    print(f"{place} (took {result.get('took', 0):.0f} s){detail}", file=sys.stderr, flush=True)
    return result
