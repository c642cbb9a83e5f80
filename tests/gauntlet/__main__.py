"""Stage incidents on real servers, check what mysqltop makes of them, and print the table."""

import argparse
import json
import sys
from pathlib import Path

from mysqltop.sandbox import VERSIONS
from mysqltop.sandbox.install import MARIADB_11
from tests.gauntlet import runner, table


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.gauntlet", description=__doc__)
    runner.add_arguments(parser)
    add = parser.add_argument
    add("--once", action="store_true", help="each on its preferred version alone")
    add("--variants-once", action="store_true", help="rows on every version; variants and slowdowns on one")
    add("--quick", action="store_true", help="with the lower thresholds of `make test`, and no time limit")
    add("--no-screen", action="store_true", help="without rule 2")
    add("--as-demo", action="store_true", help="with the demo's replica and light load")
    add("--retry", action="store_true", help="repeat each failed run once, alone; the table marks those")
    add("--results", type=Path, help="a file that collects results across runs; what passed is not repeated")
    add("--again", action="store_true", help="with --results, repeat what passed too")
    add("--table", action="store_true", help="with --results, run nothing and print the table")
    add("--show", action="store_true", help="print the findings and the screen of runs that pass too")
    return parser, parser.parse_args()


def cells_of(incidents, args):
    cells = []
    for incident in incidents:
        versions = [version for version in incident.versions if version in (args.version or VERSIONS)]
        versions += [MARIADB_11] * (MARIADB_11 in (args.version or ()) and "mariadb" in incident.versions)
        once = args.once or (args.variants_once and (incident.kind == "variant" or incident.baseline))
        cells += [(incident, version) for version in (versions[:1] if once else versions)]
    return cells


def main():
    parser, args = parse_arguments()
    chosen = runner.choose(parser, args.names)
    results = {}
    if args.results and args.results.exists():
        earlier = map(json.loads, args.results.read_text().splitlines())
        results = {(result["name"], result["version"]): result for result in earlier}

    def passed(cell):
        return results.get((cell[0].name, cell[1]), {}).get("passed")

    def run(cells, jobs, **marks):
        how = {"quick": args.quick, "screen": not args.no_screen, "as_demo": args.as_demo}
        for result in runner.run_cells(cells, jobs, **how):
            result = results[result["name"], result["version"]] = runner.announce(result | marks, args.show)
            if args.results:
                with args.results.open("a") as file:
                    print(json.dumps(result), file=file)

    cells = cells_of(chosen, args)
    due = [] if args.table else [cell for cell in cells if args.again or not passed(cell)]
    run(due, args.jobs)
    if args.retry:
        run([cell for cell in due if not passed(cell)], 1, retried=True)
    print(table.render(chosen, results))
    return 0 if all(map(passed, cells)) else 1


if __name__ == "__main__":
    sys.exit(main())
