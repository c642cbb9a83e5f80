"""The manual's links lead somewhere, and its examples work."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.fixture
def with_the_example_topic(tmp_path):
    """Follows docs/architecture.md in a copy of the package, and gives a function that runs Python there."""
    package = tmp_path / "copy" / "mysqltop"
    shutil.copytree(ROOT / "mysqltop", package)
    for name in ("plugins", "themes"):
        shutil.copytree(ROOT / name, package / name)
    text = (ROOT / "docs/architecture.md").read_text()
    for path, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", text, re.DOTALL):
        with (package / path.removeprefix("mysqltop/")).open("x") as file:
            file.write(code)
    [(path, before, added)] = re.findall(r"```diff\n# mysqltop/(\S+)\n (.*\n)\+(.*\n)```", text)
    (package / path).write_text((package / path).read_text().replace(before, before + added))

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


DRAW_THE_PANEL = """
from mysqltop.api.testing import history
from mysqltop.doctor.examine import examined
from mysqltop.timeline import Diagnosis
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.page import View
from mysqltop.tui.panels import PANELS

assert "busy_tables" in COMMANDS and "busy tables" in examined()
window = history(rows={"busy_tables": [{"database": "shop", "table": "orders", "in_use": 1}]})
view = View({"db": Diagnosis(window, ())}, "db", None, width=80, height=24)
print(PANELS["busy_tables"].draw(view).table.rows)
"""


def test_the_architectures_example_topic_works(mysql84, with_the_example_topic, tmp_path):
    run = with_the_example_topic
    (checks := tmp_path / "checks").mkdir()
    (config := tmp_path / "config.yaml").write_text("thresholds: {crowded-table: {users: 1}}")
    (checks / "in_use.yaml").write_text("{id: in-use, when: known(busy_tables.users), title: In use}")
    mysql84.session().run("LOCK TABLES orders READ")

    options = ("--format", "json", "--config", config, "--plugins", checks)
    [server] = json.loads(run("-m", "mysqltop", "snapshot", "--no-defaults", mysql84.url, *options))[
        "servers"
    ]

    findings = {finding["id"]: finding for finding in server["findings"]}
    assert findings["crowded-table"]["key"] == "shop.orders"
    assert "in-use" in findings
    assert server["busy_tables"]["shop.orders"] == 1
    assert ("shop.orders", 1) in ast.literal_eval(run("-c", DRAW_THE_PANEL))
