"""`make bench`: every measured figure in docs/performance.md. Run it on a quiet machine."""

import argparse
import importlib
import multiprocessing
import os
import platform
import sys

from mysqltop.sandbox import Sandbox
from tests.benchmarks.workload import allow_many_files

PARTS = (
    "peer",
    "digests",
    "size",
    "keys",
    "fleet",
    "trouble",
    "bastion",
    "serve",
    "scaling",
    "bystander",
    "faults",
    "soak",
    "overhead",
    "recording",
    "breakdown",
    "report",
    "slow_log",
)


def run(part, options):
    with Sandbox() as sandbox:
        importlib.import_module(f"tests.benchmarks.{part}").run(sandbox, options)


parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--seconds", type=int, default=20, help="measured in each round")
parser.add_argument("--record-seconds", type=int, default=120)
parser.add_argument("--fleet-seconds", type=int, default=360, help="before measuring, for windows to fill")
parser.add_argument("--log-megabytes", type=int, default=200, help="of the slow log")
parser.add_argument("--report-hours", type=float, default=24, help="of the recording to report on")
parser.add_argument(
    "--fleet-replicas", action=argparse.BooleanOptionalAction, default=True, help="70 targets are replicas"
)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(sorted(unknown))}")

allow_many_files()
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n", flush=True)
for part in options.parts or PARTS:
    # Some parts measure their own process's memory, which must not hold what an earlier part left.
    process = multiprocessing.get_context("fork").Process(target=run, args=(part, options))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"the part {part} failed")
