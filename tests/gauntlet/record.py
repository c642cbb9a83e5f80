"""Stage incidents on real servers and record them, each with what mysqltop must make of it."""

import argparse
import sys
from pathlib import Path

from tests.gauntlet import runner
from tests.gauntlet.case import RECORDINGS
from tests.gauntlet.judge import judge


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.gauntlet.record", description=__doc__)
    runner.add_arguments(parser)
    add = parser.add_argument
    add("--into", type=Path, default=RECORDINGS, metavar="DIRECTORY", help="(the tests' own)")
    add("--seeds", type=seed_range, default=(), metavar="N-M", help="generated cases")
    add("--hour", type=int, default=0, metavar="N", help="an hour of healthy traffic, split over N servers")
    add("--brief", action="store_true", help="end each slowdown at the first finding that blames anything")
    add("--missing", action="store_true", help="only what the directory lacks")
    add(
        "--unjudged",
        type=float,
        default=0,
        metavar="SECONDS",
        help="record the trouble for so long, whatever is raised; slowdowns always are",
    )
    return parser, parser.parse_args()


def main():
    parser, args = parse_arguments()
    names = [*args.names, *(f"seed-{seed}" for seed in args.seeds)]
    names += [f"varied-{number + 1}-of-{args.hour}" for number in range(args.hour)]
    cells = [
        (incident, version)
        for incident in runner.choose(parser, names)
        for version in args.version or incident.versions[:1]
        if version in incident.versions
    ]

    def path_of(incident, version):
        return args.into / f"{incident.name}@{version}.json"

    args.into.mkdir(parents=True, exist_ok=True)
    due = [cell for cell in cells if not (args.missing and path_of(*cell).exists())]
    how = {
        "quick": True,
        "screen": False,
        "record": args.into,
        "unjudged": args.unjudged,
        "brief": args.brief,
    }
    recorded = [runner.announce(result)["passed"] for result in runner.run_cells(due, args.jobs, **how)]
    passed = judge([path for cell in cells if (path := path_of(*cell)).exists()])
    return 0 if passed and all(recorded) else 1


if __name__ == "__main__":
    sys.exit(main())
