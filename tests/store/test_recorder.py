import errno
import os
import threading

import pytest

from mysqltop.advice.engine import Advisors
from mysqltop.errors import UnreadableError
from mysqltop.pipeline import Pipeline, Update
from mysqltop.sandbox import wait_for
from mysqltop.store import recorder as recorder_module
from mysqltop.store.directory import prune
from mysqltop.store.open import open_past
from mysqltop.store.output import DirectoryOutput, FileOutput
from mysqltop.store.recorder import Recorder
from mysqltop.store.recording.records import HEADER
from mysqltop.timeline import Mark
from tests.store.made_up import comparable, made_up_ticks


@pytest.fixture(scope="module")
def updates():
    return list(map(Pipeline(Advisors()).add, made_up_ticks(300)))


def feed(recorder, updates):
    for update in updates:
        written = recorder.ticks
        recorder.append(update)
        wait_for(lambda written=written: recorder.ticks > written, every=0.0005)


def frames(path):
    return [entry.frame for entry in open_past(path).entries()]


def test_windows_and_episodes_carry_across_files_and_the_cap_holds(tmp_path, updates):
    began = Mark("began", "db1:3306", 1.0, updates[0].tick.clock, "trouble", "some-id")
    recorder = Recorder(DirectoryOutput(tmp_path, max_size=40_000), print)
    for update in [Update(updates[0].tick, updates[0].diagnosis, (began,)), *updates[1:]]:
        feed(recorder, [update])
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 40_000
    recorder.close()
    past = open_past(tmp_path)
    assert len(list(tmp_path.iterdir())) > 3
    assert updates[0].tick.clock < past.span[0]
    assert [mark for mark in past.marks if mark.kind == "began"] == [began]
    kept = [update.diagnosis.window for update in updates if update.tick.clock >= past.span[0]]
    assert frames(tmp_path) == [window.now.frame for window in kept]
    last = comparable(past.window_at("db1:3306", past.span[1]))
    assert [part[-15:] for part in last] == [part[-15:] for part in comparable(kept[-1])]


def test_a_disk_that_hangs_delays_no_tick_and_the_loss_is_marked(tmp_path, updates):
    class Hanging(FileOutput):
        def flush(self):
            released.wait()
            super().flush()

    released, warnings = threading.Event(), []
    recorder = Recorder(Hanging(tmp_path / "r"), warnings.append, backlog=8000)
    for update in updates[:100]:
        recorder.append(update)
    released.set()
    wait_for(lambda: recorder._queued_bytes == recorder._written_bytes)
    accepted = recorder.ticks
    feed(recorder, updates[100:120])
    recorder.close()
    assert frames(tmp_path / "r") == [u.diagnosis.now.frame for u in updates[:accepted] + updates[100:120]]
    assert any(
        f"{100 - accepted} samples were not recorded" in m.text for m in open_past(tmp_path / "r").marks
    )
    assert len(warnings) == 1


@pytest.fixture
def room(monkeypatch):
    """How many more bytes the disk takes."""
    room, write = [10**9], os.write

    def limited(descriptor, data):
        if threading.current_thread().name != "recorder":
            return write(descriptor, data)
        if room[0] <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written = write(descriptor, data[: room[0]])
        room[0] -= written
        return written

    monkeypatch.setattr(os, "write", limited)
    monkeypatch.setattr(recorder_module, "RETRY_AFTER", 0.01)
    return room


def test_a_directory_waits_out_a_full_disk_and_loses_nothing(tmp_path, updates, room):
    room[0], warnings = 3000, []
    recorder = Recorder(DirectoryOutput(tmp_path), warnings.append)
    for update in updates[:50]:
        recorder.append(update)
    wait_for(lambda: warnings)
    room[0] = 10**9
    wait_for(lambda: recorder.ticks == 50)
    recorder.close()
    assert "No space left on device; waiting for room" in warnings[0]
    assert frames(tmp_path) == [update.diagnosis.now.frame for update in updates[:50]]


def test_stopping_on_a_full_disk_is_a_failure(tmp_path, updates, room):
    room[0] = 3000
    recorder = Recorder(DirectoryOutput(tmp_path), print)
    for update in updates[:50]:
        recorder.append(update)
    with pytest.raises(UnreadableError, match="No space left"):
        recorder.close()
    assert len(frames(tmp_path)) == recorder.ticks


def test_pruning_spares_all_that_record_did_not_make(tmp_path):
    def name(day):
        return tmp_path / f"recording-2020010{day}T000000Z.mysqltop"

    for path in (name(1), name(2), tmp_path / "saved.mysqltop"):
        path.write_bytes(HEADER)
    name(3).write_text("not a recording")
    name(4).symlink_to(tmp_path / "saved.mysqltop")
    name(5).mkdir()
    os.mkfifo(name(6))
    before = set(tmp_path.iterdir())
    prune(tmp_path, older_than=float("inf"), room=0, spare=name(2))
    assert before - set(tmp_path.iterdir()) == {name(1)}
