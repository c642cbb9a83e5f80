"""The arguments with which `cut` and `report` choose a part of a recording."""

from argparse import ArgumentParser, Namespace

from mysqltop.cli import options
from mysqltop.errors import UsageError
from mysqltop.store.times import parse_range
from mysqltop.timeline import Past


def add_past_arguments(parser: ArgumentParser) -> None:
    about = (
        "a recording, a directory of them, saved InnoDB status (- reads the input) or a pt-stalk directory"
    )
    parser.add_argument("path", metavar="PATH", help=about)
    parser.add_argument("--since", metavar="TIME", help="leave out what came before: ISO 8601 or HH:MM:SS")
    parser.add_argument("--until", metavar="TIME", help="leave out what came after")
    parser.add_argument(
        "--server", action="append", metavar="NAME", help="only this server; it may be repeated"
    )
    parser.add_argument("--utc", action="store_true", help="read and show times in UTC, not local time")
    parser.add_argument("--redact", action="store_true", help="leave no literal in statements and errors")
    options.add_advisor_arguments(parser)


def chosen_range(args: Namespace, past: Past) -> tuple[float, float]:
    for server in args.server or ():
        if server not in past.servers:
            raise UsageError(f"{args.path} has no server named {server}; it has {', '.join(past.servers)}")
    start, end = parse_range(args.since, args.until, past, utc=args.utc)
    if not any(start <= past.step(server, end, 0) <= end for server in args.server or past.servers):
        raise UsageError(f"{args.path} has no sample in that time")
    return start, end
