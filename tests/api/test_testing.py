"""A made-up server is taken for the kind of server that its version names."""

import pytest

from mysqltop.api.checks import is_mariadb
from mysqltop.api.testing import history
from mysqltop.capabilities import is_mysql_8_or_later, is_mysql_57


@pytest.mark.parametrize(
    ("version", "test"),
    [
        ("10.11.2-MariaDB", is_mariadb),
        ("5.5.5-10.6.4-MariaDB-log", is_mariadb),
        ("5.7.44-log", is_mysql_57),
        ("8.0.33", is_mysql_8_or_later),
        ("9.6.0", is_mysql_8_or_later),
    ],
)
def test_the_version_decides_the_kind(version, test):
    frame = history(version=version, seconds=0).now.frame
    assert [each for each in (is_mariadb, is_mysql_57, is_mysql_8_or_later) if each(frame)] == [test]


def test_the_model_reads_a_mariadb_as_one():
    now = history(version="10.11.2-MariaDB", variables={"innodb_log_file_size": 1 << 30}).now
    assert (now.server.flavor, now.server.release) == ("mariadb", (10, 11, 2))
    assert now.redo.redo_capacity == 1 << 30
    assert now.redo.resizes_online
