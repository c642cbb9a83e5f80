"""The checks that go by the server's version."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from mysqltop.api.testing import examine, history
from mysqltop.model.window import Window
from tests.advice.looking import checks


@pytest.mark.parametrize(
    ("version", "day", "severity"),
    [
        ("5.7.44", "2022-01-01", None),
        ("5.7.44", "2023-10-31", "info"),
        ("5.7.44", "2023-11-01", "warning"),
        ("8.4.2", "2027-01-01", None),
        ("10.1.48-MariaDB", "2021-01-01", "warning"),
        ("10.11.2-MariaDB", "2027-01-01", None),
        ("42.0.1", "2040-01-01", None),
    ],
)
def test_end_of_life_goes_by_the_date_of_the_sample(version, day, severity):
    tick = history(version=version, seconds=0).now.frame.tick
    window = Window.first(replace(tick, wall=datetime.fromisoformat(f"{day}T12:00Z").timestamp()))
    assert [each.severity for each in examine(checks()["end-of-life"], window)] == [severity] * bool(severity)


@pytest.mark.parametrize(("size", "found"), [(1 << 20, 1), (0, 0)])
def test_the_query_cache_on_5_7_needs_no_load_to_be_named(size, found):
    window = history(version="5.7.44", variables={"query_cache_type": "ON", "query_cache_size": size})
    assert len(examine(checks()["query-cache-on"], window)) == found
