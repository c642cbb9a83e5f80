"""`mysqltop record`: sample into a file or a rotating directory, without a screen."""

import asyncio
import re
from argparse import ArgumentParser, Namespace
from math import inf
from pathlib import Path

from mysqltop import units
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.unattended import sample_until_stopped
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Update
from mysqltop.store.output import DirectoryOutput, FileOutput
from mysqltop.store.recorder import Recorder
from mysqltop.text import named

SMALLEST_CAP = 2**20


def parse_size(text: str) -> int:
    size = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,6})?) ?([KMGT]?)(?:I?B)?", text.strip().upper())
    if not size:
        raise UsageError("a size is written like 500M or 10G")
    total = int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " "))
    if total < SMALLEST_CAP:
        raise UsageError("a size cap must be at least 1M")
    return total


def _period(text: str) -> float:
    if (seconds := options.parse_duration(text)) <= 0:
        raise UsageError("it must be more than zero")
    return seconds


def add_arguments(parser: ArgumentParser) -> None:
    period = options.checked(_period)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a new file, or a directory in which files rotate",
    )
    parser.add_argument("--duration", type=period, metavar="TIME", help="stop after this long, as in 10m")
    parser.add_argument(
        "--keep", type=period, metavar="TIME", help="delete older files of the directory, as in 7d"
    )
    parser.add_argument(
        "--max-size",
        type=options.checked(parse_size),
        metavar="SIZE",
        help="the directory's size cap, as in 10G",
    )
    parser.add_argument("--redact", action="store_true", help="leave no literal in statements and errors")
    options.add_advisor_arguments(parser)
    options.add_connection_arguments(parser)


def _open_output(args: Namespace) -> FileOutput:
    if args.output in ("", "-"):
        raise UsageError("-o takes the name of a file or a directory")
    path = Path(args.output)
    if path.is_dir() or args.output.endswith("/") or args.keep or args.max_size:
        return DirectoryOutput(path, args.keep or inf, args.max_size or inf)
    return FileOutput(path)


class _Outages:
    """Says when a server stops or starts answering, which under systemd reaches the journal."""

    def __init__(self) -> None:
        self.answered: set[str] = set()
        self._states: dict[str, str] = {}

    def observe(self, update: Update) -> None:
        tick = update.tick
        if tick.state != self._states.get(tick.server, "up"):
            warn(f"{tick.server} answers again" if tick.state == "up" else named(tick.server, tick.error))
        self._states[tick.server] = tick.state
        for mark in update.marks:
            if mark.kind == "failover" and not tick.proxied:
                warn(f"{tick.server}: {mark.text}")
        if tick.state == "up":
            self.answered.add(tick.server)


def run(args: Namespace) -> int:
    advisors = options.load_advisors(args)
    advisors.on_problem = warn
    monitor = Monitor(options.resolve_targets(args), advisors, args.interval, redact=args.redact)
    recorder, outages = Recorder(_open_output(args), warn, advisors=advisors), _Outages()
    monitor.subscribe(recorder.append)
    monitor.subscribe(outages.observe)
    warn(f"recording {units.plural(len(monitor.targets), 'server')} to {args.output}")
    try:
        asyncio.run(sample_until_stopped(monitor, args.duration))
    finally:
        recorder.close()
    warn(f"recorded {units.plural(recorder.ticks, 'sample')}")
    if silent := [name for name in monitor.targets if name not in outages.answered]:
        raise UnreadableError(f"{', '.join(silent)} never answered")
    return 0
