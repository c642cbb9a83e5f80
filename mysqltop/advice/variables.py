"""Global variables as checks need them: by whichever spelling the server has, and how to change one."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from mysqltop.advice.finding import Fix
from mysqltop.model.window import Window
from mysqltop.readings import Frame, Value, number
from mysqltop.text import sql_string

Setting = str | int | float | bool

_OLD_WORDS = {"replica": "slave", "source": "master", "transaction": "tx"}
_NEW_WORDS = {old: new for new, old in _OLD_WORDS.items()}
_NUMERIC = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_SIZE_ENDINGS = ("_size", "_capacity", "_capacity_resized", "_packet", "_ram")
_NOT_SIZES = ("thread_cache_size", "host_cache_size", "thread_pool_size", "innodb_io_capacity")


@lru_cache(maxsize=2048)
def spellings(name: str) -> tuple[str, ...]:
    """Return the names that a variable goes by, the current one first."""
    words = name.lower().split("_")
    names = ["_".join(table.get(word, word) for word in words) for table in (_NEW_WORDS, _OLD_WORDS)]
    return tuple(dict.fromkeys((*(n.capitalize() if name[:1].isupper() else n for n in names), name)))


def spelling(frame: Frame, name: str, source: str = "variables") -> str | None:
    """What this server calls the variable, or None if it has no such thing."""
    if reading := frame.latest.get(source):
        for each in spellings(name):
            if each in reading.pairs:
                return each
    return None


def typed(value: Value) -> Value:
    """Return the value as a number, if it is one."""
    return number(value) if isinstance(value, str) and _NUMERIC.fullmatch(value) else value


def sql_value(value: Setting) -> str:
    if isinstance(value, str):
        return value if value in ("ON", "OFF") else sql_string(value)
    return plain(value)


def plain(value: Setting) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return f"{value:.6f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


def readable(name: str, value: Setting) -> str:
    """Format a value as in an option file: 128M for a size, where that is exact."""
    if name.endswith(_SIZE_ENDINGS) and name not in _NOT_SIZES and not isinstance(value, str):
        for suffix, unit in (("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)):
            if value >= unit and value % unit == 0:
                return f"{int(value) // unit}{suffix}"
    return plain(value) or "''"


def variable_evidence(frame: Frame, *names: str) -> tuple[str, ...]:
    """Evidence lines, "name = value", for those of the variables that the server has."""
    found = filter(None, (spelling(frame, name) for name in names))
    return tuple(f"{name} = {readable(name, _current(frame, name))}" for name in found)


def set_variables_fix(
    frame: Frame,
    text: str,
    values: Mapping[str, Setting],
    *,
    restart: bool = False,
    risk: str | None = None,
    manual: bool = False,
    server: str | None = None,
) -> tuple[Fix, ...]:
    """The fix that sets these variables, with its undo.

    Variables that the server lacks, or that have the value already, are left out. If none is left, there is
    no fix. `server` names the frame's server, if that is not the finding's.
    """
    wanted = {
        name: value
        for asked, value in values.items()
        if (name := spelling(frame, asked)) and plain(_current(frame, name)) != plain(value)
    }
    if not wanted:
        return ()
    lines = ", ".join(f"{name}={readable(name, value)}" for name, value in wanted.items())
    if restart:
        return (
            Fix(
                f"{text} Put {lines} in the option file and restart.", risk=risk, server=server, restart=True
            ),
        )
    undo = _set_global({name: _current(frame, name) for name in reversed(wanted)})
    text = f"{text} No restart is needed; to keep it, put {lines} in the option file."
    return (Fix(text, _set_global(wanted), risk, undo, server, manual=manual),)


def since_changed(window: Window, variables: Iterable[str]) -> Window:
    """The part of the window in which these variables have had their present values."""
    now = window.now.frame
    names = [name for asked in variables if (name := spelling(now, asked))]
    for position in range(len(window.snapshots) - 2, -1, -1):
        then = window.snapshots[position].frame
        if "variables" in then.latest and any(then.variable(name) != now.variable(name) for name in names):
            return Window(window.snapshots[position + 1 :])
    return window


def _current(frame: Frame, name: str) -> Setting:
    value = typed(frame.value("variables", name))
    return "" if value is None else value


def _set_global(values: Mapping[str, Setting]) -> str:
    return "SET " + ", ".join(f"GLOBAL {name} = {sql_value(value)}" for name, value in values.items())
