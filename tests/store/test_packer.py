import random
from collections import Counter

import pytest

from mysqltop.readings import Frame, Reading, Tick
from mysqltop.store.recording import packer
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.writer import write_recording
from tests.store.made_up import made_up_ticks


def test_bases_that_come_due_together_are_renewed_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(packer, "KEYS_PER_BASE", 0)
    servers = [f"db{number}" for number in range(3 * packer.FLEET)]
    packing, numbers, new_bases = packer.Packer(), set(), Counter()
    for minute, ticks in enumerate(
        zip(*(made_up_ticks(3, name, interval=60) for name in servers), strict=True)
    ):
        for tick in ticks:
            base = packing.pack(Frame.first(tick), {}).base
            new_bases[minute] += base.number not in numbers
            numbers.add(base.number)
    assert list(new_bases.values()) == [len(servers), packer.FLEET, packer.FLEET]


def _busy_frames(sessions, count):
    """Each session runs a new statement at every tick."""
    chance, frame = random.Random(0), Frame(Tick("db", 0, 0))
    for clock in range(600, 600 + count):
        rows = [
            (id, f"SELECT note FROM orders WHERE id = {chance.randrange(10**12)}") for id in range(sessions)
        ]
        frame = frame.advance(Tick("db", clock, clock, (Reading("s", clock, clock, ("id", "info"), rows),)))
        yield frame


@pytest.mark.parametrize(("short_start", "bases"), [(True, 2), (False, 1)])
def test_a_recorder_replaces_its_first_base_once(short_start, bases):
    packing = packer.Packer(short_start=short_start)
    packed = [packing.pack(frame, {}) for frame in _busy_frames(3, 130)]
    assert len({each.base.number for each in packed if each.base}) == bases


def test_a_thousand_new_statements_a_tick_cost_their_digits_and_stay_quick_to_seek(tmp_path):
    packing, frames = packer.Packer(), list(_busy_frames(1000, 21))
    packed = [packing.pack(frame, {}) for frame in frames]
    assert [each.clock for each in packed if each.base] == [600, 610, 620]
    assert max(each.size for each in packed[1:10]) < 1000 * 6.5
    write_recording(tmp_path / "r", [(each, ()) for each in packed])
    assert [entry.frame for entry in Recording(tmp_path / "r").entries()] == frames
