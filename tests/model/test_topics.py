"""A topic's one declaration reaches every part, a plugin's too, and a topic that raises costs only itself."""

import json
import logging
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import mysqltop.model
import mysqltop.sources
from mysqltop.advice.loader import admit, load_advisors, read_path
from mysqltop.api.testing import PluginError, examine, history
from mysqltop.cli.main import main
from mysqltop.doctor.examine import ProbeResult, examined, find_problems
from mysqltop.export.csv_table import sections
from mysqltop.export.document import document
from mysqltop.export.formats import FORMATS, render
from mysqltop.model import topic as mechanism
from mysqltop.model import trends, vitals
from mysqltop.model.database_time.tracker import Tracker
from mysqltop.model.topics import RESERVED_KEYS, builtin_sources, builtin_topics
from mysqltop.pipeline import Pipeline
from mysqltop.store.moments import moment_at
from mysqltop.store.open import open_past
from mysqltop.store.output import FileOutput
from mysqltop.store.recorder import Recorder
from mysqltop.timeline import Diagnosis
from mysqltop.tui.drawing.lines import plain
from mysqltop.tui.page import View
from mysqltop.tui.panels import PANELS

ROOT = Path(__file__).parents[2]
COLLECTION = ROOT / "tests/store/samples/pt-stalk-5.7"


def modules_of(package):
    names = (each.name for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}."))
    return map(import_module, names)


def test_no_declared_topic_or_source_is_left_out():
    values = (value for module in modules_of(mysqltop.model) for value in vars(module).values())
    assert {value for value in values if isinstance(value, mechanism.Topic)} == set(builtin_topics())
    sampled = [source.name for source in builtin_sources()]
    assert len(sampled) == len(set(sampled))
    declared = {
        each.name for module in modules_of(mysqltop.sources) for each in getattr(module, "SOURCES", ())
    }
    assert declared <= set(sampled)


def test_every_key_of_the_export_is_a_topics_or_is_reserved():
    [server] = document({"db": Diagnosis(history(seconds=0), ())})["servers"]
    assert {*server, *sections()} - {key for each in builtin_topics() for key in each.export} == RESERVED_KEYS


@pytest.fixture(scope="module")
def ticks():
    return list(open_past(str(COLLECTION)).ticks())[:3]


@pytest.fixture(scope="module")
def advisors():
    return load_advisors(user=False)


def broken(*arguments):
    raise ZeroDivisionError("staged")


@pytest.mark.parametrize("topic", builtin_topics(), ids=lambda topic: topic.name)
def test_a_topic_that_raises_costs_only_itself(topic, ticks, advisors, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(topic, "read", broken)
    monkeypatch.setattr(mechanism, "_logged", set())
    pipeline = Pipeline(advisors)
    recorder = Recorder(FileOutput(tmp_path / "night.mysqltop"), warn=pytest.fail)
    for tick in ticks:
        recorder.append(update := pipeline.add(tick))
    recorder.close()
    assert list(open_past(str(tmp_path / "night.mysqltop")).ticks()) == ticks

    texts = {format: render({"db": update.diagnosis}, format) for format in FORMATS}
    [server] = json.loads(texts["json"])["servers"]
    for key in topic.export:
        reasons = [reason for name, reason in server["unavailable"].items() if name.split(".")[0] == key]
        assert any("ZeroDivisionError at test_topics.py" in reason for reason in reasons)
    assert server["status"]["Uptime"]
    assert "staged" in topic(update.diagnosis.now).missing.reason
    assert list(mechanism.internal_errors(update.diagnosis.now)) == [topic.label]
    assert advisors.problems == []
    [logged] = [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert logged.exc_info[0] is ZeroDivisionError


@pytest.mark.parametrize("name", ["server", "sessions", "locks", "replication", "semaphores", "redo", "host"])
def test_a_broken_section_is_no_all_clear(name, monkeypatch, capsys):
    monkeypatch.setattr(next(each for each in builtin_topics() if each.name == name), "read", broken)
    assert main(["snapshot", "--from", str(COLLECTION), "--fail-on", "warning"]) == 1
    printed = capsys.readouterr()
    assert printed.out.count("cannot be seen, because of a bug") == 1
    assert "Traceback" not in printed.err


@pytest.mark.parametrize(
    "topic", [each for each in builtin_topics() if each.panel], ids=lambda each: each.name
)
def test_the_panel_of_a_broken_topic_gives_the_reason(topic, advisors, monkeypatch):
    monkeypatch.setattr(topic, "read", broken)
    monkeypatch.setattr(trends, "memory_since", broken)
    past = open_past(str(COLLECTION))
    moment, panel = moment_at(past, past.span[1], advisors), PANELS[topic.panel.name]
    views = (
        View(moment, past.servers[0], past, width=200, height=50, mode=mode) for mode in panel.modes or [""]
    )
    assert any("ZeroDivisionError" in plain(line) for view in views for line in panel.draw(view).lines)


@pytest.mark.parametrize("step", ["extend", "learn"])
def test_a_broken_tracker_leaves_the_raw_tick(step, ticks, advisors, monkeypatch):
    monkeypatch.setattr(Tracker, step, broken)
    pipeline = Pipeline(advisors)
    for tick in ticks:
        update = pipeline.add(tick)
        assert update.tick.readings[: len(tick.readings)] == tick.readings
        assert "internal-error" in [finding.id for finding in update.diagnosis.findings]


def test_no_traceback_is_printed_without_a_debug_log():
    script = (
        "from mysqltop.api.testing import history; from mysqltop.model.host import read_host\n"
        "read_host.read = lambda snapshot: 1 / 0; print(history(seconds=0).now.host.missing)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ("ZeroDivisionError" in done.stdout, done.stderr) == (True, "")


def test_a_broken_total_costs_one_chart(ticks, advisors, monkeypatch):
    now = Pipeline(advisors).add(ticks[0]).diagnosis.now
    whole = vitals.read_vitals(now)
    monkeypatch.setattr(vitals, "memory_total", broken)
    assert whole
    assert vitals.read_vitals(now) == whole


@pytest.fixture
def scheduler(tmp_path):
    """The plugin guide's topic and its check, the check in a directory that is read first."""
    guide = (ROOT / "docs/plugins.md").read_text()
    for suffix, code in re.findall(r"# my-plugins/scheduler\.(py|yaml)\n(.*?)```", guide, re.DOTALL):
        (tmp_path / suffix).mkdir()
        (tmp_path / suffix / f"scheduler.{suffix}").write_text(code)
    return [tmp_path / "yaml", tmp_path / "py"]


def test_a_plugins_topic_reaches_exports_and_doctor(scheduler, mysql84, capsys):
    server = mysql84.session()
    server.run("CREATE EVENT shop.nightly ON SCHEDULE AT NOW() + INTERVAL 1 DAY DO DO 1")
    plugins = [word for directory in scheduler for word in ("--plugins", str(directory))]
    command = ["snapshot", "--no-defaults", mysql84.url, "--interval", "0.1", *plugins]
    try:
        assert main([*command, "--format", "json"]) == 0
        [found] = json.loads(capsys.readouterr().out)["servers"]
        assert main([*command, "--format", "csv", "--section", "scheduler"]) == 0
    finally:
        server.run("DROP EVENT shop.nightly")
    assert found["scheduler"] == {"enabled_events": 1}
    assert capsys.readouterr().out.startswith("server,time,enabled_events\n")

    topics = examined(load_advisors(scheduler, user=False).topics)
    problems = find_problems(history(seconds=0).now, {}, ProbeResult(), topics)
    assert any("scheduler" in problem.limits for problem in problems)


def test_a_check_on_a_topic_that_is_unknown_is_not_judged(scheduler, tmp_path):
    settings = {"event_scheduler": "OFF"}
    assert examine(tmp_path, history(variables=settings, rows={"scheduled_events": [{"status": "ENABLED"}]}))
    assert not examine(tmp_path, history(variables=settings))
    with pytest.raises(PluginError, match=r"KeyError at scheduler\.py:\d+"):
        examine(tmp_path, history(variables=settings, rows={"scheduled_events": [{"state": "ENABLED"}]}))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('@topic("scheduler"', '@topic("locks"', "already named locks"),
        ('@topic("scheduler"', '@topic("findings"', "findings is already in the export"),
        ('@topic("scheduler"', '@topic("My topic"', "lower-case letters"),
        (
            "sources=[EVENTS]",
            'export={"lock_waits": "enabled_events"}',
            "lock_waits is already in the export",
        ),
        ("sources=[EVENTS]", 'export={"events": "enabled"}', "no field named enabled"),
        ("SELECT status FROM", "DELETE FROM", "not read-only"),
        (" -> Scheduler", "", "must be annotated"),
        ("int | None = None", "int", "needs a default"),
    ],
)
def test_a_malformed_topic_is_refused_with_its_line(scheduler, old, new, problem):
    path = scheduler[1] / "scheduler.py"
    path.write_text(path.read_text().replace(old, new))
    loaded = admit(read_path(path))
    [refusal] = loaded.problems
    assert (loaded.topics, loaded.sources, refusal.file) == ((), (), str(path))
    assert problem in refusal.message
    assert refusal.line > 1
