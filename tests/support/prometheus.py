"""A real Prometheus on loopback with the shipped rules, and `mysqltop serve` for it to scrape."""

import contextlib
import json
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import yaml

RULES = Path(__file__).parents[2] / "docs" / "prometheus-alerts.yaml"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path):
    with contextlib.suppress(OSError), _DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=30) as answer:
        return answer.read().decode()
    return ""


def start_serve(sandbox, port, *arguments):
    return sandbox.spawn(
        [sys.executable, "-m", "mysqltop", "serve", "--no-defaults", "--listen", str(port), *arguments]
    )


class Prometheus:
    """It scrapes these ports as one job. Its alerts fire at once, where the shipped ones wait."""

    def __init__(self, sandbox, ports):
        rules = yaml.safe_load(RULES.read_text())
        for rule in rules["groups"][0]["rules"]:
            rule.pop("for", None)
        (sandbox.directory / "rules.yaml").write_text(yaml.safe_dump(rules))
        targets = [f"127.0.0.1:{port}" for port in ports]
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{"job_name": "mysqltop", "static_configs": [{"targets": targets}]}],
        }
        config = sandbox.directory / "prometheus.yaml"
        config.write_text(yaml.safe_dump(settings))
        self._port = sandbox.port()
        storage = f"--storage.tsdb.path={sandbox.directory / 'tsdb'}"
        sandbox.spawn(
            ["prometheus", f"--config.file={config}", storage, f"--web.listen-address=127.0.0.1:{self._port}"]
        )

    def _ask(self, path, key):
        with contextlib.suppress(ValueError):
            return json.loads(get(self._port, f"/api/v1/{path}"))["data"][key]
        return []

    def series(self, query):
        """The labels of each result."""
        return [each["metric"] for each in self._ask(f"query?query={urllib.parse.quote(query)}", "result")]

    def alerts(self):
        """Each one's labels and annotations."""
        return [each["labels"] | each["annotations"] for each in self._ask("alerts", "alerts")]
