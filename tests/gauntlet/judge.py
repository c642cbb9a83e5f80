"""Replay recorded cases through today's advisors, and print what was raised when."""

import argparse
import sys
from collections import Counter, defaultdict
from fnmatch import fnmatch
from pathlib import Path

from tests.gauntlet.case import RECORDINGS, cases_in
from tests.gauntlet.replay import Replay

VERDICTS = ("right", "wrong", "missed")
LEAST_RIGHT, MOST_WRONG = 0.9, 0.02


def is_generated(case):
    return case.name.startswith("seed-")


def report(replay, whole):
    case = replay.case
    verdict = replay.verdict if is_generated(case) else "FAIL" if replay.fault else "pass"
    timing = "" if replay.seconds is None else f" after {replay.seconds:.1f} s"
    lines = [f"{verdict} {case.stem}{timing}" + (f": {replay.fault}" if replay.fault else "")]
    if whole or is_generated(case):
        lines.append(f"  {case.about}")
    if case.harm:
        hurts = case.harm.deserves_warning or case.expectations[0].severity == "info"
        lines.append(f"  {case.harm}" + ("" if hurts else " (too little for a warning)"))
    return "\n".join(filter(None, [*lines, replay.story(whole)]))


def tally(verdicts):
    """A Markdown table of the generated cases, from a Counter of verdicts for each kind of cause."""
    rows = [*sorted(verdicts.items()), ("All", sum(verdicts.values(), Counter()))]
    lines = ["| Cause | Right | Wrong | Missed |", "|---|---|---|---|"]
    return "\n".join(
        lines + [f"| {kind} | " + " | ".join(str(n[v]) for v in VERDICTS) + " |" for kind, n in rows]
    )


def judge(paths, whole=False):
    """Print each case's story and the totals, and return whether the rules are met."""
    passed, verdicts, calm = [], defaultdict(Counter), 0.0
    for path in paths:
        replay = Replay(path)
        print(report(replay, whole), flush=True)
        if is_generated(replay.case):
            verdicts[replay.case.topic][replay.verdict] += 1
        else:
            passed.append(not replay.fault)
        if not replay.case.expectations and not replay.fault:
            calm += replay.moments[-1][0] - replay.moments[0][0]
    if passed:
        print(f"\n{sum(passed)} of {len(passed)} cases passed.")
    if calm:
        print(f"Healthy servers raised no false alarm in {calm / 60:.0f} minutes.")
    if verdicts:
        print(f"\n{tally(verdicts)}")
    total = sum(verdicts.values(), Counter())
    seeds = total.total()
    return all(passed) and total["right"] >= LEAST_RIGHT * seeds and total["wrong"] <= MOST_WRONG * seeds


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.gauntlet.judge", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as hot-row, 'index-*' or '*@5.7'")
    parser.add_argument("--from", dest="directory", type=Path, default=RECORDINGS, help="(the tests' own)")
    parser.add_argument("--show", action="store_true", help="with each finding's evidence and fixes")
    args = parser.parse_args()
    patterns = [name if "@" in name else f"{name}@*" for name in args.names or ["*"]]
    paths = [path for path in cases_in(args.directory) if any(fnmatch(path.stem, each) for each in patterns)]
    if not paths:
        parser.error(f"{args.directory} holds no such case")
    return 0 if judge(paths, args.show) else 1


if __name__ == "__main__":
    sys.exit(main())
