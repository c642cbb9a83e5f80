import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.sandbox import wait_for
from mysqltop.store.client_output import vertical_results
from mysqltop.store.open import open_past
from tests.store.recorded import block_an_order

SAMPLE = Path(__file__).parent / "samples" / "pt-stalk-5.7"


def report(path, capsys):
    assert main(["report", str(path), "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.versions("5.7", "8.4")
def test_the_real_pt_stalk_gives_the_culprit(server, tmp_path, capsys):
    culprit, victims = block_an_order(server)
    waited = "SELECT MAX(time) >= 6 FROM information_schema.processlist WHERE info LIKE 'UPDATE%'"
    wait_for(lambda: server.value(waited), every=0.5)
    login = tmp_path / "my.cnf"
    login.write_text(
        f"[client]\nuser=root\npassword={server.password}\nhost={server.host}\nport={server.port}\n"
    )
    # Without --mysql-only it would also look at whichever mysqld it finds first on this machine.
    options = ["--no-stalk", "--mysql-only", "--iterations=1", "--run-time=2", "--sleep=1"]
    places = [f"--{name}={tmp_path / name}" for name in ("dest", "pid", "log")]
    subprocess.run(["pt-stalk", *options, *places, "--defaults-file", login], check=True, capture_output=True)

    (episode,) = (e for e in report(tmp_path / "dest", capsys)["episodes"] if e["id"] == "row-lock-wait")
    assert episode["sessions"] == [culprit.id]
    assert set(episode["victims"]) == {victim.id for victim in victims}


def test_a_whole_collection_has_rates_locks_and_the_host():
    past = open_past(SAMPLE)
    now = past.window_at(past.servers[0], past.span[1]).now
    assert (past.servers, now.server.version) == (["db1:3306"], "5.7.20")
    assert now.wall == pytest.approx(1798190260, abs=0.1)
    assert 10 < now.server.queries_per_second < 40
    assert now.sessions.by_id[5].statement == "UPDATE orders\nSET note='gift' WHERE id=7"
    assert now.sessions.by_id[4].transaction.seconds == 10
    assert {(wait.root, wait.object) for wait in now.locks.waits} == {(4, "shop.orders")}
    assert 0 < now.host.cpu_busy < 1


@pytest.mark.parametrize("change", ["cut", "crlf", "alone", "garbage"])
def test_each_file_may_be_cut_converted_or_alone(tmp_path, change):
    for number, original in enumerate(sorted(SAMPLE.iterdir())):
        copy = tmp_path / str(number)
        shutil.copytree(SAMPLE, copy, ignore=lambda _, names: names if change == "alone" else ())
        data = original.read_bytes()
        changed = {
            "cut": data[: len(data) * 3 // 7],
            "crlf": data.replace(b"\n", b"\r\n"),
            "garbage": data[::-1],
        }
        (copy / original.name).write_bytes(changed.get(change, data))
        if change == "alone" and not original.name.endswith(
            ("status1", "status2", "mysqladmin", "processlist")
        ):
            with pytest.raises(UnreadableError, match="neither recordings nor a pt-stalk collection"):
                open_past(copy)
        else:
            assert len(list(open_past(copy).ticks())) >= (1 if change == "alone" else 4)


def test_a_statement_cannot_pose_as_another_field():
    text = f"{'*' * 27} 1. row {'*' * 27}\n  Id: 4\nInfo: SELECT '\n  Id: 9\nx: y'\n"
    assert list(vertical_results(text)) == [[{"id": "4", "info": "SELECT '\n  Id: 9\nx: y'"}]]
