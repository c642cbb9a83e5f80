"""`mysqltop completion`: a shell's completion script, made from the commands' own parsers."""

import argparse
from typing import Any

from mysqltop.cli.commands import COMMANDS, DEFAULT, load
from mysqltop.cli.parser import Parser
from mysqltop.config.reader import find_config
from mysqltop.connect.target import TlsMode
from mysqltop.errors import UsageError

SHELLS = ("bash", "zsh", "fish")
_CHOICES = {"ssl_mode": list(TlsMode.__members__), "protocol": ["TCP", "SOCKET"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", choices=SHELLS, help="the shell to print it for")
    # The scripts ask for these at each key press, so they need no remaking when the config changes.
    parser.add_argument("--names", action="store_true", help=argparse.SUPPRESS)
    parser.epilog = (
        "bash: mysqltop completion bash > ~/.local/share/bash-completion/completions/mysqltop\n"
        "zsh:  mysqltop completion zsh > DIR/_mysqltop, where DIR is in $fpath\n"
        "fish: mysqltop completion fish > ~/.config/fish/completions/mysqltop.fish"
    )


def run(args: argparse.Namespace) -> int:
    if args.names:
        print(*_config_names(), sep="\n")
    elif args.shell:
        print(script(args.shell))
    else:
        raise UsageError(f"completion needs a shell: {', '.join(SHELLS)}")
    return 0


def _config_names() -> list[str]:
    try:
        config = find_config()
    except UsageError:
        return []  # A message here would land in the middle of the line being typed.
    return [f"@{name}" for name in (*config.groups, *config.servers)]


def script(shell: Any) -> str:
    import shtab

    hints = {"FILE": shtab.FILE, "PATH": shtab.FILE, "DIR": shtab.DIRECTORY}
    hints["TARGET"] = shtab.cmd("mysqltop completion --names")

    def fill(parser: argparse.ArgumentParser, command: str) -> None:
        load(command).add_arguments(parser)
        action: Any
        for action in parser._actions:
            action.choices = action.choices or _CHOICES.get(action.dest)
            if hint := hints.get(str(action.metavar or action.dest).upper()):
                action.complete = hint

    root = Parser(prog="mysqltop")
    fill(root, DEFAULT)
    root._actions = [action for action in root._actions if action.option_strings]
    root._positionals._group_actions.clear()
    commands = root.add_subparsers()
    for command, about in COMMANDS.items():
        fill(commands.add_parser(command, help=about, description=about), command)
    return shtab.complete(root, shell)
