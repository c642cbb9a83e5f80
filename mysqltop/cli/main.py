"""The `mysqltop` command: choose the command, run it, and turn how it ends into an exit status."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from mysqltop import __version__
from mysqltop.cli.commands import COMMANDS, DEFAULT, build_parser, load
from mysqltop.cli.parser import Secret, hide_passwords, warn
from mysqltop.connect.address import hide_password
from mysqltop.errors import MysqltopError, UnreadableError, UsageError

INTERNAL_ERROR = 70
"""EX_SOFTWARE. Python's own 1 would tell a script that a finding reached --fail-on."""


def main(argv: Sequence[str] | None = None) -> int:
    words = [Secret(word) for word in (sys.argv[1:] if argv is None else argv)]
    if sys.platform == "win32":
        warn("Windows is not supported; run mysqltop under WSL, or on Linux or macOS")
        return UsageError.exit_status
    if argv is None:
        _hide_from_process_list(words)
    _survive_any_locale()
    try:
        status = _run(words)
        if sys.stdout:
            sys.stdout.flush()
    except MysqltopError as error:
        warn(hide_passwords(str(error), words))
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        _discard_output()
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        warn(hide_passwords(f"{where}{error.strerror or repr(error)}", words))
        _discard_output()
        return UnreadableError.exit_status
    except Exception:
        import traceback

        sys.stderr.write(hide_passwords(traceback.format_exc(), words))
        warn("this is a bug in mysqltop; please report it with the lines above")
        return INTERNAL_ERROR
    return status


def _run(words: Sequence[str]) -> int:
    if words in (["--version"], ["-V"]):
        print(f"mysqltop {__version__}")
        return 0
    command, rest = choose_command(words)
    try:
        args = build_parser(command or DEFAULT, named=command is not None).parse(rest)
    except SystemExit as done:  # --help
        return int(done.code or 0)
    with contextlib.ExitStack() as stack:
        if args.debug_log is not None:
            from mysqltop import debug_log

            stack.enter_context(
                debug_log.writing_to(args.debug_log, lambda text: hide_passwords(text, words))
            )
        status: int = load(command or DEFAULT).run(args)
    return status


def choose_command(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """The first word that names a command and is not an option's value, and the other words."""
    for at, word in enumerate(words):
        if word == "--":
            break
        if word not in COMMANDS:
            continue
        before = words[at - 1] if at else ""
        bare_option = "=" not in before if before.startswith("--") else len(before) == 2 and before[0] == "-"
        if not bare_option or build_parser(word).is_switch(before):
            return word, [*words[:at], *words[at + 1 :]]
    return None, list(words)


def _survive_any_locale() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _discard_output() -> None:
    """Send what stdout cannot take to /dev/null, or Python would complain of it again as it exits."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _hide_from_process_list(words: Sequence[str]) -> None:
    """Overwrite passwords in what `ps` shows, as the mysql client does. Only Linux allows it."""
    secrets = {os.fsencode(word): hidden for word in words if (hidden := hide_password(word)) != word}
    if not secrets:
        return
    with contextlib.suppress(OSError, ValueError, IndexError):
        arguments_at = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[45])
        shown = [
            os.fsencode(secrets[word])[: len(word)].ljust(len(word)) if word in secrets else word
            for word in Path("/proc/self/cmdline").read_bytes().split(b"\0")
        ]
        with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
            memory.seek(arguments_at)
            memory.write(b"\0".join(shown))
