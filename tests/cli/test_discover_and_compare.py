import io
import json

import pytest

from mysqltop.cli.main import main
from mysqltop.config.reader import find_config
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.replication import replicate

pytestmark = pytest.mark.xdist_group("discover")


@pytest.fixture(scope="module")
def chain(module_sandbox):
    top, middle = module_sandbox.start_pair("5.7")
    bottom = module_sandbox.start("5.7", replication=True)
    replicate(bottom, middle)
    wait_for(lambda: top.sql("SHOW SLAVE HOSTS") and middle.sql("SHOW SLAVE HOSTS"))
    return top, middle, bottom


@pytest.fixture
def run(capsys, monkeypatch):
    def run(command, *words, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        status = main([command, "--no-defaults", *words])
        return status, *capsys.readouterr()

    return run


def test_discover_walks_the_chain_and_prints_a_config_that_loads(chain, run, tmp_path):
    status, out, err = run("discover", "--yes", "--read-only", chain[2].url)
    assert (status, err) == (0, "")
    assert chain[0].password not in out
    assert [line.split()[-1] for line in out.splitlines()[:3]] == ["primary", "relay", "replica"]
    (tmp_path / "config.yaml").write_text(out)
    assert list(find_config(str(tmp_path / "config.yaml")).groups["discovered"]) == [
        one.name for one in chain
    ]


@pytest.mark.parametrize("typed", ["", "\n\n", "no\nn\n"])
def test_no_connection_is_made_without_a_yes(chain, run, typed):
    top, middle, bottom = chain
    before = [server.status("Connections") for server in (top, bottom)]
    status, out, err = run("discover", middle.url, typed=typed)
    assert [server.status("Connections") for server in (top, bottom)] == before
    assert status == 0 and out.count("Not visited") == 2
    assert f"Found {top.name}, the source of {middle.name}" in err


def test_each_address_is_agreed_to_alone(chain, run):
    top, middle, bottom = chain
    _, out, _ = run("discover", middle.url, typed="n\ny\n")
    assert f"Not visited: {top.name}" in out and f"  {bottom.name}:\n" in out


def test_a_discovered_server_that_refuses_the_login_costs_only_itself(chain, run):
    top, middle, _ = chain
    status, out, err = run("discover", "--yes", middle.create_user("scout", "ALL ON *.*"))
    assert status == 3 and top.name in err and f"  {middle.name}:\n" in out


def test_compare_shows_choices_once_and_not_identities(chain, run):
    top, middle, _ = chain
    assert run("compare", top.url, middle.url)[1] == "No variable that matters differs.\n"
    middle.sql("SET GLOBAL long_query_time = 2, GLOBAL tx_isolation = 'READ-COMMITTED'")
    found = json.loads(run("compare", "--format", "json", top.url, middle.url)[1])["differences"]
    assert [(one["name"], bool(one["why"])) for one in found] == [
        ("transaction_isolation", True),
        ("long_query_time", False),
    ]
    assert f"READ-COMMITTED   {middle.name}" in run("compare", top.url, middle.url)[1]
    assert "server_uuid" in run("compare", "--all", top.url, middle.url)[1]
    assert run("compare", top.url)[0] == 2


def test_compare_across_versions_matches_renamed_variables(mysql57, mysql84, run, sandbox):
    mysql57.sql("SET GLOBAL slave_net_timeout = 7")
    status, out, err = run(
        "compare", "--format", "json", mysql57.url, mysql84.url, f"127.0.0.1:{sandbox.port()}"
    )
    found = {one["name"]: one["values"] for one in json.loads(out)["differences"]}
    assert status == 3 and len(err.splitlines()) == 1
    assert found["replica_net_timeout"] == {mysql57.name: "7", mysql84.name: "60"}
    assert "slave_net_timeout" not in found and "query_cache_size" not in found
