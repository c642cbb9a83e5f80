"""The record of every action: one JSON object a line, readable by its owner alone."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from mysqltop.config.paths import state_dir


def log_path() -> Path:
    return state_dir() / "actions.log"


def append(entry: Mapping[str, object]) -> None:
    path = log_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        log.write(json.dumps(entry) + "\n")
