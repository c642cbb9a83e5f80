"""The config file's `defaults`, `servers` and `groups`."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mysqltop.advice.settings import AdviceSettings
from mysqltop.config.types import Server
from mysqltop.config.values import Node
from mysqltop.connect.address import parse_address, parse_destination, parse_host, parse_port, parse_table
from mysqltop.connect.target import TlsMode
from mysqltop.errors import suggestion

GROUP_DEPTH_LIMIT = 20


def _command(node: Node) -> tuple[str, ...]:
    command = node.texts() if isinstance(node.value, list) else ("/bin/sh", "-c", node.text())
    if not any(command[-1:]):
        raise node.must_be("a shell command, or a list of a program and its arguments")
    return command


def _destination(node: Node) -> str | None:
    """The SSH destination, or None: `ssh: false` takes a server out of an inherited one."""
    return None if node.data in (None, False) else node.parsed(parse_destination)


# Settings that are the mysql client's options under another spelling.
_OPTIONS: Mapping[str, Callable[[Node], str]] = {
    "host": lambda node: node.parsed(parse_host),
    "port": lambda node: str(node.parsed(parse_port)),
    "socket": Node.text,
    "user": Node.text,
    "password": Node.text,
    "ssl_mode": lambda node: node.parsed(TlsMode.parse).name,
    **dict.fromkeys(("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_crl", "ssl_fplist"), Node.path),
    "ssl_cipher": Node.text,
    "ssl_fp": Node.text,
    "tls_version": Node.text,
    "server_public_key_path": Node.path,
    "enable_cleartext_plugin": lambda node: str(int(node.flag())),
}
# Settings that are fields of Server.
_FIELDS: Mapping[str, Callable[[Node], Any]] = {
    "option_file": Node.path,
    "group_suffix": Node.text,
    "login_path": Node.text,
    "password_env": Node.text,
    "password_command": _command,
    "ssh": _destination,
    "ssh_config": Node.path,
    "read_only": Node.flag,
    "heartbeat_table": lambda node: node.parsed(parse_table),
}
_PASSWORDS = ("password", "password_env", "password_command")
_LOGINS = (*_PASSWORDS, "option_file", "login_path")
SHARED_SETTINGS = (*(name for name in _OPTIONS if name != "host"), *_FIELDS, "thresholds", "mute")
SERVER_SETTINGS = ("url", "host", *SHARED_SETTINGS)


@dataclass
class Layer:
    """What `defaults`, one group or one server says."""

    values: dict[str, Any] = field(default_factory=dict, repr=False)
    advice: AdviceSettings = field(default_factory=AdviceSettings)


def read_advice(settings: Mapping[str, Node]) -> AdviceSettings:
    thresholds, mute = settings.get("thresholds"), settings.get("mute")
    if not (where := thresholds or mute):
        return AdviceSettings()
    return AdviceSettings(
        {
            advisor: {name: value.number() for name, value in node.entries().items()}
            for advisor, node in (thresholds.entries() if thresholds else {}).items()
        },
        frozenset(mute.texts() if mute else ()),
        file=where.file,
        line=where.line,
    )


def read_layer(settings: Mapping[str, Node]) -> Layer:
    passwords = [name for name in settings if name in _PASSWORDS]
    if len(passwords) > 1:
        raise settings[passwords[1]].error(f"{' and '.join(passwords)} cannot be used together")
    values: dict[str, Any] = {}
    if url := settings.get("url"):
        values = {name.replace("-", "_"): value for name, value in url.parsed(parse_address).items()}
        if "ssl_mode" in values:
            url.parsed(lambda _: TlsMode.parse(values["ssl_mode"]))
        if passwords:
            values.pop("password", None)
    readers = {**_OPTIONS, **_FIELDS}
    values |= {name: readers[name](node) for name, node in settings.items() if name in readers}
    return Layer(values, read_advice(settings))


def _merge(name: str, line: int, layers: Iterable[Layer]) -> tuple[Server, AdviceSettings]:
    values: dict[str, Any] = {}
    advice = AdviceSettings()
    for layer in layers:
        if any(login in layer.values for login in _LOGINS):
            # A nearer way to log in replaces an inherited one; it is not mixed with it.
            replaced = _PASSWORDS if layer.values.keys() & {*_PASSWORDS} else (*_LOGINS, "user")
            values = {key: value for key, value in values.items() if key not in replaced}
        if "socket" in layer.values:
            values.pop("port", None)
        elif "port" in layer.values:
            values.pop("socket", None)
        values |= layer.values
        if own := layer.advice if layer.advice.line else None:
            thresholds = {
                advisor: {**advice.thresholds.get(advisor, {}), **own.thresholds.get(advisor, {})}
                for advisor in (*advice.thresholds, *own.thresholds)
            }
            advice = AdviceSettings(thresholds, advice.mute | own.mute, file=own.file, line=own.line)
    options = {key.replace("_", "-"): value for key, value in values.items() if key in _OPTIONS}
    return Server(name, line, options, **{key: values[key] for key in _FIELDS if key in values}), advice


class Fleet:
    """Reads the three sections, and works out what each server inherits."""

    def __init__(self, sections: Mapping[str, Node]) -> None:
        defaults = sections.get("defaults")
        self.defaults = read_layer(defaults.settings(SHARED_SETTINGS)) if defaults else Layer()
        self._servers = sections["servers"].entries() if "servers" in sections else {}
        self._groups = sections["groups"].entries() if "groups" in sections else {}
        for name, node in (*self._servers.items(), *self._groups.items()):
            if not re.fullmatch(r"\w[\w.:/-]{0,99}", name):
                raise node.error("a name may hold only letters, digits and . : / - _")
            if name in self._servers and name in self._groups:
                raise self._groups[name].error(f"{name} is already the name of a server")
        self.groups: dict[str, tuple[str, ...]] = {}
        self._group_layers: dict[str, Layer] = {}
        self._heights: dict[str, int] = {}
        for name in self._groups:
            self._open_group(name, ())

    def _open_group(self, name: str, within: tuple[str, ...]) -> tuple[str, ...]:
        if name in self.groups:
            return self.groups[name]
        node = self._groups[name]
        settings = node.settings(("servers", *SHARED_SETTINGS)) if isinstance(node.value, dict) else {}
        listed = settings.get("servers") if settings else node
        members: list[str] = []
        height = 0
        for item in listed.items() if listed else ():
            member = item.text().removeprefix("@")
            if member in self._servers:
                members.append(member)
            elif member not in self._groups:
                hint = suggestion(member, (*self._servers, *self._groups))
                raise item.error(f"{member.rpartition('@')[2]} is not a server or group in this file{hint}")
            elif member in (*within, name):
                raise item.error(f"group {member} contains itself")
            elif len(within) >= GROUP_DEPTH_LIMIT:
                raise item.error(f"groups are nested deeper than the limit of {GROUP_DEPTH_LIMIT}")
            else:
                members += self._open_group(member, (*within, name))
                height = max(height, self._heights[member] + 1)
        if not members:
            raise node.error(f"group {name} has no servers")
        self._group_layers[name], self._heights[name] = read_layer(settings), height
        self.groups[name] = tuple(dict.fromkeys(members))
        return self.groups[name]

    def servers(self) -> Iterable[tuple[Server, AdviceSettings]]:
        inherited: dict[str, list[Layer]] = {name: [self.defaults] for name in self._servers}
        for group in sorted(self._groups, key=lambda name: -self._heights[name]):
            for member in self.groups[group]:
                inherited[member].append(self._group_layers[group])
        for name, node in self._servers.items():
            is_address = not node.is_null and not isinstance(node.value, dict)
            own = read_layer({"url": node} if is_address else node.settings(SERVER_SETTINGS))
            yield _merge(name, node.line, [*inherited[name], own])
