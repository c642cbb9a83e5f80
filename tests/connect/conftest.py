import pytest


@pytest.fixture
def root(home, monkeypatch):
    """Stands in for / where the system's option files and default sockets are looked for."""
    monkeypatch.setenv("MYSQLTOP_ROOT", str(home / "root"))
    monkeypatch.delenv("MYSQL_UNIX_PORT", raising=False)
    return home / "root"
