"""`mysqltop workload`: print where the time went, on live servers or in files."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from math import inf

from mysqltop.advice.engine import Advisors
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.past_options import add_path_arguments, chosen_range, open_paths
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.export.document import Document
from mysqltop.export.workload import WRITERS, server_workload
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.monitor import Monitor
from mysqltop.store.rewind import Rewind
from mysqltop.store.times import parse_range
from mysqltop.text import named

DEFAULT_DURATION = 10.0


def _duration(text: str) -> float:
    if (seconds := options.parse_duration(text)) <= 0:
        raise UsageError("it must be more than zero")
    return seconds


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--by", choices=SLICES, default="statement", help="(statement)")
    parser.add_argument("--format", choices=tuple(WRITERS), default="text", help="(text)")
    parser.add_argument(
        "--duration", type=options.checked(_duration), metavar="TIME", help="how long to watch servers (10s)"
    )
    add_path_arguments(parser, "--from")
    parser.add_argument("--since", metavar="TIME", help="with --from: ISO 8601 or HH:MM:SS (its start)")
    parser.add_argument("--until", metavar="TIME", help="with --from: the period's end")
    parser.add_argument(
        "--against", metavar="TIME", help="with --from: compare with the equally long period that begins then"
    )
    parser.add_argument(
        "--server", action="append", metavar="NAME", help="with --from: only this server; it may be repeated"
    )
    parser.add_argument("--utc", action="store_true", help="read times in UTC, not local time")
    parser.add_argument("--redact", action="store_true", help="leave no literal and no comment in statements")
    options.add_advisor_arguments(parser)
    options.add_connection_arguments(parser)


async def _watch(monitor: Monitor, duration: float) -> None:
    """Read everything at both ends, so that the counters cover the whole time."""
    time = asyncio.get_running_loop().time
    try:
        moment = await monitor.sample()
        if all(each.now.state == "down" for each in moment.values()):
            return
        due, end = time(), time() + duration
        while (due := max(due + monitor.interval, time())) < end - monitor.interval / 2:
            await asyncio.sleep(due - time())
            await monitor.sample(everything=False)
        await asyncio.sleep(end - time())
        await monitor.sample()
    finally:
        await monitor.close()


def _from_servers(args: Namespace) -> tuple[list[Document], int]:
    # Nothing is diagnosed, so no advisor need take time or ask for anything.
    monitor = Monitor(options.resolve_targets(args), Advisors([]), args.interval, redact=args.redact)
    past = Rewind(seconds=inf, limit=inf)
    monitor.subscribe(past.append)
    asyncio.run(_watch(monitor, args.duration or DEFAULT_DURATION))
    servers, status = [], 0
    for name, diagnosis in monitor.moment.items():
        workload, tick = past.workload(name, exact=True), diagnosis.now.frame.tick
        if tick.state != "up" or not workload.seconds:
            warn(named(name, tick.error or "its statements could not be read: see `mysqltop doctor`"))
            status = UnreadableError.exit_status
        servers.append(server_workload(name, workload, args.by) | {"state": tick.state, "error": tick.error})
    return servers, status


def _from_files(args: Namespace) -> tuple[list[Document], int]:
    past = open_paths(args, options.load_advisors(args))
    start, end = chosen_range(args, past)
    other = None if args.against is None else parse_range(args.against, None, past, utc=args.utc)[0]
    servers = []
    for name in dict.fromkeys(args.server or past.servers):
        workload = past.workload(name, start, end, exact=True)
        against = None if other is None else past.workload(name, other, other + end - start, exact=True)
        if against and workload.seconds and not against.seconds:
            raise UsageError(f"nothing is known of {name}'s statements in the period of --against")
        servers.append(server_workload(name, workload, args.by, against))
    for line in past.damage:
        warn(line)
    return servers, 0


def run(args: Namespace) -> int:
    if args.paths is None:
        for option in ("since", "until", "against", "server"):
            if getattr(args, option) is not None:
                raise UsageError(f"--{option} goes with --from")
    elif args.targets or args.duration:
        raise UsageError("--from reads a file, so it takes no TARGET and no --duration")
    if args.redact and args.by == "tag":
        raise UsageError("--redact leaves out comments, so there are no tags to list")
    servers, status = _from_servers(args) if args.paths is None else _from_files(args)
    # A refused login is its one line; a program still gets its document.
    if args.format != "text" or not status or any(server["watched_seconds"] for server in servers):
        sys.stdout.write(WRITERS[args.format]({"schema": 1, "servers": servers}))
    return status
