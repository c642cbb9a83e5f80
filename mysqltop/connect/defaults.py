"""What the mysql client would take from the environment, the option files and the login paths."""

import os
import pwd
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from mysqltop.config.files import FileError
from mysqltop.connect.address import expand_home, parse_host, parse_port
from mysqltop.connect.fingerprints import parse_fingerprint
from mysqltop.connect.option_files import Option, OptionFiles
from mysqltop.connect.target import TlsMode
from mysqltop.errors import UsageError

# Each build of the client knows one place for its own file and one for its socket. We look in all.
SYSTEM_FILES = (
    "/etc/my.cnf",
    "/etc/mysql/my.cnf",
    "/usr/etc/my.cnf",
    "/usr/local/etc/my.cnf",
    "/usr/local/mysql/etc/my.cnf",
    "/opt/homebrew/etc/my.cnf",
)
SOCKETS = (
    "/run/mysqld/mysqld.sock",
    "/var/run/mysqld/mysqld.sock",
    "/var/lib/mysql/mysql.sock",
    "/run/mysql/mysql.sock",
    "/tmp/mysql.sock",
)
GROUPS = ("client", "client-server", "client-mariadb", "mysql", "mariadb-client", "mysqltop")

ASK = "\0ask"
"""The value of `password` when the user is to be asked."""

PATHS = ("ssl-fplist", "ssl-ca", "ssl-capath", "ssl-cert", "ssl-key", "ssl-crl", "server-public-key-path")
_TEXTS = (
    "host",
    "port",
    "socket",
    "protocol",
    "user",
    "ssl-mode",
    "ssl-cipher",
    "ssl-fp",
    "tls-version",
    *PATHS,
)
_OTHER_NAMES = {"tls-peer-fp": "ssl-fp", "tls-peer-fp-list": "ssl-fplist", "ssl-fp-list": "ssl-fplist"}
_FLAGS = ("ssl", "ssl-verify-server-cert", "enable-cleartext-plugin")
_VARIABLES = {
    "MYSQL_HOST": "host",
    "MYSQL_TCP_PORT": "port",
    "MYSQL_UNIX_PORT": "socket",
    "MYSQL_PWD": "password",
}


class Selection(Struct, frozen=True):
    """Which files and groups to read."""

    no_defaults: bool = False
    no_login_paths: bool = False
    file: str | None = None
    extra_file: str | None = None
    group_suffix: str | None = None
    login_path: str | None = None


def _system_path(path: str) -> str:
    return os.environ.get("MYSQLTOP_ROOT", "").rstrip("/") + path


def default_socket() -> str:
    paths = [_system_path(path) for path in SOCKETS]
    return next(filter(os.path.exists, paths), paths[0])


def default_user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return os.environ.get("USER") or os.environ.get("LOGNAME") or "UNKNOWN_USER"


def parse_protocol(text: str) -> str:
    if text.upper() not in ("TCP", "SOCKET"):
        raise UsageError("protocol must be TCP or SOCKET")
    return text.upper()


def apply_option(options: dict[str, str], name: str, value: str | None) -> None:
    """Set one option as it was written. Those that only concern the mysql client are passed over."""
    name = name.lower().replace("_", "-").removeprefix("loose-")
    name = _OTHER_NAMES.get(name, name)
    prefix, _, rest = name.partition("-")
    if prefix in ("skip", "disable", "enable") and rest in _FLAGS:
        name, value = rest, "1" if prefix == "enable" else "0"
    if name == "skip-password":
        options["password"] = ""
    elif len(name) >= 4 and "password".startswith(name):  # Old files say `pass`.
        options["password"] = ASK if value is None else value
    elif name in _FLAGS:
        _apply_flag(options, name, value is None or value.lower() in ("1", "on", "true", "yes"))
    elif name in _TEXTS:
        if value is None:
            raise UsageError(f"{name} needs a value")
        if name == "port" and value in ("", "0"):
            options.pop(name, None)
        else:
            options[name] = _checked(name, value)


def _apply_flag(options: dict[str, str], name: str, on: bool) -> None:
    options[name] = str(int(on))
    if name == "ssl" and not on:
        options["ssl-mode"] = TlsMode.DISABLED.name
    elif name == "ssl" and options.get("ssl-mode") in (TlsMode.DISABLED.name, TlsMode.PREFERRED.name):
        del options["ssl-mode"]
    elif name == "ssl-verify-server-cert" and on:
        options["ssl-mode"] = TlsMode.VERIFY_IDENTITY.name
    elif name == "ssl-verify-server-cert" and options.get("ssl-mode") == TlsMode.VERIFY_IDENTITY.name:
        options["ssl-mode"] = TlsMode.REQUIRED.name


def _checked(name: str, value: str) -> str:
    match name:
        case "host":
            return value and parse_host(value)
        case "port":
            return str(parse_port(value))
        case "protocol":
            return parse_protocol(value)
        case "ssl-fp":
            return value and parse_fingerprint(value)
        case "ssl-mode":
            return TlsMode.parse(value).name
    return expand_home(value) if name in PATHS else value


class Defaults:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._files = OptionFiles(warn)

    def read(self, selection: Selection) -> dict[str, str]:
        """Read the environment, each option file and the login path file. Later wins."""
        options = _from_environment(os.environ)
        for option in self.options(selection):
            try:
                apply_option(options, option.name, option.value)
            except UsageError as error:
                raise FileError(option.path, option.line, str(error)) from None
        return options

    def options(self, selection: Selection) -> list[Option]:
        """What `mysql --print-defaults` would list."""
        written = [
            option for path, required in _files(selection) for option in self._files.read(path, required)
        ]
        login_file = os.environ.get("MYSQL_TEST_LOGIN_FILE") or expand_home("~/.mylogin.cnf")
        if not selection.no_login_paths:
            written += self._files.read_logins(login_file)
        suffix = (selection.group_suffix or os.environ.get("MYSQL_GROUP_SUFFIX", "")).lower()
        groups = {group + ending for group in GROUPS for ending in ("", suffix)}
        if login := selection.login_path:
            own = {login.lower(), login.lower() + suffix}
            # The mysql client would go on in silence, to another server or as another user.
            if not any(option.group in own for option in written):
                raise UsageError(f"there is no login path {login} in {login_file}")
            groups |= own
        return [option for option in written if option.group in groups]


def _files(selection: Selection) -> Iterable[tuple[str, bool]]:
    """Each path, and whether it must exist."""
    if selection.no_defaults:
        return
    if selection.file:
        yield expand_home(selection.file), True
        return
    for path in SYSTEM_FILES:
        yield _system_path(path), False
    if home := os.environ.get("MARIADB_HOME") or os.environ.get("MYSQL_HOME"):
        yield str(Path(home, "my.cnf")), False
    if selection.extra_file:
        yield expand_home(selection.extra_file), True
    yield expand_home("~/.my.cnf"), False


def _from_environment(environ: Mapping[str, str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for variable, name in _VARIABLES.items():
        if value := environ.get(variable):
            try:
                apply_option(options, name, value)
            except UsageError as error:
                raise UsageError(f"{variable}: {error}") from None
    if environ.get("LIBMYSQL_ENABLE_CLEARTEXT_PLUGIN", "").startswith(("1", "Y", "y")):
        options["enable-cleartext-plugin"] = "1"
    return options
