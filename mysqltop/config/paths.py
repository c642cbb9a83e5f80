"""Where mysqltop keeps its files: the XDG directories, on macOS too. None of them is created here."""

from pathlib import Path

from platformdirs.unix import Unix

_DIRECTORIES = Unix("mysqltop")


def config_dir() -> Path:
    """What the user writes: config.yaml, plugins/, themes/."""
    return _DIRECTORIES.user_config_path


def state_dir() -> Path:
    """What mysqltop remembers, such as the log of actions."""
    return _DIRECTORIES.user_state_path
