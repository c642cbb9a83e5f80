import json
import os

import pytest

from mysqltop.errors import UnreadableError
from mysqltop.store.open import open_past
from tests.store.made_up import live_windows, made_up_ticks, save
from tests.store.recorded import mysqltop
from tests.store.test_pt_stalk import SAMPLE

STATUS = next(SAMPLE.glob("*-innodbstatus1")).read_bytes()


@pytest.mark.slow
def test_saved_status_on_standard_input_is_diagnosed():
    done = mysqltop("report", "-", "--format", "json", input=STATUS.replace(b"\n", b"\r\n"))
    (episode,) = json.loads(done.stdout)["episodes"]
    assert (done.returncode, episode["id"], sorted(episode["victims"])) == (0, "row-lock-wait", [5, 6, 7])


def test_imported_text_loses_its_passwords(tmp_path):
    (tmp_path / "status").write_bytes(STATUS.replace(b"note='gift'", b"password='Pw7'"))
    stored = repr(list(open_past(tmp_path / "status").ticks()))
    assert "password=<secret>" in stored
    assert "Pw7" not in stored


@pytest.mark.slow
def test_a_recording_can_come_through_a_pipe_and_leaves_no_copy(tmp_path):
    data = save(tmp_path / "r", live_windows(made_up_ticks(5))).read_bytes()
    (tmp_path / "tmp").mkdir()
    environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    done = mysqltop("report", "-", "--format", "json", input=data, env=environment)
    assert json.loads(done.stdout)["samples"] == 5
    assert not list((tmp_path / "tmp").iterdir())


def test_a_directory_opens_with_the_files_that_can_be_read(tmp_path):
    windows = list(live_windows(made_up_ticks(30)))
    save(tmp_path / "b", windows[:20])
    save(tmp_path / "a.mysqltop", windows[10:])
    (tmp_path / "broken.mysqltop").write_text("x")
    (tmp_path / "notes.txt").write_text("x")
    past = open_past(tmp_path)
    assert [entry.frame for entry in past.entries()] == [window.now.frame for window in windows]
    (line,) = past.damage
    assert "broken.mysqltop is not a mysqltop recording" in line


@pytest.mark.parametrize(("name", "refusal"), [("absent", "No such file"), (".", "holds neither")])
def test_nothing_to_open_is_one_line(tmp_path, name, refusal):
    with pytest.raises(UnreadableError, match=refusal):
        open_past(tmp_path / name)
