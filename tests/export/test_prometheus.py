import signal
import subprocess

import pytest

from mysqltop.cli.serve import listen_address
from mysqltop.errors import UsageError
from mysqltop.export.metrics import HELP
from mysqltop.sandbox import wait_for
from tests.support.prometheus import RULES, get, start_serve


def serve(sandbox, *arguments):
    port = sandbox.port()
    process = start_serve(sandbox, port, *arguments)
    wait_for(lambda: "mysqltop_up{" in get(port, "/metrics"))
    return process, port


def test_a_scrape_never_causes_a_query(sandbox, mysql84):
    process, port = serve(sandbox, mysql84.create_user("exporter", "ALL ON *.*"), "--interval", "3600")
    asked = (
        "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_by_user_by_event_name"
        " WHERE user = 'exporter' AND event_name = 'statement/sql/show_status'"
    )
    before = mysql84.value(asked)
    assert all("mysqltop_connections{" in get(port, "/metrics") for _ in range(20))
    assert mysql84.value(asked) == before > 0
    process.terminate()
    assert process.wait(30) == 0


def test_a_server_that_is_down_has_no_figures(sandbox):
    _, port = serve(sandbox, f"127.0.0.1:{sandbox.port()}")
    samples = [line for line in get(port, "/metrics").splitlines() if not line.startswith("#")]
    values = {line.partition("{")[0]: line.split()[-1] for line in samples}
    assert float(values.pop("mysqltop_watched_since_seconds")) > 0
    assert values == {
        "mysqltop_up": "0.0",
        "mysqltop_stalled": "0.0",
        "mysqltop_findings": "1.0",
        "mysqltop_root_causes": "1.0",
    }


@pytest.mark.slow
def test_the_shipped_rules_are_valid():
    assert subprocess.run(["promtool", "check", "rules", RULES], capture_output=True).returncode == 0


def test_every_metric_is_in_the_manual():
    manual = RULES.with_name("prometheus.md").read_text()
    assert [name for name in HELP if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "address"),
    [("9306", ("127.0.0.1", 9306)), (":80", ("127.0.0.1", 80)), ("[::1]:1", ("::1", 1)), ("db:2", ("db", 2))],
)
def test_listen_addresses(text, address):
    assert listen_address(text) == address


@pytest.mark.parametrize("text", ["", "db", "db:99999", "db:x", "[::1", "http://db:1"])
def test_bad_listen_addresses(text):
    with pytest.raises(UsageError, match="HOST:PORT"):
        listen_address(text)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly(sandbox, stop):
    process, _ = serve(sandbox, f"127.0.0.1:{sandbox.port()}")
    process.send_signal(stop)
    assert process.wait(30) == 0
