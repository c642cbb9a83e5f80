"""Every staged incident and healthy server, replayed from its recording through today's advisors.

`python -m tests.gauntlet.judge NAME --show` tells more about one, and `make recordings` renews them.
"""

import re
import shutil

import msgspec
import pytest

from mysqltop.sandbox.incident import all_incidents
from mysqltop.store.recording.reader import Recording
from tests.gauntlet import judge
from tests.gauntlet.case import RECORDINGS, cases_in, read_case, recording_of
from tests.gauntlet.replay import Replay

CASES = cases_in(RECORDINGS)
LARGEST = 250_000


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_recorded(path):
    replay = Replay(path)
    assert not replay.fault, replay.story(whole=True)


def test_each_incident_has_a_recording_and_each_recording_an_incident():
    staged = {name for name, incident in all_incidents().items() if incident.versions}
    recorded = {case.name for case in map(read_case, CASES) if not judge.is_generated(case)}
    assert recorded == staged, "run: make recordings ARGS=--missing"


@pytest.mark.slow
def test_recordings_are_small_and_tell_nothing_of_the_machine_that_made_them():
    for path in RECORDINGS.glob("*.mysqltop"):
        assert path.stat().st_size < LARGEST, path.name
        readings = [reading for tick in Recording(path).ticks() for reading in tick.readings]
        texts = {
            cell for reading in readings for row in reading.rows for cell in row if isinstance(cell, str)
        }
        assert not re.findall(r"(?:/tmp/mysqltop-|/\.cache/|/\.venv/|/root/|/Users/)\S*", "\n".join(texts)), (
            path.name
        )
        names = {
            reading.pairs["hostname"]
            for reading in readings
            if reading.source == "variables" and reading.rows
        }
        assert names <= {"db"}, path.name


@pytest.fixture
def altered(tmp_path):
    """Replays a copy of a recorded case, after a function has changed its expectation."""

    def replay(name, change):
        (path,) = RECORDINGS.glob(f"{name}@8.4.json")
        case = read_case(path)
        change(case)
        shutil.copy(recording_of(path), tmp_path)
        (tmp_path / path.name).write_bytes(msgspec.json.encode(case))
        return Replay(tmp_path / path.name)

    return replay


def expecting(**fields):
    def change(case):
        case.expectations[0] = msgspec.structs.replace(case.expectations[0], **fields)

    return change


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (expecting(sessions=(10**6,)), "rule 1: row-lock-wait names"),
        (expecting(words=("unicorn",)), "rule 1: row-lock-wait does not say"),
        (expecting(finding="hot-row"), "rule 1: hot-row is not raised"),
        (lambda case: expecting(mended=case.held + 1.5, clears_within=0)(case), "rule 3"),
        (lambda case: case.expectations.clear(), "false alarm: row-lock-wait"),
    ],
    ids=["sessions", "words", "finding", "not dropped", "healthy"],
)
def test_a_wrong_diagnosis_fails(altered, change, complaint):
    assert complaint in altered("row-lock-wait", change).fault


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (expecting(statement=("UPDATE orders",)), "right"),
        (expecting(statement=("DELETE FROM invoices",)), "wrong"),
        (lambda case: setattr(case, "began", case.held + 60), "wrong"),
        (lambda case: setattr(case, "mute", frozenset({"row-lock-wait"})), "missed"),
    ],
)
def test_a_first_finding_is_right_wrong_or_missed(altered, change, verdict):
    assert altered("row-lock-wait", change).verdict == verdict
