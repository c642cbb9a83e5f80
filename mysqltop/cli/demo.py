"""`mysqltop demo [INCIDENT]`: real throwaway servers with a staged incident."""

import argparse
from pathlib import Path

from mysqltop.cli import options
from mysqltop.cli.console import add_screen_arguments
from mysqltop.cli.parser import warn
from mysqltop.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from mysqltop.sandbox.install import INSTALLABLE

    about = "what to stage (row-lock-wait)"
    parser.add_argument("incident", nargs="?", default="row-lock-wait", metavar="INCIDENT", help=about)
    parser.add_argument("--list", action="store_true", help="list the incidents")
    server = parser.add_mutually_exclusive_group()
    about = "mariadb must be on the system; the others are downloaded when first needed"
    server.add_argument("--server", choices=INSTALLABLE, help=about)
    server.add_argument("--mysqld", type=Path, metavar="FILE", help="use this server program instead")
    options.add_advisor_arguments(parser)
    add_screen_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import asyncio

    from mysqltop.monitor import Monitor
    from mysqltop.sandbox import Sandbox
    from mysqltop.sandbox.demo import Demo, catalogue, choose
    from mysqltop.tui.launch import live_console, need_terminal, show
    from mysqltop.tui.preferences import load_preferences

    if args.list:
        print(catalogue())
        return 0
    incident, program = choose(args.incident, args.mysqld or args.server)
    try:
        need_terminal()
    except UsageError:
        raise UsageError("the demo opens the console, which needs a terminal") from None
    preferences = load_preferences(options.load_config(args), args.theme)
    preferences.utc = args.utc
    monitor = Monitor([], options.load_advisors(args))

    async def watch(demo: Demo) -> int:
        await demo.begin()
        warn(f"to log in meanwhile: mysql --defaults-file={demo.stage.server.client_file()}")
        console = live_console(monitor, preferences)
        if demo.on_one_server:
            console.navigator.go("overview", fleet=True)
        demo.tell = lambda text, role: console.call_later(console.show_notice, text, role)
        async with monitor:
            return await show(console)

    warn(f"starting throwaway servers for {incident.name}; they are removed when you quit")
    with Sandbox() as sandbox:
        return asyncio.run(watch(Demo(sandbox, incident, program, monitor)))
