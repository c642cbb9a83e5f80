"""`mysqltop [TARGET...]`: the live console."""

import argparse
import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mysqltop.cli import options

if TYPE_CHECKING:
    from mysqltop.connect.target import Target


def add_screen_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("screen")
    group.add_argument(
        "--theme", metavar="NAME", help="dark, light, high-contrast, colour-blind, terminal, or one of yours"
    )
    group.add_argument("--utc", action="store_true", help="show times in UTC")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_connection_arguments(parser)
    options.add_advisor_arguments(parser)
    add_screen_arguments(parser)
    parser.add_argument(
        "--history", type=Path, metavar="PATH", help="a recording or a recorder's directory, to rewind into"
    )


def run(args: argparse.Namespace) -> int:
    return watch(args, options.resolve_targets(args))


def watch(args: argparse.Namespace, targets: "Sequence[Target]") -> int:
    """The console for these targets, with the config, plugins and theme that `args` name."""
    # Starting makes many objects and no garbage, so looking for any would be a fifth of the wait.
    gc.disable()
    try:
        return _watch(args, targets)
    finally:
        gc.enable()


def _watch(args: argparse.Namespace, targets: "Sequence[Target]") -> int:
    import asyncio

    from mysqltop.tui.launch import run_console
    from mysqltop.tui.logins import Logins
    from mysqltop.tui.preferences import load_preferences

    preferences = load_preferences(options.load_config(args), args.theme)
    preferences.utc = args.utc
    logins = Logins()
    if hasattr(args, "targets"):
        logins = Logins(partial(options.resolve_more, args), partial(options.derive_target, args))
    interval = getattr(args, "interval", 1.0)
    advisors, history = options.load_advisors(args), getattr(args, "history", None)
    return asyncio.run(run_console(targets, advisors, interval, preferences, logins, history))
