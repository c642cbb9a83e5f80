"""Which keys run which command, after the changes in the user's config."""

import re
from collections.abc import Mapping, Sequence

from mysqltop.config.types import Config
from mysqltop.errors import suggestion
from mysqltop.tui.commands import COMMANDS

_NAMED_KEY = re.compile(
    r"((ctrl|alt|shift)\+)*(\w|f\d\d?|up|down|left|right|home|end|pageup|pagedown"
    r"|enter|escape|tab|space|backspace|delete|insert|comma)"
)
_SHORT_NAMES = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "delete": "del", "comma": ","}
_LONG_NAMES = {short: name for name, short in _SHORT_NAMES.items()} | {" ": "space", "return": "enter"}


def _normalised(key: str) -> str:
    key = key if len(key) == 1 else key.strip().lower().replace("ctrl-", "ctrl+")
    return _LONG_NAMES.get(key, key)


def bound_keys(config: Config) -> dict[str, list[str]]:
    """Return each command's keys. A key that the user gives to one command leaves any other."""
    wanted = {id: [_normalised(key) for key in keys] for id, keys in config.keys.items()}
    owners: dict[str, str] = {}
    for id, keys in wanted.items():
        if id not in COMMANDS:
            raise config.error(f"there is no command {id!r}{suggestion(id, COMMANDS)}", "keys", id)
        for key in keys:
            if len(key) != 1 and not _NAMED_KEY.fullmatch(key):
                raise config.error(f"{key!r} is not a key; write it like x, f5, space or ctrl+x", "keys", id)
            if owners.setdefault(key, id) != id:
                raise config.error(f"{key!r} is given to both {owners[key]} and {id}", "keys", id)
    return {
        id: wanted.get(id, [key for key in command.keys.split(",") if key and key not in owners])
        for id, command in COMMANDS.items()
    }


def key_labels(keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each command's first key, as it is printed."""
    return {id: _SHORT_NAMES.get(bound[0], bound[0]) for id, bound in keys.items() if bound}
