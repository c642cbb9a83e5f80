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


def stalk(server, directory, capsys):
    """The episodes in what the real pt-stalk collects, by id."""
    waited = "SELECT MIN(time) >= 6 FROM information_schema.processlist WHERE user = 'app'"
    wait_for(lambda: server.value(waited), every=0.5)
    login = directory / "my.cnf"
    login.write_text(
        f"[client]\nuser=root\npassword={server.password}\nhost={server.host}\nport={server.port}\n"
    )
    # Without --mysql-only it would also look at whichever mysqld it finds first on this machine.
    options = ["--no-stalk", "--mysql-only", "--iterations=1", "--run-time=2", "--sleep=1"]
    places = [f"--{name}={directory / name}" for name in ("dest", "pid", "log")]
    subprocess.run(["pt-stalk", *options, *places, "--defaults-file", login], check=True, capture_output=True)
    return {episode["id"]: episode for episode in report(directory / "dest", capsys)["episodes"]}


def test_the_culprits_of_row_and_metadata_locks(mysql84, tmp_path, capsys):
    culprit, victims = block_an_order(mysql84)
    mysql84.sql("CREATE TABLE lonely (id INT PRIMARY KEY)")
    holder = mysql84.session()
    holder.run("BEGIN")
    holder.run("SELECT * FROM lonely")
    mysql84.session().start("DROP TABLE lonely")
    episodes = stalk(mysql84, tmp_path, capsys)
    assert episodes["row-lock-wait"]["sessions"] == [culprit.id]
    assert set(episodes["row-lock-wait"]["victims"]) == {victim.id for victim in victims}
    assert episodes["metadata-lock-wait"]["sessions"] == [holder.id]


def test_a_broken_replica_with_a_row_lock_wait(sandbox, tmp_path, capsys):
    source, replica = sandbox.start_pair("5.7")
    replica.sql("SET GLOBAL read_only = OFF")
    for server in (replica, source):
        server.sql("CREATE TABLE twice (id INT PRIMARY KEY)")
    culprit, _ = block_an_order(replica)
    episodes = stalk(replica, tmp_path, capsys)
    assert episodes["row-lock-wait"]["sessions"] == [culprit.id]
    assert "1050" in episodes["replication-error"]["title"]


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
@pytest.mark.slow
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
