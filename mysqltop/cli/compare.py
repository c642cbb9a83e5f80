"""`mysqltop compare`: the variables that differ between servers."""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from mysqltop.cli import options
from mysqltop.cli.discover import read_once
from mysqltop.cli.parser import warn
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.model.compare import Difference, compare_variables
from mysqltop.model.section import source_unavailable
from mysqltop.text import one_line

WIDEST_COLUMN = 40


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(text)")
    parser.add_argument(
        "--all", action="store_true", help="also names, paths, and what only some servers have"
    )
    options.add_connection_arguments(parser)


def run(args: Namespace) -> int:
    targets = options.resolve_targets(args)
    if len(targets) < 2:
        raise UsageError("compare needs two or more servers")
    peers = {}
    for name, window in asyncio.run(read_once(targets)).items():
        if missing := source_unavailable(window.now.frame, "variables"):
            warn(f"{name}: {missing}")
        else:
            peers[name] = window
    if len(peers) > 1:
        differences = compare_variables(peers, everything=args.all)
        if args.format == "json":
            listed = [{"name": one.name, "values": one.values, "why": one.why} for one in differences]
            print(json.dumps({"schema": 1, "servers": list(peers), "differences": listed}))
        else:
            print("\n".join(_lines(differences)) or "No variable that matters differs.")
    return 0 if len(peers) == len(targets) else UnreadableError.exit_status


def _lines(differences: Sequence[Difference]) -> Iterator[str]:
    """The differences, as a line for each value: a column for each server would not fit a fleet."""
    for difference in differences:
        yield one_line(difference.name) + (f"  ({difference.why})" if difference.why else "")
        servers: dict[str, list[str]] = {}
        for server, value in difference.values.items():
            shown = "(no such variable)" if value is None else one_line(value) or "(empty)"
            servers.setdefault(shown, []).append(one_line(server))
        width = min(max(map(len, servers)), WIDEST_COLUMN)
        for shown, names in sorted(servers.items(), key=lambda item: -len(item[1])):
            yield f"    {shown:<{width}}  {', '.join(names)}"
