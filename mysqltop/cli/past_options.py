"""The arguments with which commands choose files, and a part of them."""

import re
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

from mysqltop.advice.engine import Advisors
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.progress import Progress
from mysqltop.errors import UsageError
from mysqltop.store.times import parse_range
from mysqltop.timeline import Past

if TYPE_CHECKING:
    from mysqltop.store.recording.past import StoredPast


def _zone(text: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        if re.fullmatch(r"[-+]\d\d:?\d\d", text):
            return datetime.strptime(text, "%z").tzinfo or UTC
        return UTC if text.upper() == "UTC" else ZoneInfo(text)
    except (ValueError, KeyError, OSError):
        raise UsageError("a time zone must look like UTC, Europe/Warsaw or +02:00") from None


def add_path_arguments(parser: ArgumentParser, option: str | None = None) -> None:
    """Add PATH..., as an option's values if `option` names one, and --timezone."""
    about = "recordings, logs, saved SHOW output or a Percona tool's directory; - is standard input"
    if option:
        parser.add_argument(option, dest="paths", action="extend", nargs="+", metavar="FILE", help=about)
    else:
        parser.add_argument("paths", nargs="+", metavar="PATH", help=about)
    parser.add_argument(
        "--timezone",
        type=options.checked(_zone),
        metavar="ZONE",
        help="the server's, for times in a file that name none (this machine's)",
    )


def open_paths(args: Namespace, advisors: Advisors) -> "StoredPast":
    """Open the files as one timeline, showing progress, and say on stderr what was assumed."""
    from mysqltop.store.open import open_past

    with Progress("reading", 0, 1) as progress:
        past = open_past(args.paths, advisors, zone=args.timezone, progress=progress)
    for line in past.notes:
        warn(line)
    return past


def add_past_arguments(parser: ArgumentParser) -> None:
    add_path_arguments(parser)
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
            raise UsageError(
                f"{args.paths[0]} has no server named {server}; it has {', '.join(past.servers)}"
            )
    start, end = parse_range(args.since, args.until, past, utc=args.utc)
    if not any(start <= past.step(server, end, 0) <= end for server in args.server or past.servers):
        raise UsageError(f"{args.paths[0]} has no sample in that time")
    return start, end
