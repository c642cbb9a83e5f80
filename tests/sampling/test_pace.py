import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.sampling import pace
from mysqltop.sampling.pace import LONGEST_STRETCH, Pace
from mysqltop.sampling.policy import WAVES, stagger


@given(st.integers(0, 500), st.sampled_from([0.1, 1.0, 60.0]))
def test_servers_begin_in_order_in_a_few_even_waves_within_one_interval(servers, interval):
    delays = stagger(servers, interval)
    assert len(delays) == servers and delays == sorted(delays)
    assert all(0 <= delay < interval for delay in delays)
    waves = Counter(delays)
    assert len(waves) <= WAVES and all(size < servers / WAVES + 1 for size in waves.values())


def test_the_interval_lengthens_under_strain_and_comes_back():
    pace = Pace(1.0)
    pace.adjust(0.6)
    assert pace.interval == 1
    for _ in range(20):
        pace.adjust(0.95)
    assert pace.interval == LONGEST_STRETCH
    for _ in range(20):
        pace.adjust(0.1)
    assert pace.interval == 1


def test_a_starved_machine_lengthens_the_interval_but_one_pause_does_not():
    pace = Pace(1.0)
    for _ in range(2):
        pace.adjust(0.3, [11.0] * 100 + [0.002] * 200)
    assert pace.interval == 1
    for _ in range(2):
        pace.adjust(0.3, [0.4] * 300)
    assert pace.interval > 1


def test_a_burst_of_work_does_not_lengthen_the_interval():
    pace = Pace(1.0)
    for busy in (0.6, 0.95, 0.6, 0.95, 0.6):
        pace.adjust(busy)
    assert pace.interval == 1


@pytest.mark.parametrize(("set_aside", "interval"), [(0.0, 1.5), (2.0, 1.0)])
def test_work_that_is_set_aside_does_not_lengthen_the_interval(monkeypatch, set_aside, interval):
    def after_full_load(seconds):
        monkeypatch.setattr(
            pace, "time", SimpleNamespace(monotonic=lambda: seconds, thread_time=lambda: seconds)
        )
        paced.measure(late=0.0)

    paced = Pace(1.0)
    after_full_load(0.0)
    for seconds in (4.0, 8.0):
        paced.set_aside(set_aside)
        after_full_load(seconds)
    assert paced.interval == interval


async def test_a_tick_waits_until_no_key_is_unanswered(monkeypatch):
    monkeypatch.setattr(pace, "GIVE_WAY", 3600)
    monkeypatch.setattr(pace, "LONGEST_PAUSE", 3600)
    monkeypatch.setattr(pace, "LOOK_AGAIN", 0)
    paced = Pace(1.0)
    await paced.turn()
    paced.give_way()
    turn = asyncio.create_task(paced.turn())
    for _ in range(10):
        await asyncio.sleep(0)
        paced.carry_on()
        paced.give_way()
    assert not turn.done()
    paced.carry_on()
    await asyncio.wait_for(turn, 60)


async def test_a_backlog_of_slow_ticks_gives_way_to_every_key(monkeypatch):
    now, done = [1.0], []
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(pace, "LOOK_AGAIN", 0)
    paced = Pace(1.0)

    async def tick():
        await paced.turn()
        now[0] += 0.03
        done.append(now[0])
        if len(done) % 20 == 0:
            paced.give_way()

    paced.give_way()
    ticks = asyncio.gather(*(tick() for _ in range(100)))
    for answered in range(5):
        for _ in range(100):
            await asyncio.sleep(0)
        assert len(done) == answered * 20
        paced.carry_on()
        now[0] += 0.01
    await asyncio.wait_for(ticks, 60)


async def test_the_event_loop_comes_round_between_slow_ticks(monkeypatch):
    now, rounds = [1.0], 0
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))
    paced = Pace(1.0)

    async def tick():
        await paced.turn()
        now[0] += 0.03
        return rounds

    ticks = asyncio.gather(*(tick() for _ in range(20)))
    while not ticks.done():
        rounds += 1
        await asyncio.sleep(0)
    assert len(set(ticks.result())) == 20


async def test_turns_come_in_the_order_in_which_they_were_asked_for(monkeypatch):
    now, asked, served = [1.0], [], []
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))
    paced = Pace(1.0)

    async def sample(server):
        for _ in range(20):
            asked.append(server)
            await paced.turn()
            served.append(server)
            now[0] += 0.03
            for _ in range(server):
                await asyncio.sleep(0)

    await asyncio.gather(*map(sample, range(5)))
    assert served == asked


async def test_a_key_that_is_held_down_does_not_stop_the_ticks():
    paced = Pace(1.0)
    turn = asyncio.create_task(paced.turn())
    async with asyncio.timeout(60):
        while not turn.done():
            paced.give_way()
            await asyncio.sleep(0)
    assert turn.exception() is None
