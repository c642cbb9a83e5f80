"""A report is the same from a recorder's findings, from several processes, and from every tick in turn."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.fingerprint import fingerprint
from mysqltop.advice.loader import admit, load_advisors, read_path
from mysqltop.advice.settings import AdviceSettings
from mysqltop.api import Finding, advisor
from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Failure, Reading, ServerIdentity
from mysqltop.report import build, samples
from mysqltop.report.as_json import as_json
from mysqltop.report.build import build_report
from mysqltop.report.processes import map_in_processes
from mysqltop.store import observed_minutes
from mysqltop.store.open import open_past
from mysqltop.store.output import FileOutput
from mysqltop.store.recorder import Recorder
from tests.store.busy_server import START, BusyServer
from tests.store.recorded import block_an_order

pytestmark = pytest.mark.slow

RECORDINGS = Path(__file__).parents[1] / "gauntlet" / "recordings"
INCIDENTS = [
    "errant-gtid@8.4",
    "cluster-member-down@mariadb",
    "global-read-lock@8.4",
    "index-dropped@8.4",
]
OTHER = ServerIdentity("db2", "3306", "/srv/mysql/", "uuid-2")


def record(path, ticks, advisors):
    pipeline, recorder = Pipeline(advisors), Recorder(FileOutput(path), pytest.fail, advisors=advisors)
    for tick in ticks:
        recorder.append(pipeline.add(tick))
    recorder.close()
    return path


@pytest.fixture
def report(monkeypatch):
    """Gives the report as JSON, and how many ticks this process diagnosed for it."""
    diagnosed, diagnose = [], Pipeline.diagnose
    monkeypatch.setattr(Pipeline, "diagnose", lambda *given: diagnosed.append(1) or diagnose(*given))

    def report(path, advisors, span=None, **options):
        diagnosed.clear()
        past = open_past(path)
        return json.loads(as_json(build_report(past, advisors, *span or past.span, **options))), len(
            diagnosed
        )

    return report


@pytest.fixture
def short_minutes(monkeypatch):
    monkeypatch.setattr(observed_minutes, "MINUTE", 2)
    monkeypatch.setattr(samples, "STRETCH_MINUTES", 3)
    monkeypatch.setattr(build, "WORTH_PROCESSES", 0)


def test_what_record_stores_of_a_real_server_is_used(server, report, short_minutes, tmp_path):
    culprit, _ = block_an_order(server)
    assert (
        main(["record", server.url, "-o", str(tmp_path / "r"), "--interval", "0.25", "--duration", "6.5s"])
        == 0
    )
    culprit.run("ROLLBACK")
    whole, ticks = report(tmp_path / "r", load_advisors(), rediagnose=True)
    quick, diagnosed = report(tmp_path / "r", load_advisors())
    assert [culprit.id] in [each["sessions"] for each in whole["episodes"]]
    assert quick == whole and diagnosed < ticks


@pytest.mark.parametrize("name", INCIDENTS)
def test_a_recorded_incident_is_told_alike(name, report, short_minutes, tmp_path):
    advisors = load_advisors(user=False)
    path = record(tmp_path / "r", open_past(RECORDINGS / f"{name}.mysqltop").ticks(), advisors)
    whole, ticks = report(path, advisors, rediagnose=True)
    assert whole["episodes"] and ticks == whole["samples"]
    quick, diagnosed = report(path, advisors)
    assert quick == whole and diagnosed < ticks * 0.7
    assert report(path, advisors, rediagnose=True, processes=2) == (whole, 0)


@advisor("busy", thresholds={"from": 10}, needs_seconds=120)
def busy(window, context):
    """Is found in the last minutes of every twenty, and only after two minutes of watching."""
    minute = (window.now.clock - START) / 60 % 20
    if minute >= context.thresholds["from"] and window.covers(120):
        statement = window.now.sessions.by_id[10].statement
        title = f"Minute {minute:.1f} of {len(context.peers)} servers: {statement}"
        yield Finding(severity="warning", title=title, sessions=(10,), victims=(11, 12), magnitude=minute % 7)


def tuned(**settings):
    return admit([busy], AdviceSettings(**settings))


def eventful(minutes=45, name="db1:3306"):
    """With an outage, a failover, a changed variable, a client that comes back, and a source that is lost."""
    for tick in BusyServer(name=name).ticks(minutes * 60, 10):
        minute = (tick.clock - START) / 60

        def reading(source, columns, rows, failure=None, tick=tick):
            return Reading(source, tick.wall, tick.clock, columns, rows, failure=failure)

        settings = [("performance_schema", "ON"), ("max_connections", "10" if minute < 20.1 else "20")]
        users = ["app", *["batch"] * (3 < minute < 4 or 21 < minute < 22 or minute > 31)]
        readings = [
            *(each for each in tick.readings if each.source != "variables"),
            reading("variables", ("name", "value"), settings),
            reading("accounts", ("user", "host"), [(user, "h") for user in users]),
            reading("extra", (), (), Failure("denied", 1142) if minute > 29.5 else None),
        ]
        tick = replace(tick, readings=tuple(readings))
        if 9.5 < minute < 11:
            tick = replace(tick, readings=(), state="down", error="refused")
        yield replace(tick, identity=OTHER, started=START) if minute > 14 else tick


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    return record(tmp_path_factory.mktemp("night") / "r", eventful(), tuned(thresholds={"busy": {"from": 8}}))


@pytest.mark.parametrize("minutes", [None, (23.3, 41.7), (10, 10.5)])
def test_any_range_of_an_eventful_night_is_told_alike(night, report, minutes):
    span = minutes and [START + 60 * each for each in minutes]
    advisors = tuned(thresholds={"busy": {"from": 8.0}})
    whole, ticks = report(night, advisors, span, rediagnose=True)
    quick, diagnosed = report(night, advisors, span)
    assert quick == whole and diagnosed < ticks / 3
    assert report(night, advisors, span, rediagnose=True, processes=3)[0] == whole
    if span is None:
        assert [each["unseen"] for each in whole["episodes"]] == [True, False, True]
        assert [each["kind"] for each in whole["events"]] == ["change", "failover", "variable", "change"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"mute": frozenset({"busy"})}, {"servers": {"db1:3306": AdviceSettings({"busy": {"from": 1}})}}],
)
def test_other_settings_diagnose_every_tick(night, report, settings):
    told, diagnosed = report(night, tuned(**settings))
    assert diagnosed == told["samples"]


def test_redaction_uses_no_stored_finding(night, report):
    advisors = tuned(thresholds={"busy": {"from": 8}})
    assert "= 7" in json.dumps(report(night, advisors)[0])
    redacted, _ = report(night, advisors, redact=True)
    assert redacted["episodes"] and "= 7" not in json.dumps(redacted)
    assert report(night, advisors, redact=True, processes=2) == (redacted, 0)


@pytest.mark.parametrize("later", [{}, {"thresholds": {"busy": {"from": 17}}}])
def test_a_recorder_that_was_restarted_in_an_incident(tmp_path, report, later):
    ticks = list(eventful())
    paths = [
        record(tmp_path / "a", ticks[:195], tuned()),
        record(tmp_path / "b", ticks[195:], tuned(**later)),
    ]
    quick, diagnosed = report(paths, tuned())
    assert quick == report(paths, tuned(), rediagnose=True)[0]
    assert 75 < diagnosed < 100 if later else diagnosed < 75


def test_servers_that_were_recorded_apart_are_diagnosed_together(tmp_path, report):
    paths = [record(tmp_path / name, eventful(13, name), tuned()) for name in "ab"]
    assert "of 2 servers" in report(paths, tuned())[0]["episodes"][0]["title"]


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_and_unfinished_file(night, report, tmp_path, seed):
    data = bytearray(night.read_bytes())
    del data[-900:]
    data[len(data) * (seed + 1) // 3] ^= 0xFF
    (tmp_path / "r").write_bytes(data)
    advisors = tuned(thresholds={"busy": {"from": 8}})
    whole, _ = report(tmp_path / "r", advisors, rediagnose=True)
    assert whole["damage"]
    assert report(tmp_path / "r", advisors, processes=2)[0] == whole


def test_a_minute_too_large_to_keep_is_diagnosed_again(tmp_path, report, monkeypatch):
    monkeypatch.setattr(observed_minutes, "LARGEST", 2000)
    path = record(tmp_path / "r", eventful(25), tuned())
    quick, diagnosed = report(path, tuned())
    assert quick == report(path, tuned(), rediagnose=True)[0] and 40 < diagnosed < 80


@pytest.mark.parametrize("odd", [{"title": "not UTF-8: \udcff"}, {"sessions": (2**70,)}])
def test_findings_that_cannot_be_stored_cost_no_tick(tmp_path, report, odd):
    @advisor("odd")
    def finds(window, context):
        yield Finding(**{"severity": "info", "title": "Odd", **odd})

    told, diagnosed = report(record(tmp_path / "r", eventful(4), admit([finds])), admit([finds]))
    assert told["samples"] == diagnosed == 24


PLUGIN = """
from mysqltop.api import Finding, advisor
from ._helper import TITLE

@advisor("mine")
def mine(window, context):
    if window.now.clock % 3600 > 1500:
        raise ValueError("broken")
    yield Finding(severity="info", title=TITLE)
"""


@pytest.fixture
def plugins(tmp_path):
    (directory := tmp_path / "plugins").mkdir()
    (directory / "mine.py").write_text(PLUGIN)
    (directory / "_helper.py").write_text("TITLE = 'Mine'")
    (directory / "c.yaml").write_text(
        "- {id: c, severity: info, title: C, why: W, fix: F, when: max_connections < 15}"
    )
    return directory


def only(directory):
    return admit(read_path(directory))


@pytest.mark.parametrize("file", ["mine.py", "_helper.py", "c.yaml"])
def test_the_fingerprint_follows_a_plugin_s_text_but_not_its_place(plugins, tmp_path, file):
    before = fingerprint(only(plugins))
    moved = shutil.copytree(plugins, tmp_path / "moved")
    assert fingerprint(only(moved)) == before != fingerprint(Advisors())
    (moved / file).write_text((moved / file).read_text() + "\n# changed\n")
    assert fingerprint(only(moved)) != before


@pytest.mark.parametrize("processes", [1, 2])
def test_a_plugin_s_failure_is_reported_once(plugins, tmp_path, report, processes):
    path = record(tmp_path / "r", eventful(), only(plugins))
    told, _ = report(path, advisors := only(plugins), processes=processes)
    assert told["episodes"][0]["title"] == "Mine"
    assert [each.message for each in advisors.problems] == ["mine: ValueError: broken"]


def test_a_process_that_dies_or_raises_ends_the_work():
    with pytest.raises(UnreadableError, match="died"):
        list(map_in_processes(lambda n: n == 5 and os._exit(1), range(9), 2))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        list(map_in_processes(lambda n: 1 / (n - 5), range(9), 2))


WORK = """
import time
from mysqltop.report.processes import map_in_processes
try:
    for _ in map_in_processes(time.sleep, [0.01] * 10**5, 2):
        print(flush=True)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_ctrl_c_or_a_killed_parent(sandbox, how):
    parent = sandbox.spawn([sys.executable, "-c", WORK], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    parent.stdout.readline()
    children = psutil.Process(parent.pid).children()
    assert len(children) == 2
    for process in (*children * (how == signal.SIGINT), parent):
        process.send_signal(how)
    # The pipes end only when every process that holds them has.
    assert parent.communicate(timeout=60)[1] == b""
