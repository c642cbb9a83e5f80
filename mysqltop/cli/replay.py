"""`mysqltop replay PATH`: the console over a recording or saved text."""

import argparse

from mysqltop.cli import options
from mysqltop.cli.console import add_screen_arguments
from mysqltop.cli.past_options import add_path_arguments, open_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path_arguments(parser)
    parser.add_argument("--at", metavar="TIME", help="where to start: ISO 8601, or HH:MM:SS in the recording")
    options.add_advisor_arguments(parser)
    add_screen_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import asyncio

    from mysqltop.store.times import parse_time
    from mysqltop.tui.launch import need_terminal, replay_console, show
    from mysqltop.tui.preferences import load_preferences

    preferences = load_preferences(options.load_config(args), args.theme)
    preferences.utc = args.utc
    advisors = options.load_advisors(args)
    past = open_paths(args, advisors)
    at = None if args.at is None else parse_time(args.at, past, utc=args.utc)
    console = replay_console(past, advisors, at, preferences)
    need_terminal()
    return asyncio.run(show(console))
