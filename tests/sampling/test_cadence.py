from mysqltop.readings import Frame, Result, Tick
from mysqltop.sampling import clock
from mysqltop.sampling.plan import Decision
from mysqltop.sampling.source_reader import SourceReader
from mysqltop.sources.source import Query, Source

FRAME = Frame(Tick("db", 0, 0))


def is_due(reader, now):
    return reader.decide(FRAME, now, 1) is Decision.READ


async def answer(sql):
    return Result((), ())


async def test_a_signal_that_comes_too_early_is_kept_until_its_time():
    signals = iter([True])
    source = Source("s", (Query(""),), every=60, trigger=lambda _: next(signals, False), min_interval=3)
    reader = SourceReader(source)
    for _ in range(2):
        await reader.read(answer, FRAME)
    now = clock.now()
    assert [is_due(reader, now + later) for later in (1, 2, 4)] == [False, False, True]
    await reader.read(answer, FRAME)
    assert [is_due(reader, clock.now() + later) for later in (4, 60)] == [False, True]


async def test_a_phase_shortens_one_period_only():
    reader = SourceReader(Source("s", (Query(""),), every=600))
    reader.phase = 0.5
    due_early = []
    for _ in range(4):
        await reader.read(answer, FRAME)
        due_early.append(is_due(reader, clock.now() + 400))
    assert due_early == [False, True, False, False]
