"""`mysqltop replay PATH`: the console over a recording or saved text."""

import argparse

from mysqltop.cli import options
from mysqltop.cli.console import add_screen_arguments
from mysqltop.cli.past_options import add_path_arguments, open_paths
from mysqltop.sources.error_log import EPISODES
from mysqltop.sources.slow_log import CALLS
from mysqltop.timeline import Past


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path_arguments(parser)
    parser.add_argument("--at", metavar="TIME", help="where to start: ISO 8601, or HH:MM:SS in the recording")
    options.add_advisor_arguments(parser)
    add_screen_arguments(parser)


def _first_logged_trouble(past: Past) -> float | None:
    """Where to open a log, whose first line says nothing. Any other past opens at its start."""
    window = past.window_at(past.servers[0], past.span[0]) if past.span else None
    if not window or {EPISODES.name, CALLS.name}.isdisjoint(window.now.frame.latest):
        return None
    began = [mark for mark in past.marks if mark.kind == "began" and mark.id != "slow-log-only"]
    return min(began, key=lambda mark: mark.severity == "info").clock if began else None


def run(args: argparse.Namespace) -> int:
    import asyncio

    from mysqltop.store.times import parse_time
    from mysqltop.tui.launch import need_terminal, replay_console, show
    from mysqltop.tui.preferences import load_preferences

    preferences = load_preferences(options.load_config(args), args.theme)
    preferences.utc = args.utc
    advisors = options.load_advisors(args)
    past = open_paths(args, advisors)
    preferences.notes = past.notes
    at = _first_logged_trouble(past) if args.at is None else parse_time(args.at, past, utc=args.utc)
    console = replay_console(past, advisors, at, preferences)
    need_terminal()
    return asyncio.run(show(console))
