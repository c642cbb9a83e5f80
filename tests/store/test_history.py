"""A recorder's files as the live console's past."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.model.database_time.baseline import read_baseline
from mysqltop.pipeline import Pipeline
from mysqltop.store.history import History
from tests.store.busy_server import IDENTITY, START, BusyServer, record, updates_of
from tests.store.recorded import mysqltop

LIVE = "db1.example:3306"
SEAM = 130
"""The tick with which the console starts."""


@pytest.fixture(scope="module")
def recorded():
    server = BusyServer()
    return server, updates_of(server.ticks(1500))


def console(path):
    """Return the past, and what gives it a tick that the recorder also took, a moment later."""
    pipeline = Pipeline(Advisors([]))
    past = History(path, pipeline.inherit_baseline)

    def sample(update, **changed):
        sampled = tuple(
            each for each in update.tick.readings if each.source in ("status", "variables", "digests")
        )
        tick = replace(update.tick, server=LIVE, clock=update.tick.clock + 0.3, readings=sampled, **changed)
        past.append(live := pipeline.add(tick))
        return live.diagnosis.now

    return past, sample


def assert_one_timeline(past):
    clocks = [tick.clock for tick in past.ticks()]
    assert (past.servers, past.span) == ([LIVE], (START + 5.4, clocks[-1]))
    assert {round(after - before) for before, after in pairwise(clocks)} <= {0, 5}
    assert [past.step(LIVE, clock, -1) for clock in clocks[1:]] == clocks[:-1]
    assert [past.window_at(LIVE, clock).now.name for clock in clocks[::20]] == [LIVE] * len(clocks[::20])
    assert past.workload(LIVE).seconds == pytest.approx(clocks[-1] - clocks[0], abs=6)
    assert not past.damage


def test_rewind_crosses_the_seam_and_the_baseline_is_there_at_once(recorded, tmp_path):
    past, sample = console(record(tmp_path / "r", recorded[1][: SEAM + 3]))
    snapshots = [sample(update) for update in recorded[1][SEAM : SEAM + 40]]
    past.check()
    assert_one_timeline(past)
    first, last = read_baseline(snapshots[1]), read_baseline(snapshots[-1])
    assert (first.kind, 600 < first.seconds < last.seconds) == ("watched", True)
    assert last.total.load == pytest.approx(first.total.load, rel=0.1)


def test_what_the_buffer_forgets_is_taken_from_the_files_that_were_written_since(recorded, tmp_path):
    updates = recorded[1]
    record(tmp_path / "first.mysqltop", updates[:SEAM])
    past, sample = console(tmp_path)
    past._seconds = 300
    for number in range(SEAM, len(updates)):
        if number % 10 == 0 and number > SEAM:
            record(tmp_path / f"{number}.mysqltop", updates[number - 10 : number])
        sample(updates[number])
    assert_one_timeline(past)


@pytest.mark.parametrize("changed", [{"started": START}, {"wall": START + 9000}])
def test_a_baseline_from_before_a_restart_or_from_hours_ago_is_not_used(recorded, tmp_path, changed):
    _, sample = console(record(tmp_path / "r", recorded[1][:SEAM]))
    snapshots = [sample(update, **changed) for update in recorded[1][SEAM : SEAM + 2]]
    assert read_baseline(snapshots[1]).kind == "lifetime"


def test_a_server_that_does_not_answer_is_told_by_its_name(recorded, tmp_path):
    past = History(record(tmp_path / "r", recorded[1][:20]), print)
    past.append(*updates_of([replace(recorded[1][30].tick, readings=(), state="stalled", identity=None)]))
    assert past.span[0] == START + 5.4


def test_another_server_is_refused_and_gets_nothing(recorded, tmp_path):
    past, sample = console(record(tmp_path / "r", recorded[1][:20]))
    now = sample(recorded[1][30], identity=replace(IDENTITY, id="uuid-2"))
    assert past.span == (now.clock, now.clock)
    with pytest.raises(UsageError, match="is a recording of another server"):
        past.check()


def test_an_empty_directory_is_refused(tmp_path):
    with pytest.raises(UnreadableError, match="holds no recording"):
        console(tmp_path)


def test_the_console_refuses_another_servers_recording_in_one_line(mysql84, recorded, tmp_path):
    done = mysqltop(mysql84.url, "--history", record(tmp_path / "r", recorded[1][:20]))
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"is a recording of another server: db1:3306" in done.stderr
