"""Fixtures for every test: a home of its own, and real servers."""

import os

import hypothesis
import pytest

from mysqltop.sandbox import VERSIONS, Sandbox
from mysqltop.sandbox.cache import cache_directory
from tests.support.shared import SharedServers

# Fixed before any test gets its own HOME, so that servers are installed once.
os.environ["MYSQLTOP_CACHE"] = str(cache_directory())

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.function_scoped_fixture],
)
hypothesis.settings.load_profile("repeatable")

_XDG = {"CONFIG": ".config", "CACHE": ".cache", "STATE": ".local/state", "DATA": ".local/share"}


def pytest_configure(config):
    config.addinivalue_line("markers", "versions(*versions): the versions that `server` and `version` take")


def pytest_generate_tests(metafunc):
    own = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")]
    names = {
        name.strip() for given in own for name in (given.split(",") if isinstance(given, str) else given)
    }
    if "version" in metafunc.fixturenames and "version" not in names:
        chosen = metafunc.definition.get_closest_marker("versions")
        metafunc.parametrize("version", chosen.args if chosen else VERSIONS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"shared_servers", "sandbox", "module_sandbox"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.server)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test reads the real user's files, and a default connection reaches no server."""
    directory = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if (
            name.startswith(("MYSQL_", "MARIADB_", "LIBMYSQL_", "MYSQLTOP_", "XDG_"))
            and name != "MYSQLTOP_CACHE"
        ):
            monkeypatch.delenv(name)
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.setenv("MYSQL_UNIX_PORT", str(directory / "no.sock"))
    monkeypatch.setenv("MYSQLTOP_ROOT", str(directory / "root"))
    for kind, path in _XDG.items():
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(directory / path))
    return directory


@pytest.fixture
def sandbox():
    """For servers of the test's own."""
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def module_sandbox():
    """For servers that one file's tests share."""
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def shared_servers():
    with Sandbox() as sandbox:
        yield SharedServers(sandbox)


@pytest.fixture
def server(shared_servers, version):
    """A shared server of each version in turn, or of those in the `versions` mark."""
    with shared_servers.borrow(version) as server:
        yield server


def _shared(version):
    @pytest.fixture
    def one_server(shared_servers):
        with shared_servers.borrow(version) as server:
            yield server

    return one_server


mysql57, mysql80, mysql84, mysql96, mariadb = map(_shared, VERSIONS)
