"""`mysqltop completion`: Tab in bash, zsh and fish.

The first word may be a command or a target, and options may come before either, which a generated script
cannot express. So each script only hands the line to mysqltop, whose own parsers say what may come next.
The line goes in the environment, because it may hold a password.
"""

import argparse
import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence

from mysqltop.cli.commands import COMMANDS, DEFAULT, build_parser
from mysqltop.cli.main import choose_command
from mysqltop.config.reader import find_config
from mysqltop.connect.target import TlsMode
from mysqltop.errors import UsageError
from mysqltop.text import one_line

FILES, DIRECTORIES = ":files", ":directories"

SCRIPTS = {
    "bash": r"""
_mysqltop() {
    local offer
    COMPREPLY=()
    while IFS=$'\t' read -r offer _; do
        case $offer in
            :files) compopt -o default 2>/dev/null ;;
            :directories) compopt -o dirnames 2>/dev/null ;;
            *) COMPREPLY+=("$offer") ;;
        esac
    done < <(MYSQLTOP_LINE=${COMP_LINE:0:COMP_POINT} MYSQLTOP_WORD=$2 mysqltop completion --offer 2>/dev/null)
}
complete -F _mysqltop mysqltop
""",
    "zsh": r"""
#compdef mysqltop
_mysqltop() {
    local line="${words[1,CURRENT-1]} $PREFIX"
    local -a offers
    compset -P '--*='
    offers=(${(f)"$(MYSQLTOP_LINE=$line MYSQLTOP_WORD=$PREFIX mysqltop completion --offer 2>/dev/null)"})
    case $offers[1] in
        :files) _files ;;
        :directories) _files -/ ;;
        *) offers=("${(@)${(@)offers//:/\\:}/$'\t'/:}"); _describe mysqltop offers ;;
    esac
}
if [[ $funcstack[1] == _mysqltop ]]; then _mysqltop "$@"; else compdef _mysqltop mysqltop; fi
""",
    "fish": r"""
function __mysqltop_offer
    set -lx MYSQLTOP_LINE (commandline -cp | string collect)
    set -l offers (mysqltop completion --offer 2>/dev/null)
    set -l option (commandline -ct | string match -r -- '^--[^=]*=')
    set -l path (commandline -ct | string replace -r -- '^--[^=]*=' '')
    switch "$offers[1]"
        case :files
            string join \n -- "$option"(__fish_complete_path "$path")
        case :directories
            string join \n -- "$option"(__fish_complete_directories "$path")
        case '*'
            string join \n -- $offers
    end
end
complete -c mysqltop -f -a '(__mysqltop_offer)'
""",
}
_PATHS = {"FILE": FILES, "PATH": FILES, "DIR": DIRECTORIES}
_CHOICES = {"ssl_mode": tuple(TlsMode.__members__), "protocol": ("TCP", "SOCKET")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", choices=tuple(SCRIPTS), help="the shell to print it for")
    parser.add_argument("--offer", action="store_true", help=argparse.SUPPRESS)
    parser.epilog = (
        'bash, in ~/.bashrc:              eval "$(mysqltop completion bash)"\n'
        'zsh, in ~/.zshrc after compinit: eval "$(mysqltop completion zsh)"\n'
        "fish, once:  mysqltop completion fish > ~/.config/fish/completions/mysqltop.fish"
    )


def run(args: argparse.Namespace) -> int:
    if args.offer:
        *before, word = _split(os.environ.get("MYSQLTOP_LINE", ""))
        # A shell may break words at = or :, and then replaces only the last piece.
        kept = word.removesuffix(os.environ.get("MYSQLTOP_WORD", word))
        for offer, about in offers(before[1:], word).items():
            print(offer.removeprefix(kept) + (f"\t{one_line(about, 70)}" if about else ""))
    elif args.shell:
        print(SCRIPTS[args.shell].strip())
    else:
        raise UsageError(f"completion needs a shell: {', '.join(SCRIPTS)}")
    return 0


def _split(line: str) -> list[str]:
    """The line's words. The last is the one being typed, which may be empty or within quotes."""
    for closing in ("", "'", '"'):
        with contextlib.suppress(ValueError):
            *words, last = shlex.split(f"{line}x{closing}")
            return [*words, last[:-1]]
    return [""]


def offers(before: Sequence[str], word: str) -> Mapping[str, str]:
    """What the word may become, each with its description; or FILES or DIRECTORIES."""
    command, rest = choose_command(before)
    parser = build_parser(command or DEFAULT)
    options = parser._option_string_actions
    name, equals, _ = word.partition("=")
    found: dict[str, str] = {}
    if equals and name in options:
        found = _values(options[name], f"{name}=")
    elif rest and rest[-1] in options and not parser.is_switch(rest[-1]):
        found = _values(options[rest[-1]])
    elif word.startswith("-"):
        shown = ((flag, action) for flag, action in options.items() if action.help != argparse.SUPPRESS)
        found = {flag: (action.help or "") % vars(action) for flag, action in shown if flag.startswith("--")}
    else:
        found = {} if command else dict(COMMANDS)
        for action in parser._actions:
            if action.metavar == "TARGET":
                found |= {FILES: ""} if word.startswith(("/", ".", "~")) else _config_names(before)
            elif not action.option_strings:
                found |= _values(action)
    if paths := found.keys() & {FILES, DIRECTORIES}:
        return {paths.pop(): ""}
    return {offer: about for offer, about in found.items() if offer.startswith(word)}


def _values(action: argparse.Action, prefix: str = "") -> dict[str, str]:
    if kind := _PATHS.get(str(action.metavar or action.dest).upper()):
        return {kind: ""}
    return {f"{prefix}{choice}": "" for choice in action.choices or _CHOICES.get(action.dest, ())}


def _config_names(words: Sequence[str]) -> dict[str, str]:
    pieces = [piece for word in words for piece in word.split("=", 1)]
    named = pieces[pieces.index("--config") + 1 :][:1] if "--config" in pieces else []
    try:
        config = find_config(*named)
    except UsageError:
        return {}
    return {f"@{name}": "group" for name in config.groups} | {f"@{name}": "server" for name in config.servers}
