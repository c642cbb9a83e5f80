"""The commands. Each is a module here with `add_arguments(parser)` and `run(args) -> int`."""

from importlib import import_module
from types import ModuleType

from mysqltop.cli.parser import Parser

DEFAULT = "console"
COMMANDS = {
    "console": "the live console (the default)",
    "snapshot": "sample twice, print, and exit",
    "record": "record to a file or directory, without a screen",
    "replay": "open a recording, a log or saved output in the console",
    "report": "write up the incidents in a recording, a log or saved output",
    "workload": "print where the time went: by statement, table, user and so on",
    "cut": "copy part of a recording, or all of it without literals",
    "serve": "serve /metrics for Prometheus",
    "doctor": "say what cannot be seen on a server, and what fixes it",
    "discover": "find the rest of a topology from one member",
    "compare": "show the variables that differ between servers",
    "advisors": "list the advisors, or explain one",
    "demo": "stage an incident on real, throwaway servers",
    "completion": "print the completion script for bash, zsh or fish",
}


def load(command: str) -> ModuleType:
    """Import a command's module, only when it runs, so that none pays for another's libraries."""
    return import_module(f"mysqltop.cli.{command}")


def build_parser(command: str, named: bool = True) -> Parser:
    """Build a command's parser. `named` is False when the default command runs without having been named."""
    if named:
        about = COMMANDS[command]
        parser = Parser(prog=f"mysqltop {command}", description=f"{about[0].upper()}{about[1:]}.")
    else:
        listing = "\n".join(f"  {name:<12}{about}" for name, about in COMMANDS.items())
        parser = Parser(
            prog="mysqltop",
            usage="mysqltop [COMMAND] [options] [TARGET ...]",
            description="Shows what is wrong with MySQL or MariaDB, who causes it and what to run.\n"
            "With no target, it connects as the mysql client would.\n\n"
            f"commands (each has its own --help):\n{listing}",
            epilog="exit status: 0 done, 1 a finding reached --fail-on, 2 wrong usage or configuration,\n"
            "3 a server or file could not be read",
        )
    load(command).add_arguments(parser)
    parser.add_argument("--debug-log", metavar="FILE", help="log statements, connections and tracebacks")
    if parser.usage is None and parser.get_default("client_options") is not None:
        parser.usage = "%(prog)s [options] [TARGET ...]"
    return parser
