"""`mysqltop report`: write up the incidents in a recording."""

import sys
from argparse import ArgumentParser, Namespace

from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.past_options import add_past_arguments, chosen_range, open_paths
from mysqltop.cli.progress import Progress
from mysqltop.report.as_html import as_html
from mysqltop.report.as_json import as_json
from mysqltop.report.as_markdown import as_markdown
from mysqltop.report.build import build_report
from mysqltop.report.processes import usable_cores


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("markdown", "html", "json"), default="markdown", help="(markdown)"
    )
    parser.add_argument(
        "--rediagnose", action="store_true", help="diagnose every sample, even with the recorder's advisors"
    )
    add_past_arguments(parser)


def run(args: Namespace) -> int:
    advisors = options.load_advisors(args)
    reported = len(advisors.problems)
    past = open_paths(args, advisors)
    start, end = chosen_range(args, past)
    with Progress("diagnosing", start, end) as progress:
        report = build_report(
            past,
            advisors,
            start,
            end,
            servers=args.server,
            redact=args.redact,
            rediagnose=args.rediagnose,
            processes=usable_cores(),
            progress=progress,
        )
    for line in (*report.damage, *map(str, advisors.problems[reported:])):
        warn(line)
    if args.format == "json":
        sys.stdout.write(as_json(report))
    else:
        sys.stdout.write((as_html if args.format == "html" else as_markdown)(report, args.utc))
    return 0
