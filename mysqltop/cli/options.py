"""The options that several commands share, and what they resolve to."""

import argparse
import getpass
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from mysqltop.cli.parser import Secret, warn
from mysqltop.config.durations import read_duration
from mysqltop.config.reader import find_config
from mysqltop.config.types import Config
from mysqltop.connect.address import expand_home, parse_destination, parse_table
from mysqltop.connect.defaults import Selection, apply_option
from mysqltop.connect.resolver import Request, Resolver
from mysqltop.connect.target import Target, TlsMode
from mysqltop.errors import UsageError

if TYPE_CHECKING:
    from mysqltop.advice.engine import Advisors

T = TypeVar("T")

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.05, 86400.0

# The mysql client's options: flags, the name of the value (None for a switch), and help.
_LOGIN = (
    (("-h", "--host"), "HOST", "a server's host; localhost means its socket"),
    (("-P", "--port"), "PORT", "TCP port (3306)"),
    (("-S", "--socket"), "PATH", "Unix socket"),
    (("--protocol",), "TCP|SOCKET", "how to reach localhost"),
    (("-u", "--user"), "USER", "account name"),
    (("--skip-password",), None, "use no password, whatever the option files say"),
    (
        ("--enable-cleartext-plugin",),
        None,
        "let the server ask for the password as it is (tokens, PAM, LDAP)",
    ),
    (("--server-public-key-path",), "FILE", "the server's RSA key, for logins without TLS"),
    (("--get-server-public-key",), None, argparse.SUPPRESS),
)
_TLS = (
    (("--ssl-mode",), "MODE", ", ".join(TlsMode.__members__)),
    (("--ssl-ca",), "FILE", "the authorities to trust; implies VERIFY_CA"),
    (("--ssl-capath",), "DIR", "a directory of them"),
    (("--ssl-cert",), "FILE", "client certificate"),
    (("--ssl-key",), "FILE", "its key"),
    (("--ssl-crl",), "FILE", "revoked certificates"),
    (("--ssl-fp",), "HASH", "the fingerprint that the server's certificate must have"),
    (("--ssl-fplist",), "FILE", "a file of them"),
    (("--ssl-cipher",), "LIST", "ciphers, up to TLS 1.2"),
    (("--tls-version",), "LIST", "such as TLSv1.2,TLSv1.3"),
    (("--ssl",), None, argparse.SUPPRESS),
    (("--skip-ssl",), None, argparse.SUPPRESS),
    (("--ssl-verify-server-cert",), None, argparse.SUPPRESS),
    (("--skip-ssl-verify-server-cert",), None, argparse.SUPPRESS),
)


class _ClientOption(argparse.Action):
    """Keeps the mysql client's options in the order given, since a later one overrides an earlier."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, flag: Any = None) -> None:
        name = str(self.const)
        value = Secret(values) if isinstance(values, str) else None
        try:
            apply_option({}, name, value)
        except UsageError as error:
            raise argparse.ArgumentError(self, str(error)) from None
        namespace.client_options = (*namespace.client_options, (name, value))


def _add_client_options(group: Any, options: Sequence[tuple[tuple[str, ...], str | None, str]]) -> None:
    for flags, metavar, about in options:
        group.add_argument(
            *flags,
            action=_ClientOption,
            const=flags[-1].removeprefix("--"),
            nargs=None if metavar else 0,
            metavar=metavar,
            default=argparse.SUPPRESS,
            help=about,
        )


def checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse `type` from a function that raises UsageError."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except UsageError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_connection_arguments(parser: argparse.ArgumentParser) -> None:
    """TARGET..., the mysql client's options, --interval, --ssh, --read-only and --config."""
    parser.set_defaults(client_options=())
    about = "mysql://user:password@host:port, host[:port], a socket path, or @name from the config file"
    parser.add_argument("targets", nargs="*", type=Secret, metavar="TARGET", help=about)
    parser.add_argument(
        "--interval", type=checked(parse_interval), default=1.0, metavar="SECONDS", help="between samples (1)"
    )
    parser.add_argument("--read-only", action="store_true", help="never offer to change anything on a server")
    parser.add_argument(
        "--heartbeat-table",
        type=checked(parse_table),
        metavar="DB.TABLE",
        help="pt-heartbeat's table, for lag",
    )
    _add_config_argument(parser)

    login = parser.add_argument_group("connecting, as with the mysql client")
    _add_client_options(login, _LOGIN)
    # The parser turns -pSECRET and --password=SECRET into the hidden option, so -p never takes the next word.
    _add_client_options(login, [(("-p", "--password"), None, "ask for the password; -pSECRET gives it")])
    login.add_argument("--password-is", action=_ClientOption, const="password", help=argparse.SUPPRESS)
    login.add_argument("--login-path", metavar="NAME", help="a login saved by mysql_config_editor")
    login.add_argument("--defaults-file", metavar="FILE", help="read this option file and no other")
    login.add_argument("--defaults-extra-file", metavar="FILE", help="read this option file as well")
    login.add_argument(
        "--defaults-group-suffix", metavar="SUFFIX", help="also read [clientSUFFIX] and the like"
    )
    login.add_argument("--no-defaults", action="store_true", help="read no option file but the login paths")
    login.add_argument("--no-login-paths", action="store_true", help="do not read the login paths")

    secure = parser.add_argument_group("TLS and SSH")
    _add_client_options(secure, _TLS)
    secure.add_argument(
        "--ssh",
        type=checked(parse_destination),
        metavar="DESTINATION",
        help="connect from this host, by OpenSSH",
    )
    secure.add_argument("--ssh-config", metavar="FILE", help="for ssh to read instead of ~/.ssh/config")


def add_advisor_arguments(parser: argparse.ArgumentParser) -> None:
    _add_config_argument(parser)
    parser.add_argument(
        "--plugins",
        action="append",
        default=[],
        metavar="DIR",
        help="also load the advisors in this directory",
    )


def _add_config_argument(parser: argparse.ArgumentParser) -> None:
    if "--config" not in parser._option_string_actions:
        parser.add_argument("--config", metavar="FILE", help="instead of ~/.config/mysqltop/config.yaml")


def parse_duration(text: str) -> float:
    """`read_duration`, fit to be an argparse `type`."""
    try:
        return read_duration(text)
    except UsageError as error:
        raise _BadValueError(str(error)) from None


class _BadValueError(UsageError, argparse.ArgumentTypeError):
    """argparse adds the option's name to it; elsewhere it is a plain UsageError."""


def parse_interval(text: str) -> float:
    seconds = parse_duration(text)
    if not SHORTEST_INTERVAL <= seconds <= LONGEST_INTERVAL:
        raise UsageError(f"an interval must be from {SHORTEST_INTERVAL} seconds to a day")
    return seconds


def load_config(args: argparse.Namespace) -> Config:
    if not hasattr(args, "loaded_config"):
        args.loaded_config = find_config(getattr(args, "config", None))
    config: Config = args.loaded_config
    return config


def load_advisors(args: argparse.Namespace) -> "Advisors":
    """Load the advisors. What could not be loaded is reported on stderr, and costs only itself."""
    from mysqltop.advice import loader

    config = load_config(args)
    named = [expand_home(directory) for directory in getattr(args, "plugins", ())]
    for directory in named:
        if not os.path.isdir(directory):  # noqa: PTH112 (Path.is_dir can raise)
            raise UsageError(f"--plugins {directory}: no such directory")
    advisors = loader.load_advisors([*config.plugins, *named], config.advice)
    for problem in advisors.problems:
        warn(str(problem))
    return advisors


def resolve_targets(args: argparse.Namespace) -> list[Target]:
    """The servers that the command line names. Every prompt, for MySQL or SSH, comes here and never later."""
    resolver = _resolver(args)
    targets = resolver.resolve_all(args.targets, _ask_password)
    for warning in resolver.warnings:
        warn(warning)
    if any(target.ssh for target in targets):
        from mysqltop.connect.ssh import open_links

        open_links(targets, may_ask=bool(sys.stdin and sys.stdin.isatty()))
    return targets


def resolve_more(args: argparse.Namespace, text: str) -> list[Target]:
    """A target typed while the console runs, with the command line's options. It never prompts or prints."""
    return _resolver(args).resolve(text.strip())


def derive_target(args: argparse.Namespace, known: Target, host: str, port: int) -> Target:
    """A discovered server, with the login, TLS settings and SSH destination of the one that told of it."""
    target = known.at(host, port)
    return replace(target, read_only=target.read_only or _resolver(args).is_read_only(target))


def _resolver(args: argparse.Namespace) -> Resolver:
    if not hasattr(args, "resolver"):
        selection = Selection(
            no_defaults=args.no_defaults,
            no_login_paths=args.no_login_paths,
            file=args.defaults_file,
            extra_file=args.defaults_extra_file,
            group_suffix=args.defaults_group_suffix,
            login_path=args.login_path,
        )
        ssh_config = args.ssh_config and expand_home(args.ssh_config)
        request = Request(
            args.client_options, selection, args.ssh, ssh_config, args.read_only, args.heartbeat_table
        )
        args.resolver = Resolver(request, load_config(args))
    resolver: Resolver = args.resolver
    return resolver


def _ask_password() -> str:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY))
    except OSError:
        # With no terminal the mysql client reads a line of its input, too.
        if line := sys.stdin.readline() if sys.stdin else "":
            return line.rstrip("\r\n")
    else:
        try:
            return getpass.getpass("Enter password: ")
        except (EOFError, UnicodeDecodeError):
            print(file=sys.stderr)
    raise UsageError("a password is to be typed, but none could be read")
