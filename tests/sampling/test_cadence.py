from mysqltop.readings import Frame, Result, Tick
from mysqltop.sampling import clock
from mysqltop.sampling.question import Question
from mysqltop.sources.source import Query, Source

FRAME = Frame(Tick("db", 0, 0))


async def answer(sql):
    return Result((), ())


async def test_a_signal_that_comes_too_early_is_kept_until_its_time():
    signals = iter([True])
    source = Source("s", (Query(""),), every=60, trigger=lambda _: next(signals, False), min_interval=3)
    question = Question(source)
    for _ in range(2):
        await question.ask(answer, FRAME)
    now = clock.now()
    assert [question.due(FRAME, now + later, 1) for later in (1, 2, 4)] == [False, False, True]
    await question.ask(answer, FRAME)
    assert [question.due(FRAME, clock.now() + later, 1) for later in (4, 60)] == [False, True]


async def test_a_phase_shortens_one_period_only():
    question = Question(Source("s", (Query(""),), every=600))
    question.phase = 0.5
    due_early = []
    for _ in range(4):
        await question.ask(answer, FRAME)
        due_early.append(question.due(FRAME, clock.now() + 400, 1))
    assert due_early == [False, True, False, False]
