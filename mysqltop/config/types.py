"""What the config file says, once it has been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mysqltop.advice.settings import AdviceSettings
from mysqltop.config.files import FileError
from mysqltop.config.values import Node
from mysqltop.errors import UsageError, suggestion


@dataclass(frozen=True)
class Server:
    """A named server, with what it inherits from `defaults` and from its groups."""

    name: str
    line: int = 1
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Under the names that the mysql client gives them."""
    option_file: str | None = None
    group_suffix: str | None = None
    login_path: str | None = None
    password_env: str | None = None
    password_command: tuple[str, ...] = field(default=(), repr=False)
    ssh: str | None = None
    ssh_config: str | None = None
    read_only: bool = False
    heartbeat_table: str | None = None


@dataclass(frozen=True)
class Config:
    document: Node = field(default_factory=lambda: Node("config"))
    servers: Mapping[str, Server] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Server names, with nested groups opened out."""
    read_only: bool = False
    """From `defaults`: it covers servers that the file does not name, too."""
    advice: AdviceSettings = field(default_factory=AdviceSettings)
    plugins: tuple[str, ...] = ()
    theme: str | None = None
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The console's keys, by action."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The console's columns, by view."""

    def error(self, message: str, *keys: str | int) -> FileError:
        """A mistake at the line that `keys` lead to, as in `config.error("no such action", "keys", name)`."""
        return self.document.error(message, *keys)

    def select(self, name: str) -> list[Server]:
        """The servers that @name stands for."""
        if name in self.servers:
            return [self.servers[name]]
        if name in self.groups:
            return [self.servers[member] for member in self.groups[name]]
        hint = suggestion(f"@{name}", (f"@{known}" for known in (*self.servers, *self.groups)))
        raise UsageError(f"@{name} is not a server or group in {self.document.file}{hint}")
