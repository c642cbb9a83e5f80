"""`mysqltop advisors`: what can be found, and by which rule."""

import argparse
import shutil
import sys

from mysqltop.cli.options import add_advisor_arguments, load_advisors
from mysqltop.cli.parser import warn
from mysqltop.errors import UsageError, suggestion

UNLIMITED = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="explain this advisor")
    parser.add_argument("--markdown", action="store_true", help="print the whole catalogue as Markdown")
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit 2 if a plugin or the config has a mistake, such as a misspelt variable",
    )
    add_advisor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from mysqltop.advice import catalogue
    from mysqltop.advice.rules.misspelling import misspellings

    advisors = load_advisors(args)
    width = shutil.get_terminal_size().columns
    if args.id is not None and args.id not in advisors.by_id:
        hint = suggestion(args.id, advisors.by_id) or "; `mysqltop advisors` lists them"
        raise UsageError(f"there is no advisor named {args.id}{hint}")
    if args.markdown:
        print(catalogue.markdown([advisors.by_id[args.id]] if args.id else advisors.all))
    elif args.id:
        print(catalogue.explanation(advisors.by_id[args.id], advisors.settings, max(min(width, 100), 40)))
    else:
        print(catalogue.listing(advisors, width if sys.stdout.isatty() else UNLIMITED))
    if not args.strict:
        return 0
    misspelt = list(misspellings(advisors.all))
    for problem in misspelt:
        warn(str(problem))
    return UsageError.exit_status if advisors.problems or misspelt else 0
