import csv
import io
import json
import os
import subprocess
import sys
from importlib.resources import files

import jsonschema
import pytest
import yaml

SCHEMA = json.loads(files("mysqltop.export").joinpath("schema.json").read_text())


def valid(text):
    document = json.loads(text)
    jsonschema.validate(document, SCHEMA)
    return document


def test_json_names_the_culprit_and_the_fix(snapshot, lock_wait, server):
    holder, waiter, config = lock_wait(server)
    done = snapshot(server.url, "--format", "json", "--fail-on", "warning", *config)
    assert (done.returncode, done.stderr) == (1, "")
    assert server.password not in done.stdout
    (found,) = valid(done.stdout)["servers"]
    assert (found["name"], found["state"]) == (server.name, "up")
    assert server.value("SELECT @@version").startswith(found["version"])
    (wait,) = found["lock_waits"]
    assert (wait["waiter"], wait["root"], wait["object"]) == (waiter.id, holder.id, "shop.orders")
    finding = found["findings"][0]
    assert (finding["id"], finding["sessions"]) == ("row-lock-wait", [holder.id])
    assert (finding["fix"][0]["sql"], finding["fix"][0]["server"]) == (f"KILL {holder.id}", server.name)
    for section in ("sessions", "semaphore_waits", "page_cleaner", "replication", "memory", "host"):
        assert (found[section] is None) == (section in found["unavailable"])


def test_without_grants_figures_are_null_with_the_remedy(snapshot, mysql84):
    done = snapshot(mysql84.create_user("nobody"), "--format", "json")
    (found,) = valid(done.stdout)["servers"]
    assert done.returncode == 0
    assert found["innodb"]["history_list_length"] is None
    assert "GRANT PROCESS" in found["unavailable"]["innodb.history_list_length"]
    assert found["server"]["queries_per_second"] > 0


def test_a_server_that_is_down_outranks_a_finding_and_the_others_are_printed(
    snapshot, lock_wait, mysql84, sandbox
):
    *_, config = lock_wait(mysql84)
    nobody = f"127.0.0.1:{sandbox.port()}"
    done = snapshot(nobody, mysql84.url, "--format", "json", "--fail-on", "warning", *config)
    down, up = valid(done.stdout)["servers"]
    assert (done.returncode, down["state"], down["sessions"], up["state"]) == (3, "down", None, "up")
    (line,) = done.stderr.splitlines()
    assert nobody in line


def test_a_refused_login_is_one_line(snapshot, mysql84):
    done = snapshot(f"mysql://root:hunter2@{mysql84.name}")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (3, "", 1)
    assert "denied" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_count_gives_one_document_a_line_and_one_csv_header(snapshot, mysql84):
    done = snapshot(mysql84.url, "--format", "json", "--count", 3, "--fail-on", "critical")
    times = [valid(line)["servers"][0]["time"] for line in done.stdout.splitlines()]
    assert (done.returncode, len(set(times))) == (0, 3)
    table = snapshot(mysql84.url, "--format", "csv", "--section", "innodb", "--count", 2).stdout
    assert [int(row["redo_capacity"]) for row in csv.DictReader(io.StringIO(table))] == [100 * 2**20] * 2


def test_a_recording_gives_any_moment_and_can_be_redacted(snapshot, lock_wait, mysql84, tmp_path):
    holder, _, config = lock_wait(mysql84, "UPDATE orders SET note = 'a secret' WHERE id = 7")
    recording = tmp_path / "night.mysqltop"
    record = [
        "record",
        "--no-defaults",
        mysql84.url,
        "-o",
        recording,
        "--interval",
        "0.25",
        "--duration",
        "2s",
    ]
    subprocess.run([sys.executable, "-m", "mysqltop", *record], check=True, capture_output=True)
    from_file = ("--from", recording, *config)

    lines = snapshot(*from_file, "--format", "json", "--count", 2).stdout.splitlines()
    earlier, last = map(valid, lines)
    assert last["servers"][0]["findings"][0]["sessions"] == [holder.id]
    assert yaml.safe_load(snapshot(*from_file, "--format", "yaml").stdout) == last
    assert (
        valid(snapshot(*from_file, "--format", "json", "--at", earlier["servers"][0]["time"]).stdout)
        == earlier
    )

    assert "a secret" in lines[1]
    for source in (from_file, (mysql84.url, *config)):
        redacted = snapshot(*source, "--format", "json", "--redact").stdout
        assert "a secret" not in redacted
        assert valid(redacted)["servers"][0]["findings"][0]["sessions"] == [holder.id]


def test_a_closed_pipe_is_no_error(mysql84):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "mysqltop", "snapshot", "--no-defaults", "--count", "9999", mysql84.url]
    done = subprocess.run([*command, "--interval", "0.2"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--at", "12:00:00"], 2, "--from"),
        (["--count", "0"], 2, "above zero"),
        (["--section", "sessions"], 2, "--format csv"),
        (["--format", "csv", "--section", "nope"], 2, "lock_waits"),
        (["--from", "absent.txt"], 3, "absent.txt"),
    ],
)
def test_a_mistake_is_one_line(snapshot, tmp_path, arguments, status, words):
    done = snapshot(*arguments, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, words in line) == (status, "", True)
