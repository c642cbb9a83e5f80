"""The theme, keys and columns: from the command line, else the last choice on screen, else the config."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from mysqltop.config.paths import state_dir
from mysqltop.config.types import Config
from mysqltop.errors import UsageError, suggestion
from mysqltop.tui.keys import bound_keys
from mysqltop.tui.panels import PANELS
from mysqltop.tui.themes import Theme, builtin_themes, load_theme, read_theme

RENAMED_TABLES = {"sessions-shape": "sessions-digest"}
RENAMED_COLUMNS = {
    "errors": {"from": "subsystem"},
    "fleet": {"run": "running", "waits": "lock waits", "history": "history list", "redo": "checkpoint age"},
    "locks": {"behind": "blocks"},
    "purge": {"snapshot": "read view"},
    "semaphores": {"latch": "semaphore", "place": "location"},
    "sessions": {"shape": "digest"},
    "statements": {"avg": "latency", "exam": "examined", "rows examined": "examined", "changed": "affected"},
    "users": {"stmts/s": "calls/s"},
    "waits": {"doing": "state", "average": "load", "avg": "latency"},
}
"""By panel: released names, which config files and saved choices may hold, and today's."""


class Remembered(msgspec.Struct, omit_defaults=True):
    theme: str | None = None
    columns: dict[str, list[str]] = {}

    @classmethod
    def load(cls) -> "Remembered":
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((state_dir() / "console.json").read_bytes(), type=cls)
        return cls()

    def save(self) -> None:
        directory = state_dir()
        directory.mkdir(parents=True, exist_ok=True)
        draft = directory / f"console.json.{os.getpid()}"
        draft.write_bytes(msgspec.json.encode(self))
        draft.replace(directory / "console.json")


@dataclass
class Preferences:
    theme: Theme = field(default_factory=lambda: read_theme(builtin_themes()["dark"]))
    keys: Mapping[str, Sequence[str]] = field(default_factory=lambda: bound_keys(Config()))
    """By command."""
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    """By table."""
    utc: bool = False
    problems: list[str] = field(default_factory=list)
    notes: Sequence[str] = ()
    """What was assumed about the files on screen. The first is shown at the start."""

    def columns_of(self, table: str, known: Sequence[str]) -> Sequence[str]:
        """Return the chosen columns, and report misspelt ones: only a drawn table knows its own."""
        chosen = self.columns.get(table, ())
        for name in chosen if known else ():
            problem = f"columns: {table} has no column {name!r}; it has {', '.join(known)}"
            if name not in known and problem not in self.problems:
                self.problems.append(problem)
        return chosen

    def choose_theme(self, theme: Theme) -> None:
        self.theme = theme
        msgspec.structs.replace(Remembered.load(), theme=theme.name).save()

    def choose_columns(self, panel: str, columns: Sequence[str]) -> None:
        self.columns[panel] = columns
        remembered = Remembered.load()
        remembered.columns.pop(panel, None)  # Last, so that it overrides a choice under a former name.
        remembered.columns[panel] = list(columns)
        remembered.save()


def _few_colours() -> bool:
    many = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    return not many and not os.environ.get("TERM", "").endswith(("256color", "kitty", "direct", "ghostty"))


def load_preferences(config: Config | None = None, theme: str | None = None) -> Preferences:
    """Read the preferences. A broken theme is an error only if it is the one named by `theme`."""
    config = config or Config()
    for table in config.columns:
        if table.partition("-")[0] not in PANELS:
            raise config.error(f"there is no table {table!r}{suggestion(table, PANELS)}", "columns", table)
    remembered = Remembered.load()
    fallback = "terminal" if _few_colours() else "dark"
    problems = []
    try:
        chosen = load_theme(theme or remembered.theme or config.theme or fallback)
    except UsageError as error:
        if theme:
            raise
        problems.append(str(error))
        chosen = read_theme(builtin_themes()[fallback])
    columns: dict[str, Sequence[str]] = {}
    for table, names in (*config.columns.items(), *remembered.columns.items()):
        renamed = RENAMED_COLUMNS.get(table.partition("-")[0], {})
        columns[RENAMED_TABLES.get(table, table)] = [
            renamed.get(name, name) for name in map(str.lower, names)
        ]
    return Preferences(chosen, bound_keys(config), columns, problems=problems)
