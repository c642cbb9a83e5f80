import pytest

from mysqltop.api import Finding
from mysqltop.api.testing import history
from mysqltop.timeline import Diagnosis
from mysqltop.tui.page import View
from mysqltop.tui.panels import fleet


@pytest.mark.parametrize(("count", "words"), [(1, "WARNING t0"), (3, "WARNING (+2 more) t0")])
def test_a_row_counts_the_incidents_that_it_does_not_show(count, words):
    found = [Finding(id=f"i{n}", severity="warning", title=f"t{n}") for n in range(count)]
    found.append(Finding(id="check", kind="config", severity="warning", title="no incident"))
    view = View({"db": Diagnosis(history(name="db"), tuple(found))}, "db", None, width=80, height=24)
    table = fleet.draw(view).table
    assert table.search(table.rows[0]).endswith(words)
