"""The manual's links lead somewhere, and its examples work."""

import re
import sys
import types
from pathlib import Path

import pytest

from mysqltop.advice.engine import Advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.tui.page import View
from tests.support.watching import watch

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


async def test_the_architectures_example_topic_works(mysql84, monkeypatch):
    modules = []
    text = (ROOT / "docs/architecture.md").read_text()
    for path, code in re.findall(r"```python\n# (\S+)\.py\n(.*?)```", text, re.DOTALL):
        modules.append(module := types.ModuleType(path.replace("/", ".")))
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(code, module.__dict__)
    source, _, panel, plugin = modules
    eager = AdviceSettings(thresholds={"crowded-table": {"users": 1}})
    advisors = Advisors([plugin.crowded_table], eager)
    advisors.sources = source.SOURCES

    mysql84.session().run("LOCK TABLES orders READ")
    async with watch(mysql84, advisors=advisors) as watching:
        assert (await watching.finding("crowded-table")).key == "shop.orders"
        page = panel.draw(View(watching.monitor.moment, watching.name, None, width=80, height=24))
    assert ("shop.orders", 1) in page.table.rows
