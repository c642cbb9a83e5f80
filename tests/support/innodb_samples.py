"""InnoDB status texts: ours, captured from sandbox servers, and other projects', where they are at hand."""

import json
from pathlib import Path

import pytest

from mysqltop.model.window import Window
from mysqltop.store.saved_status import read_saved_status

OWN = Path(__file__).parents[1] / "model" / "innodb_samples"
FOREIGN = Path(__file__).parents[3] / "shared" / "innodb-status"
SECRET = "hunter2"
"""A literal in the statements, and so in the records, of our samples."""


def sample(name):
    return (OWN / f"{name}.txt").read_text()


def foreign_samples():
    """(path, expected values) for pytest.mark.parametrize."""
    if not FOREIGN.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip("other projects' samples are absent"))]
    expected = json.loads((FOREIGN / "expected.json").read_text())
    return [pytest.param(FOREIGN / name, values, id=name) for name, values in expected.items()]


def window_of(text):
    first, *later = read_saved_status(text, "saved")
    window = Window.first(first)
    for tick in later:
        window = window.advance(tick)
    return window


def status_of(text):
    return window_of(text).now.innodb_status


def everything(status):
    """Every part of a status, for comparing two."""
    names = "semaphore_waits deadlock foreign_key_error transactions history_list_length log buffer_pool"
    return {name: getattr(status, name) for name in [*names.split(), "pending_io", "queue", "time"]}
