from collections import Counter

from mysqltop.readings import Frame
from mysqltop.store.recording import packer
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
