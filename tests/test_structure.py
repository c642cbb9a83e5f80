"""What import-linter cannot hold: no cycle, not even for annotations, and no test of a version astray."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("mysqltop", exclude_type_checking_imports=False, cache_dir=None)


def test_there_is_no_import_cycle(graph):
    modules = graph.modules
    order = TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in modules})
    # It raises CycleError, with the cycle.
    assert modules <= set(order.static_order())


def test_only_the_model_and_the_sources_test_a_servers_version():
    root = Path(__file__).parents[1]
    branch = re.compile(r"\.flavor (==|!=|in)|\.release [<>]|\b(if|and|or|not) is_(mariadb|mysql_\w+)\(")
    # Besides those two: a YAML check's `versions`, and the index adviser's table of optimizer features.
    allowed = ("mysqltop/model/", "mysqltop/sources/", "mysqltop/sandbox/", "mysqltop/capabilities.py")
    allowed += ("mysqltop/advice/rules/versions.py", "mysqltop/advice/indexes/")
    found = [
        f"{name}: {line.strip()}"
        for path in (*root.glob("mysqltop/**/*.py"), *root.glob("plugins/**/*.py"))
        if not (name := path.relative_to(root).as_posix()).startswith(allowed)
        for line in path.read_text().splitlines()
        if branch.search(line) and "applies=" not in line
    ]
    assert found == [], "name the difference in model/dialect.py"
