"""`mysqltop snapshot`: print what the console would show, and exit."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from mysqltop.advice.engine import Advisors
from mysqltop.advice.finding import SEVERITY_RANK, Severity
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.past_options import add_path_arguments, open_paths
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.export.formats import FORMATS, renderer
from mysqltop.monitor import Monitor
from mysqltop.text import named
from mysqltop.timeline import Moment

FINDING_REACHED = 1
SCHEMA_TIMEOUT = 300.0


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 0):
        raise UsageError("a count must be a whole number above zero")
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="(text)")
    parser.add_argument(
        "--section", metavar="NAME", help="what csv prints: findings, lock_waits, ... (sessions)"
    )
    parser.add_argument(
        "--count", type=options.checked(_count), metavar="N", help="N snapshots; as json, one document a line"
    )
    parser.add_argument("--fail-on", choices=("warning", "critical"), help="exit 1 on such a finding")
    add_path_arguments(parser, "--from")
    parser.add_argument("--at", metavar="TIME", help="with --from: ISO 8601 or HH:MM:SS (the last moment)")
    parser.add_argument("--redact", action="store_true", help="leave no literal in statements and errors")
    parser.add_argument(
        "--schema", action="store_true", help="also run the checks on tables, over the 1,000 most written"
    )
    options.add_advisor_arguments(parser)
    options.add_connection_arguments(parser)


class _Output:
    """Prints moments, and remembers what they mean for the exit status."""

    def __init__(self, args: Namespace, advisors: Advisors) -> None:
        self._render = renderer(
            args.format, args.section, series=args.count is not None, plugin_topics=advisors.topics
        )
        self._fail_on: Severity | None = args.fail_on
        self._for_people = args.format == "text"
        self.status = 0

    def show(self, moment: Moment) -> None:
        sys.stdout.write(self._render(moment))
        sys.stdout.flush()
        ranks = [SEVERITY_RANK[finding.severity] for each in moment.values() for finding in each.findings]
        if self._fail_on and max(ranks, default=0) >= SEVERITY_RANK[self._fail_on]:
            self.status = max(self.status, FINDING_REACHED)

    def show_live(self, moment: Moment) -> None:
        unread = {name: each.now.frame.tick.error for name, each in moment.items() if each.now.state != "up"}
        for name, error in unread.items():
            warn(named(name, error))
            self.status = UnreadableError.exit_status
        # A refused login is its one line above; a program still gets its document.
        if (
            not self._for_people
            or len(unread) < len(moment)
            or any(not d.now.server.missing for d in moment.values())
        ):
            self.show(moment)


async def _read_schema(monitor: Monitor) -> None:
    from mysqltop.sources.tables import ON_REQUEST

    for server in monitor.targets:
        for source in ON_REQUEST:
            monitor.request(server, source)
    await monitor.sample(timeout=SCHEMA_TIMEOUT)


async def _from_servers(monitor: Monitor, output: _Output, count: int, schema: bool) -> None:
    time = asyncio.get_running_loop().time
    try:
        moment = await monitor.sample()
        if count == 1 and all(each.now.state != "up" for each in moment.values()):
            output.show_live(moment)
            return
        if schema:
            await _read_schema(monitor)
        due = time()
        for number in range(count):
            due = max(due + monitor.interval, time())
            await asyncio.sleep(due - time())
            output.show_live(await monitor.sample(everything=number == 0))
    finally:
        await monitor.close()


def _from_file(args: Namespace, advisors: Advisors) -> Iterator[Moment]:
    """The moments to print. With --count, that many ticks from --at, or else the last that many."""
    from mysqltop.store.moments import moment_at, redacted_moment_at
    from mysqltop.store.times import parse_time

    past = open_paths(args, advisors)
    if past.span is None:
        raise UnreadableError(f"{args.paths[0]} holds no complete sample")
    count, server = args.count or 1, past.servers[0]
    clock = parse_time(args.at, past) if args.at else past.span[1]
    if not args.at and count > 1:
        clock = past.step(server, clock, 1 - count)
    for _ in range(count):
        yield (redacted_moment_at if args.redact else moment_at)(past, clock, advisors)
        if (following := past.step(server, clock, 1)) <= clock:
            break
        clock = following
    for line in past.damage:
        warn(line)


def run(args: Namespace) -> int:
    if args.paths is None and args.at is not None:
        raise UsageError("--at goes with --from")
    if args.paths is not None and (args.targets or args.schema):
        raise UsageError("--from reads a file, so it takes no TARGET and no --schema")
    advisors = options.load_advisors(args)
    output = _Output(args, advisors)
    advisors.on_problem = warn
    if args.paths is not None:
        for moment in _from_file(args, advisors):
            output.show(moment)
    else:
        monitor = Monitor(options.resolve_targets(args), advisors, args.interval, redact=args.redact)
        asyncio.run(_from_servers(monitor, output, args.count or 1, args.schema))
    return output.status
