"""Textual's private members are used in one module, and are still where it expects them."""

import ast
import inspect
from pathlib import Path

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from mysqltop.tui import textual_internals
from tests.tui.driving import replayed

INTERNALS = Path(textual_internals.__file__)


def private_names(path):
    """The private attributes that a module uses, and the private methods that it defines."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    names |= {getattr(member, "name", "") for each in classes for member in each.body}
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


async def test_they_have_not_moved():
    moved = f"Textual has moved a private member: see {INTERNALS.name}"
    async with replayed() as screen:
        app = screen.console
        owners = {"_fatal_error": App, "_driver": app, "_batch_count": app, "_display": app}
        assert private_names(INTERNALS) == owners.keys()
        assert [name for name, owner in owners.items() if not hasattr(owner, name)] == [], moved
    assert "self._fatal_error()" in inspect.getsource(App), moved


async def test_no_other_module_uses_or_overrides_one():
    app = App()
    async with app.run_test():
        members = [app, app._driver, LinuxDriver, ModalScreen(), Input(), OptionList()]
        theirs = {name for each in members for name in dir(each)} | {"_file", "_writer_thread", "_key_thread"}
    paths = [path for path in INTERNALS.parent.rglob("*.py") if path != INTERNALS]
    users = [path for path in paths if "textual" in path.read_text(encoding="utf-8")]
    assert {path.name: used for path in users if (used := private_names(path) & theirs)} == {}
