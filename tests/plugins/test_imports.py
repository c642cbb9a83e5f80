"""The built-in plugins keep the rules that anyone's must: only the public API, and no I/O."""

import ast
import importlib
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[2] / "plugins"
# Nothing here reaches a file, a socket, a process or a clock.
PURE_MODULES = {"calendar", "collections", "itertools", "math", "re", "shlex", "statistics", "typing"}
IMPURE_BUILTINS = {"__import__", "breakpoint", "eval", "exec", "input", "open", "print"}


def offences(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name.split(".")[0] not in PURE_MODULES)
        elif isinstance(node, ast.ImportFrom) and node.level:
            modules = [node.module] if node.module else [each.name for each in node.names]
            if node.level > 1 or not all(module.startswith("_") for module in modules):
                yield f"relative {node.module}"
        elif isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith("mysqltop.api."):
            promised = importlib.import_module(node.module).__all__
            yield from (each.name for each in node.names if each.name not in promised)
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] not in PURE_MODULES:
            yield node.module
        elif isinstance(node, ast.Name) and node.id in IMPURE_BUILTINS:
            yield node.id
        elif isinstance(node, ast.Global):
            yield "global"


def test_no_plugin_reaches_past_the_api():
    found = {path.name: list(offences(path.read_text())) for path in PLUGINS.rglob("*.py")}
    assert "row_lock_wait.py" in found
    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import time",
        "from pathlib import Path",
        "from mysqltop.model.snapshot import Snapshot",
        "from mysqltop.api import importlib",
        "from .deadlock import deadlock",
        "open('x')",
    ],
)
def test_each_way_around_it_is_noticed(source):
    assert list(offences(source))
