"""Everything that is needed to reach one server and log in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum

from mysqltop.connect.address import format_address, parse_address, parse_port
from mysqltop.errors import UsageError

DEFAULT_PORT = 3306


class TlsMode(IntEnum):
    """The mysql client's --ssl-mode, from weakest to strongest."""

    DISABLED = 0
    PREFERRED = 1
    REQUIRED = 2
    VERIFY_CA = 3
    VERIFY_IDENTITY = 4

    @classmethod
    def parse(cls, text: str) -> "TlsMode":
        try:
            return cls[text.upper().replace("-", "_")]
        except KeyError:
            raise UsageError(f"ssl-mode must be one of {', '.join(cls.__members__)}") from None


@dataclass(frozen=True)
class Tls:
    mode: TlsMode = TlsMode.PREFERRED
    ca: str | None = None
    capath: str | None = None
    cert: str | None = None
    key: str | None = None
    crl: str | None = None
    cipher: str | None = None
    versions: str | None = None
    """As in --tls-version: TLSv1.2,TLSv1.3."""
    fingerprint: str | None = None
    """MariaDB's ssl-fp: the server's certificate must have this hash, or one of those in the next file."""
    fingerprint_file: str | None = None

    @property
    def pinned(self) -> bool:
        return bool(self.fingerprint or self.fingerprint_file)

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> "Tls":
        files = {name: options.get(f"ssl-{name}") or None for name in ("ca", "capath", "cert", "key", "crl")}
        implied = TlsMode.REQUIRED if options.get("ssl") == "1" else TlsMode.PREFERRED
        if (files["ca"] or files["capath"]) and options.get("ssl-verify-server-cert") != "0":
            implied = TlsMode.VERIFY_CA
        mode = TlsMode.parse(options["ssl-mode"]) if "ssl-mode" in options else implied
        fingerprint, listed = options.get("ssl-fp") or None, options.get("ssl-fplist") or None
        if (fingerprint or listed) and mode is not TlsMode.DISABLED:
            # As in MariaDB's client, a pin stands in for the authorities.
            mode = max(mode, TlsMode.REQUIRED) if files["ca"] or files["capath"] else TlsMode.REQUIRED
        return cls(
            mode=mode,
            fingerprint=fingerprint,
            fingerprint_file=listed,
            cipher=options.get("ssl-cipher") or None,
            versions=options.get("tls-version") or None,
            **files,
        )


@dataclass(frozen=True)
class Target:
    name: str = ""
    """The config file's name for the server, or else its address."""
    host: str = "localhost"
    port: int = DEFAULT_PORT
    socket: str | None = None
    """When set, it is used instead of host and port."""
    user: str = ""
    """Empty for the name of the operating system's user."""
    password: str = field(default="", repr=False)
    password_command: tuple[str, ...] = field(default=(), repr=False)
    """A program and its arguments, run before a login; what it prints is the password."""
    tls: Tls = Tls()
    cleartext: bool = False
    """Whether the server may ask for the password as it is (--enable-cleartext-plugin)."""
    server_public_key: str | None = None
    """A PEM file with the server's RSA key, for logins without TLS."""
    ssh: str | None = None
    """An OpenSSH destination. Host, port and socket are then as seen from there."""
    ssh_config: str | None = None
    """A file for ssh to read instead of ~/.ssh/config."""
    read_only: bool = False
    heartbeat_table: str | None = None
    """A pt-heartbeat table, as database.table."""

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", self.address)

    @property
    def address(self) -> str:
        return self.socket or format_address(self.host, self.port)

    @classmethod
    def from_url(cls, url: str) -> "Target":
        """A URL, host[:port] or socket path by itself: no option file or environment variable is read."""
        return cls.from_options(parse_address(url))

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> "Target":
        """From client options that are already merged, under the names that the mysql client gives them."""
        return cls(
            host=options.get("host") or "localhost",
            port=parse_port(options["port"]) if "port" in options else DEFAULT_PORT,
            socket=options.get("socket") or None,
            user=options.get("user", ""),
            password=options.get("password", ""),
            tls=Tls.from_options(options),
            cleartext=options.get("enable-cleartext-plugin") == "1",
            server_public_key=options.get("server-public-key-path") or None,
        )

    def at(self, host: str, port: int) -> "Target":
        """Another server, reached with the same login, TLS settings and SSH destination."""
        return replace(self, name="", host=host, port=port, socket=None)
