import contextlib
import json
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from mysqltop.cli.serve import listen_address
from mysqltop.errors import UsageError
from mysqltop.export.metrics import HELP
from mysqltop.sandbox import wait_for

DOCS = Path(__file__).parents[2] / "docs"
RULES = DOCS / "prometheus-alerts.yaml"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path):
    with contextlib.suppress(OSError), DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=30) as answer:
        return answer.read().decode()
    return ""


def serve(sandbox, *arguments):
    port = sandbox.port()
    command = [sys.executable, "-m", "mysqltop", "serve", "--no-defaults", "--listen", str(port), *arguments]
    process = sandbox.spawn(command)
    wait_for(lambda: "mysqltop_up{" in get(port, "/metrics"))
    return process, port


def test_a_staged_incident_fires_its_alert_in_a_real_prometheus(sandbox, mysql84, lock_wait):
    _, port = serve(sandbox, mysql84.url)
    # The shipped rules, but for their patience.
    rules = yaml.safe_load(RULES.read_text())
    for rule in rules["groups"][0]["rules"]:
        if "Incident" in rule["alert"]:
            rule["for"] = "1s"
    (sandbox.directory / "rules.yaml").write_text(yaml.safe_dump(rules))
    config = sandbox.directory / "prometheus.yaml"
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "mysqltop", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}],
    }
    config.write_text(yaml.safe_dump(settings))
    web = sandbox.port()
    storage = f"--storage.tsdb.path={sandbox.directory / 'tsdb'}"
    sandbox.spawn(["prometheus", f"--config.file={config}", storage, f"--web.listen-address=127.0.0.1:{web}"])
    lock_wait(mysql84)

    def firing():
        with contextlib.suppress(ValueError):
            alerts = json.loads(get(web, "/api/v1/alerts"))["data"]["alerts"]
            return [alert["labels"] for alert in alerts if alert["state"] == "firing"]

    labels = wait_for(firing, 120, every=0.2)[0]
    assert (labels["id"], labels["server"]) == ("row-lock-wait", mysql84.name)
    metrics = get(port, "/metrics")
    assert "UPDATE" not in metrics
    linted = subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, capture_output=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")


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
    assert values == {"mysqltop_up": "0.0", "mysqltop_stalled": "0.0", "mysqltop_findings": "1.0"}


@pytest.mark.slow
def test_the_shipped_rules_are_valid():
    assert subprocess.run(["promtool", "check", "rules", RULES], capture_output=True).returncode == 0


def test_every_metric_is_in_the_manual():
    manual = (DOCS / "prometheus.md").read_text()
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
