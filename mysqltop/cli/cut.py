"""`mysqltop cut`: copy part of a recording to a new one, redacted if asked."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mysqltop import units
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.past_options import add_past_arguments, chosen_range, open_paths
from mysqltop.cli.progress import Progress
from mysqltop.store.excerpt import write_excerpt


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the new recording")
    add_past_arguments(parser)


def run(args: Namespace) -> int:
    advisors = options.load_advisors(args)
    past = open_paths(args, advisors)
    start, end = chosen_range(args, past)
    with Progress("copying", start, end) as progress:
        ticks = write_excerpt(
            past,
            Path(args.output),
            start,
            end,
            servers=args.server,
            redact_for=advisors if args.redact else None,
            progress=progress,
        )
    for line in past.damage:
        warn(line)
    warn(f"wrote {units.plural(ticks, 'sample')} to {args.output}")
    return 0
