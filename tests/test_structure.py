"""No module imports itself by a detour, not even for its annotations."""

from graphlib import TopologicalSorter

import grimp
import pytest


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("mysqltop", exclude_type_checking_imports=False, cache_dir=None)


def test_there_is_no_import_cycle(graph):
    modules = graph.find_descendants("mysqltop.model") | graph.find_descendants("mysqltop.tui")
    order = TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in modules})
    # It raises CycleError, with the cycle.
    assert modules <= set(order.static_order())
