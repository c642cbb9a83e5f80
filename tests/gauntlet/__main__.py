"""Stage incidents on real servers, check what mysqltop makes of them, and print the table."""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from mysqltop.sandbox import VERSIONS
from mysqltop.sandbox.incident import all_incidents
from tests.gauntlet import table
from tests.gauntlet.cell import run_cell

BUSY_PERCENT = 75
KINDS = {"row": "rows", "variant": "variants", "healthy": "healthy"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.gauntlet", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="incidents, topics, 'rows', 'variants' or 'healthy'; all if none",
    )
    add("-v", "--version", action="append", choices=VERSIONS, help="only these versions")
    add("--once", action="store_true", help="each on its preferred version alone")
    add("--variants-once", action="store_true", help="rows on every version, variants on one")
    add(
        "--jobs",
        type=int,
        default=4 * (os.cpu_count() or 1),
        help="at most so many at once, if the CPU has room",
    )
    add("--quick", action="store_true", help="with the lower thresholds of `make test`, and no time limit")
    add("--no-screen", action="store_true", help="without rule 2")
    add("--as-demo", action="store_true", help="with the demo's replica and light load")
    add("--retry", action="store_true", help="repeat each failed run once, alone; the table marks those")
    add("--results", type=Path, help="a file that collects results across runs; what passed is not repeated")
    add("--again", action="store_true", help="with --results, repeat what passed too")
    add("--table", action="store_true", help="with --results, run nothing and print the table")
    add("--show", action="store_true", help="print the findings and the screen of runs that pass too")
    return parser, parser.parse_args()


def labels(incident):
    return {incident.name, incident.topic, KINDS[incident.kind]}


def cells_of(incidents, args):
    cells = []
    for incident in incidents:
        versions = [version for version in incident.versions if version in (args.version or VERSIONS)]
        once = args.once or (args.variants_once and incident.kind == "variant")
        cells += [(incident, version) for version in (versions[:1] if once else versions)]
    # The long ones go first, so that the short ones fill the time that they wait.
    return sorted(cells, key=lambda cell: (not cell[0].heavy, not cell[0].quick))


def run_one(incident, version, args):
    how = {"quick": args.quick, "screen": not args.no_screen, "as_demo": args.as_demo}
    return run_cell(name=incident.name, version=version, **how)


def run_together(cells, args):
    """Results as they come. Most runs mostly wait, so another starts whenever the CPU has room."""
    waiting, running = list(cells), {}
    with ThreadPoolExecutor(args.jobs) as pool:
        while waiting or running:
            busy = psutil.cpu_percent(0.5) > BUSY_PERCENT
            for future in [future for future in running if future.done()]:
                del running[future]
                yield future.result()
            if len(running) < args.jobs and not (busy and len(running) > 1):
                heavy = any(incident.heavy for incident in running.values())
                if cell := next((cell for cell in waiting if not (heavy and cell[0].heavy)), None):
                    waiting.remove(cell)
                    running[pool.submit(run_one, *cell, args)] = cell[0]


def main():
    parser, args = parse_arguments()
    known = all_incidents()
    if unknown := set(args.names).difference(*map(labels, known.values())):
        parser.error(f"no incident or topic named {', '.join(sorted(unknown))}")
    chosen = [each for each in known.values() if not args.names or labels(each) & set(args.names)]
    results = {}
    if args.results and args.results.exists():
        earlier = map(json.loads, args.results.read_text().splitlines())
        results = {(result["name"], result["version"]): result for result in earlier}

    def passed(cell):
        return results.get((cell[0].name, cell[1]), {}).get("passed")

    def note(result):
        results[result["name"], result["version"]] = result
        if args.results:
            with args.results.open("a") as file:
                print(json.dumps(result), file=file)
        verdict = "pass" if result["passed"] else "FAIL"
        place = f"[{time.monotonic() - began:4.0f} s] {verdict} {result['name']} on {result['version']}"
        detail = f"\n{result['detail']}\n" if args.show or not result["passed"] else ""
        print(f"{place} (took {result.get('took', 0):.0f} s){detail}", file=sys.stderr, flush=True)

    began = time.monotonic()
    cells = cells_of(chosen, args)
    due = [] if args.table else [cell for cell in cells if args.again or not passed(cell)]
    for result in run_together(due, args):
        note(result)
    for cell in due if args.retry else ():
        if not passed(cell):
            note(run_one(*cell, args) | {"retried": True})
    print(table.render(chosen, results))
    return 0 if all(map(passed, cells)) else 1


if __name__ == "__main__":
    sys.exit(main())
