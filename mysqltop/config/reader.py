"""Finding and reading the config file."""

import os
import stat
from pathlib import Path

from msgspec.structs import replace

from mysqltop.config.files import FileError
from mysqltop.config.paths import config_dir
from mysqltop.config.servers import Fleet, read_advice
from mysqltop.config.types import Config
from mysqltop.config.values import Node
from mysqltop.connect.address import expand_home

SECTIONS = ("defaults", "servers", "groups", "thresholds", "mute", "plugins", "theme", "keys", "columns")


def find_config(path: str | None = None) -> Config:
    """The named file, else $MYSQLTOP_CONFIG, else the user's own if there is one."""
    if named := path or os.environ.get("MYSQLTOP_CONFIG"):
        return read_config(expand_home(named))
    usual = [str(config_dir() / name) for name in ("config.yaml", "config.yml")]
    found = next(filter(os.path.exists, usual), None)
    return read_config(found) if found else Config(Node(f"{usual[0]}, which does not exist"))


def read_config(path: str) -> Config:
    # PyYAML is slow to import, and most runs have no config file.
    from mysqltop.config.yaml_reader import load_yaml

    document = load_yaml(path)
    sections = document.settings(SECTIONS)
    fleet = Fleet(sections)
    servers = list(fleet.servers())
    plugins = tuple(item.path() for item in sections["plugins"].items()) if "plugins" in sections else ()
    if plugins or any(server.password_command for server, _ in servers):
        _refuse_if_anyone_may_write(path)
    theme = sections.get("theme")
    return Config(
        document,
        servers={server.name: server for server, _ in servers},
        groups=fleet.groups,
        read_only=fleet.defaults.values.get("read_only", False),
        advice=replace(
            read_advice(sections),
            file=path,
            servers={server.name: advice for server, advice in servers if advice.line},
        ),
        plugins=plugins,
        theme=theme.text() if theme and not theme.is_null else None,
        keys=_lists(sections.get("keys")),
        columns=_lists(sections.get("columns")),
    )


def _lists(section: Node | None) -> dict[str, tuple[str, ...]]:
    return {name: node.texts() for name, node in section.entries().items()} if section else {}


def _refuse_if_anyone_may_write(path: str) -> None:
    mode = Path(path).stat().st_mode
    if stat.S_ISREG(mode) and mode & stat.S_IWOTH:
        raise FileError(path, None, "it names code to run, but anyone may write to it; chmod o-w fixes that")
