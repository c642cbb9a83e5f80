"""From what the user typed to Targets.

Later wins: the environment, the option files, the login path, the config file, the command line's options,
and last what the target itself spells out.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from mysqltop.config.files import FileError
from mysqltop.config.types import Config, Server
from mysqltop.connect.address import expand_home, parse_address
from mysqltop.connect.defaults import ASK, Defaults, Selection, apply_option, default_socket, default_user
from mysqltop.connect.fingerprints import pins_of
from mysqltop.connect.target import Target, TlsMode
from mysqltop.errors import UsageError

_ADDRESS = ("host", "port", "socket")


@dataclass(frozen=True)
class Request:
    """The command line's connection options."""

    options: Sequence[tuple[str, str | None]] = field(default=(), repr=False)
    """The mysql client's, in the order given."""
    selection: Selection = field(default_factory=Selection)
    ssh: str | None = None
    ssh_config: str | None = None
    read_only: bool = False
    heartbeat_table: str | None = None


class Resolver:
    def __init__(self, request: Request, config: Config) -> None:
        self.warnings: list[str] = []
        self._request, self._config = request, config
        self._defaults = Defaults(self.warnings.append)
        self._ask: Callable[[], str] | None = None
        self._answer: str | None = None
        self._given = {name: value for name, value in request.options if name in _ADDRESS and value}

    def resolve_all(self, words: Sequence[str], ask: Callable[[], str]) -> list[Target]:
        """The command line's targets, each under a name of its own. Only this may `ask` for a password."""
        self._ask = ask
        try:
            targets = [target for word in words for target in self.resolve(word)]
            socket = self._given.get("socket")
            if not words or "host" in self._given or (socket and all(t.socket != socket for t in targets)):
                targets.insert(0, self._unnamed({k: v for k, v in self._given.items() if k != "port"}))
        finally:
            self._ask = None
        named: dict[str, Target] = {}
        for target in dict.fromkeys(targets):
            names = (target.name, f"{target.user}@{target.name}", f"{target.name}#{len(named) + 1}")
            name = next(name for name in names if name not in named)
            named[name] = replace(target, name=name)
        return list(named.values())

    def resolve(self, word: str) -> list[Target]:
        if word.startswith("@"):
            return [self._named(server) for server in self._config.select(word[1:])]
        return [self._unnamed(parse_address(word))]

    def is_read_only(self, target: Target) -> bool:
        """Tell whether the config marks this server read-only, also when it is reached by its address."""
        if self._request.read_only or self._config.read_only:
            return True
        return any(server.read_only and _is_at(server, target) for server in self._config.servers.values())

    def _unnamed(self, spelt: Mapping[str, str]) -> Target:
        request = self._request
        target = self._build(self._defaults.read(request.selection), spelt, request.ssh, Server(""))
        return replace(target, read_only=self.is_read_only(target))

    def _named(self, server: Server) -> Target:
        selection = self._request.selection
        own = structs.replace(
            selection,
            no_defaults=selection.no_defaults and not server.option_file,
            file=server.option_file or selection.file,
            group_suffix=selection.group_suffix or server.group_suffix,
            login_path=selection.login_path or server.login_path,
        )
        try:
            options = self._defaults.read(own)
            for name, value in server.options.items():
                apply_option(options, name, value)
            address = {name: value for name, value in server.options.items() if name in _ADDRESS}
            has_own_file = server.option_file or server.login_path or server.group_suffix
            if not (address.keys() & {"host", "socket"} or (has_own_file and self._names_a_server(own))):
                address = parse_address(server.name) | address
            target = self._build(options, address, self._request.ssh or server.ssh, server)
        except FileError:
            raise
        except UsageError as error:
            raise FileError(self._config.document.file, server.line, f"{server.name}: {error}") from None
        return replace(target, name=server.name, read_only=self._request.read_only or server.read_only)

    def _names_a_server(self, selection: Selection) -> bool:
        """Whether a server's own option file, group or login path says where the server is."""
        common = () if selection.file else self._defaults.options(self._request.selection)
        return any(
            option.name in ("host", "socket") and option not in common
            for option in self._defaults.options(selection)
        )

    def _build(
        self, options: dict[str, str], spelt: Mapping[str, str], ssh: str | None, server: Server
    ) -> Target:
        request = self._request
        given: dict[str, str] = {}
        for name, value in (*request.options, *spelt.items()):
            if name != "host" or "host" in spelt:
                apply_option(options, name, value)
                apply_option(given, name, value)
        if "password" not in given and server.password_env:
            if server.password_env not in os.environ:
                raise UsageError(f"the environment variable {server.password_env} is not set")
            options["password"] = os.environ[server.password_env]
        command = () if "password" in given else server.password_command
        if command:
            options["password"] = ""
        elif options.get("password") == ASK:
            options["password"] = self._asked()
        if "socket" in spelt and "host" not in spelt:
            options["host"] = "localhost"
        options["socket"] = _socket(options, given, spelt, bool(ssh))
        options["user"] = options.get("user") or default_user()
        target = replace(
            Target.from_options(options),
            password_command=command,
            ssh=ssh,
            ssh_config=request.ssh_config or server.ssh_config,
            heartbeat_table=request.heartbeat_table or server.heartbeat_table,
        )
        _check_tls_files(target)
        return target

    def _asked(self) -> str:
        if self._answer is None:
            if self._ask is None:
                raise UsageError("a password is needed: write it in the URL, as mysql://user:password@host")
            self._answer = self._ask()
        return self._answer


def _socket(options: Mapping[str, str], given: Mapping[str, str], spelt: Mapping[str, str], ssh: bool) -> str:
    """The socket to use, or "" for TCP. As with the mysql client, localhost means the socket."""
    if (options.get("host") or "localhost") != "localhost":
        return ""
    if "socket" not in spelt:
        protocol = given.get("protocol") or (None if "port" in given else options.get("protocol"))
        # A port that was typed is meant: MariaDB's client agrees, while MySQL's would ignore it.
        wants_port = "port" in spelt or ("port" in given and "socket" not in given)
        if protocol == "TCP" or (wants_port and protocol != "SOCKET"):
            return ""
    elif given.get("protocol") == "TCP":
        return ""
    if ssh:  # This machine's option files say nothing of the sockets on another.
        return given.get("socket", "")
    return expand_home(options.get("socket") or default_socket())


def _is_at(server: Server, target: Target) -> bool:
    options = server.options
    if target.socket:
        return options.get("socket") == target.socket
    host, port = options.get("host", server.name), options.get("port", target.port)
    return host == target.address or (host.lower(), int(port)) == (target.host.lower(), target.port)


def _check_tls_files(target: Target) -> None:
    """Raise for a bad TLS file now, which would otherwise be retried for ever."""
    tls = target.tls
    unused = tls.mode is TlsMode.DISABLED or (tls.mode is TlsMode.PREFERRED and target.socket)
    if not unused:
        pins_of(tls)
    if not unused and (tls.mode >= TlsMode.VERIFY_CA or tls.cert or tls.key or tls.cipher or tls.versions):
        from mysqltop.connect.tls import tls_context

        tls_context(tls)
