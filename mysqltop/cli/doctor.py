"""`mysqltop doctor`: what cannot be seen on a server, and the GRANT or setting that fixes it."""

import asyncio
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.connect.target import Target
from mysqltop.doctor import report
from mysqltop.doctor.examine import examined, find_problems, probe
from mysqltop.errors import UnreadableError
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.sources.replication import heartbeat_source
from mysqltop.sources.source import Source
from mysqltop.sources.tables import ON_REQUEST
from mysqltop.text import named

SAMPLE_TIMEOUT = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sql",
        action="store_true",
        help="print every statement that sampling can send, and the least grants; with no server named, "
        "this connects to none",
    )
    options.add_connection_arguments(parser)
    options.add_advisor_arguments(parser)


def run(args: Namespace) -> int:
    names_a_server = args.targets or args.client_options or args.login_path or args.defaults_file or args.ssh
    targets = options.resolve_targets(args) if names_a_server or not args.sql else []
    monitor = Monitor(targets, options.load_advisors(args), args.interval)
    reached = asyncio.run(_consult(monitor, args))
    return 0 if reached == len(targets) else UnreadableError.exit_status


async def _consult(monitor: Monitor, args: Namespace) -> int:
    try:
        snapshots = await _sample(monitor, twice=not args.sql)
        if args.sql:
            _print_sql(monitor, snapshots, args.heartbeat_table)
        else:
            await _print_problems(monitor, snapshots)
        return len(snapshots)
    finally:
        await monitor.close()


async def _sample(monitor: Monitor, twice: bool) -> list[Snapshot]:
    """The servers that answer."""
    moment = await monitor.sample(timeout=SAMPLE_TIMEOUT)
    if twice and any(diagnosis.now.state == "up" for diagnosis in moment.values()):
        await asyncio.sleep(min(monitor.interval, 0.5))  # So that no rate is unknown for want of a reading.
        moment = await monitor.sample(timeout=SAMPLE_TIMEOUT)
    snapshots = [diagnosis.now for diagnosis in moment.values()]
    for snapshot in snapshots:
        if snapshot.state != "up":
            warn(named(snapshot.name, snapshot.frame.tick.error))
    return [snapshot for snapshot in snapshots if snapshot.state == "up"]


async def _print_problems(monitor: Monitor, snapshots: Sequence[Snapshot]) -> None:
    probes = await asyncio.gather(*(probe(monitor, snapshot) for snapshot in snapshots))
    topics = examined(monitor.advisors.topics)
    for number, (snapshot, probed) in enumerate(zip(snapshots, probes, strict=True)):
        if number:
            print()
        problems = find_problems(snapshot, monitor.sources, probed, topics)
        print(*report.describe(snapshot, probed.link, problems, topics), sep="\n")


def _print_sql(monitor: Monitor, snapshots: Sequence[Snapshot], heartbeat_table: str | None) -> None:
    def sources(*targets: Target) -> list[Source]:
        tables = dict.fromkeys(
            filter(None, (heartbeat_table, *(target.heartbeat_table for target in targets)))
        )
        return [*monitor.sources.values(), *map(heartbeat_source, tables), *ON_REQUEST]

    print(*report.list_statements(sources(*monitor.targets.values()), monitor.interval), sep="\n")
    for snapshot in snapshots:
        print(*report.list_grants(sources(monitor.targets[snapshot.name]), snapshot), sep="\n")
    if not snapshots:
        print(*report.list_grants(sources(*monitor.targets.values()), None), sep="\n")
