"""The shipped rules give one alert for one cause, however a fleet is split among processes."""

import subprocess

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from mysqltop.export.metrics import as_openmetrics
from mysqltop.pipeline import Pipeline
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.incidents.slowdowns.traffic import BUYERS, create_purchases, deploy
from mysqltop.store.recording.reader import Recording
from mysqltop.timeline import link_servers
from tests.gauntlet.case import OF_THE_MACHINE, RECORDINGS, read_case, recording_of
from tests.support.prometheus import RULES, Prometheus, get, start_serve

LOOKUP = "SELECT SUM(total) FROM purchases WHERE buyer_id = {}"


def test_several_processes_give_one_set_of_alerts(sandbox, mysql84, lock_wait, tmp_path):
    """Two servers are being moved from `old` to `new`, and the third stays with a process of its own."""
    ports = old, new, other = [sandbox.port() for _ in range(3)]
    prometheus = Prometheus(sandbox, ports)
    slow = sandbox.start("8.4")
    create_purchases(slow)
    with slow.session() as session:
        for buyer in range(3000):
            session.run(LOOKUP.format(buyer))
    config = tmp_path / "fleet.yaml"
    config.touch(0o600)
    servers = {"slow": slow.url, "locked": mysql84.url, "gone": f"127.0.0.1:{sandbox.port()}"}
    config.write_text(yaml.safe_dump({"servers": servers, "mute": sorted(OF_THE_MACHINE)}))
    first = start_serve(sandbox, old, "--config", config, "@slow", "@gone")
    start_serve(sandbox, other, "--config", config, "@locked")
    lock_wait(mysql84)
    wait_for(lambda: get(old, "/metrics"))
    start_serve(sandbox, new, "--config", config, "@slow", "@gone")
    wait_for(lambda: "mysqltop_server_info" in get(new, "/metrics"))
    deploy(slow, "ALTER TABLE purchases DROP INDEX by_buyer")
    slow.load(lambda chance: LOOKUP.format(chance.randint(1, BUYERS)), 3, 0.02)

    def alerts():
        found = (each for each in prometheus.alerts() if each.get("kind") != "config")
        return {each["summary"]: each for each in found}, len(prometheus.series('ALERTS{kind!="config"}'))

    expected = {"statement-slower on slow", "row-lock-wait on locked", "gone is stalled or down"}

    def settled(summaries):
        found, count = alerts()
        return set(found) == summaries and count == len(summaries) and found

    seen = 'mysqltop_findings{id="statement-slower", severity!="info"} or mysqltop_up{server="gone"}'
    wait_for(lambda: len(prometheus.series(seen)) == 4, 120, every=0.2)
    before = wait_for(lambda: settled(expected), 60, every=0.2)
    assert [each["instance"] for each in prometheus.series('mysqltop:speaker{server="slow"}')] == [
        f"127.0.0.1:{old}"
    ]
    metrics = get(other, "/metrics")
    assert "UPDATE" not in metrics
    linted = subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, capture_output=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")

    first.kill()
    lost = f"mysqltop serve at 127.0.0.1:{old} cannot be scraped, so its servers raise no alerts"
    after = wait_for(lambda: settled({*expected, lost}), 60, every=0.2)
    assert after["statement-slower on slow"].keys() == before["statement-slower on slow"].keys()
    assert "instance" not in after["statement-slower on slow"]
    assert after["gone is stalled or down"]["description"].endswith(f" at 127.0.0.1:{new}.")


def series(name, values, instance, **labels):
    labels |= {"job": "j", "instance": instance}
    text = ", ".join(f'{label}="{value}"' for label, value in labels.items())
    return {"series": f"{name}{{{text}}}", "values": values}


def watching(instance, since, server="db1", host="db1:3306", minutes=10, up=1, **causes):
    """A process's series for one server. Each of `causes` is a finding's id, with its severity."""
    where, steady = {"server": server, "server_host": host}, f"+0x{minutes} stale"
    return [
        series("mysqltop_up", f"{up}{steady}", instance, server=server),
        series("mysqltop_watched_since_seconds", f"{since}{steady}", instance, **where),
        *(
            series(
                "mysqltop_root_causes", f"1{steady}", instance, id=id, kind="incident", severity=how, **where
            )
            for id, how in causes.items()
        ),
    ]


def assert_alerts(tmp_path, inputs, *expected, by="alertname, server, id"):
    """Have Prometheus evaluate the rules, with their waits. At five minutes, each of these fires once."""
    names = by.split(", ")
    samples = [
        {"labels": "{" + ",".join(f'{n}="{v}"' for n, v in zip(names, each, strict=False)) + "}", "value": 1}
        for each in expected
    ]
    firing = f'count by ({by}) (ALERTS{{alertstate="firing"}})'
    evaluate(tmp_path, inputs, promql_expr_test=[{"expr": firing, "eval_time": "5m", "exp_samples": samples}])


def evaluate(tmp_path, inputs, **checks):
    test = {"interval": "1m", "input_series": inputs, **checks}
    path = tmp_path / "test.yaml"
    path.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    result = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_process_that_has_watched_longest_speaks(tmp_path):
    inputs = watching("old", 1, slowdown="warning")
    inputs += watching("new", 2, spike="critical", slowdown="critical")
    assert_alerts(tmp_path, inputs, ("MysqlIncident", "db1", "slowdown"))


def test_a_process_that_is_answered_speaks_before_one_that_is_not(tmp_path):
    inputs = watching("old", 1, up=0) + watching("new", 2, slowdown="warning")
    assert_alerts(tmp_path, inputs, ("MysqlIncident", "db1", "slowdown"), ("MysqlNotAnswering", "db1"))


def test_an_alert_goes_on_firing_through_a_move(tmp_path):
    inputs = watching("old", 1, minutes=4, slowdown="warning") + watching("new", 2, slowdown="warning")
    assert_alerts(tmp_path, inputs, ("MysqlIncident", "db1", "slowdown"))


def test_two_servers_of_one_name_do_not_hide_each_other(tmp_path):
    inputs = watching("a", 1, "localhost:3306", "a:3306")
    inputs += watching("b", 2, "localhost:3306", "b:3306", slowdown="warning")
    inputs += watching("c", 3, "localhost:3306", "c:3306", slowdown="warning")
    expected = (("MysqlIncident", host) for host in ("b:3306", "c:3306"))
    assert_alerts(tmp_path, inputs, *expected, by="alertname, server_host")


def test_a_process_of_the_first_release_still_alerts(tmp_path):
    labels = {"server": "db2", "id": "deadlock", "kind": "incident", "severity": "critical"}
    inputs = [*watching("new", 1), series("mysqltop_findings", "1x10", "old", **labels)]
    assert_alerts(tmp_path, inputs, ("MysqlCriticalIncident", "db2", "deadlock"))


def test_a_clusters_alert_has_the_worst_severity_and_names_the_members(tmp_path):
    cause = {"id": "flow-control", "kind": "incident", "cluster_id": "c1"}
    inputs = []
    for name, severity in (("db1", "critical"), ("db2", "warning")):
        where = {"server": name, "server_host": name, "severity": severity}
        inputs += [
            *watching(name, 1, name, name),
            series("mysqltop_root_causes", "1x10", name, **cause, **where),
        ]
    assert_alerts(tmp_path, inputs, ("MysqlCriticalIncident", "cluster c1", "flow-control"))
    alert = {
        "exp_labels": {**cause, "job": "j", "server": "cluster c1", "severity": "critical"},
        "exp_annotations": {
            "summary": "flow-control on cluster c1",
            "description": "Open mysqltop on db1 db2 for the culprit and the fix.",
        },
    }
    check = {"eval_time": "5m", "alertname": "MysqlCriticalIncident", "exp_alerts": [alert]}
    evaluate(tmp_path, inputs, alert_rule_test=[check])


@pytest.mark.parametrize("name", ["cluster-member-down@mariadb", "flow-control@8.4"])
@pytest.mark.parametrize("split", [False, True])
def test_a_clusters_trouble_is_one_alert(tmp_path, name, split):
    path = RECORDINGS / f"{name}.json"
    case, pipelines = read_case(path), {}
    for tick in Recording(recording_of(path)).ticks():
        if tick.clock < case.expectations[0].mended:
            process = tick.server if split else "all"
            if process not in pipelines:
                pipelines[process] = Pipeline(case.incident_advisors())
            pipelines[process].add(tick)
    inputs, seen_by = [], set()
    for process, pipeline in pipelines.items():
        for family in text_string_to_metric_families(as_openmetrics(link_servers(pipeline.moment))):
            for sample in family.samples:
                if sample.name == "mysqltop_root_causes":
                    inputs.append(series(sample.name, "1x10", process, **sample.labels))
                    seen_by.add((process, sample.labels["server"], sample.labels["server_host"]))
    assert (len(seen_by) > 1) == split
    inputs += [each for process, server, host in seen_by for each in watching(process, 1, server, host)]
    assert_alerts(tmp_path, inputs, (case.expectations[0].finding,), by="id")
