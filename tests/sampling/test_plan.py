"""What is asked next, decided without a server, a clock or an event loop."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.readings import Frame, Tick
from mysqltop.sampling import plan
from mysqltop.sampling.plan import Activities, Activity, Decision, History, Role, State
from mysqltop.sampling.policy import LARGE_FLEET, policy_for
from mysqltop.sources.source import Query, Source

FRAME = Frame(Tick("db", 0, 0))
FAST, SLOW, SPARE = Role


def source(name="s", **options):
    return Source(name, (Query("SELECT 1", applies=options.pop("applies", None)),), **options)


def reading(name, state):
    return Activity(state, connected=True, source=source(name), in_round=True)


CLOSED, IDLE = Activity(State.CLOSED), Activity(State.IDLE, connected=True)
LOGGING_IN = Activity(State.WAITING, in_round=True)
STATUS_LATE, STATUS_HUNG = reading("status", State.LATE), reading("status", State.HUNG)
READING, LATE, HUNG = (reading("locks", state) for state in (State.WAITING, State.LATE, State.HUNG))
ANY = st.sampled_from([CLOSED, IDLE, LOGGING_IN, STATUS_LATE, STATUS_HUNG, READING, LATE, HUNG])


@pytest.mark.parametrize(
    ("connected", "waited", "state"),
    [
        (False, None, State.CLOSED),
        (True, None, State.IDLE),
        (True, 0.0, State.WAITING),
        (True, 1.0, State.LATE),
        (True, 2.0, State.HUNG),
        (False, 2.0, State.HUNG),
    ],
)
def test_states(connected, waited, state):
    assert plan.state_of(connected, waited) is state


@pytest.mark.parametrize(
    ("now", "status_is_late", "start", "wait_for", "close_spare"),
    [
        pytest.param((CLOSED, CLOSED, CLOSED), False, (FAST, SLOW), (FAST, SLOW), True, id="the first tick"),
        pytest.param((IDLE, HUNG, CLOSED), False, (FAST,), (FAST,), True, id="a blocking read hangs"),
        pytest.param((READING, IDLE, CLOSED), False, (SLOW,), (FAST, SLOW), True, id="a round runs over"),
        pytest.param((HUNG, IDLE, CLOSED), False, (SLOW,), (SLOW,), True, id="a hang is not waited for"),
        pytest.param((STATUS_HUNG, HUNG, CLOSED), True, (), (FAST,), True, id="a stall needs no spare"),
        pytest.param((LATE, READING, CLOSED), False, (), (FAST,), True, id="one is only late"),
        pytest.param((LATE, LATE, CLOSED), False, (SPARE,), (FAST, SPARE), False, id="both are late"),
        pytest.param((HUNG, READING, IDLE), False, (SPARE,), (SPARE,), False, id="one hangs, one is busy"),
        pytest.param((IDLE, HUNG, IDLE), False, (FAST,), (FAST,), True, id="the spare is no longer needed"),
    ],
)
def test_a_tick(now, status_is_late, start, wait_for, close_spare):
    assert plan.plan_tick(Activities(*now), status_is_late) == (start, wait_for, close_spare)


@given(ANY, ANY, ANY, st.booleans())
def test_a_connection_at_work_is_neither_started_again_nor_closed(fast, slow, spare, late):
    now = Activities(fast, slow, spare)
    planned = plan.plan_tick(now, late)
    assert not any(now[role].in_round for role in planned.start)
    assert not (planned.close_spare and (spare.in_round or SPARE in planned.start))


@pytest.mark.parametrize(
    ("fast", "slow", "taking_over"),
    [(IDLE, LATE, []), (IDLE, HUNG, [FAST]), (LATE, IDLE, []), (HUNG, IDLE, [SLOW]), (CLOSED, IDLE, [SLOW])],
)
def test_one_connection_takes_over_from_another_that_hangs(fast, slow, taking_over):
    now = Activities(fast, slow, CLOSED)
    assert [role for role in (FAST, SLOW) if plan.takes_over(role, now)] == taking_over


@pytest.mark.parametrize(
    ("fast", "slow", "held_up"), [(IDLE, HUNG, False), (STATUS_LATE, IDLE, True), (CLOSED, STATUS_LATE, True)]
)
def test_only_a_wait_for_the_status_is_the_servers_stall(fast, slow, held_up):
    assert plan.status_is_held_up(Activities(fast, slow, CLOSED)) is held_up


def test_a_tick_ends_early_to_tell_of_a_stall():
    assert [plan.tick_timeout(waited) for waited in (None, 0.1, 1.0, 5)] == pytest.approx(
        [0.8, 0.8, 0.55, 0.8]
    )


@pytest.mark.parametrize(
    ("fast", "slow", "load_balanced", "follows"),
    [
        (CLOSED, CLOSED, True, True),
        (IDLE, LOGGING_IN, False, False),
        (HUNG, READING, False, False),
        (HUNG, HUNG, False, True),
        (HUNG, HUNG, True, False),
    ],
)
def test_another_server_is_followed_only_when_ours_is_gone(fast, slow, load_balanced, follows):
    assert plan.follows_address(Activities(fast, slow, CLOSED), load_balanced) is follows


@pytest.mark.parametrize(
    ("unanswered", "held_back"),
    [(source(blocks_on=None), True), (source("t", blocks_on="innodb"), True), (source("t"), False)],
)
def test_nothing_is_sent_after_a_read_that_hangs_on_the_same_thing(unanswered, held_back):
    assert plan.is_held_back(source(blocks_on="innodb"), [unanswered]) is held_back
    assert not plan.is_held_back(source("u", blocks_on=None), [unanswered])


def yes(frame):
    return True


def no(frame):
    return False


@pytest.mark.parametrize(
    ("options", "history", "decision"),
    [
        ({}, History(99.9, 5), Decision.READ),
        ({"every": 600}, History(), Decision.READ),
        ({"every": 5}, History(97, 5), Decision.SKIP),
        pytest.param({"every": 5}, History(95.3, 5), Decision.READ, id="jitter costs no tick"),
        pytest.param({"every": 5}, History(99, 1), Decision.READ, id="a rate needs a second reading"),
        pytest.param({}, History(90, 5, resting_until=101), Decision.SKIP, id="it was slow"),
        ({"when": no}, History(), Decision.DROP),
        ({"applies": no}, History(), Decision.DROP),
        pytest.param({"every": 60, "when": lambda _: 1 / 0}, History(90, 5), Decision.SKIP, id="rare"),
        ({"every": 60, "trigger": yes, "min_interval": 3}, History(96, 5), Decision.READ),
        ({"every": 60, "trigger": yes, "min_interval": 3}, History(99, 5), Decision.DEFER),
        ({"every": 60, "trigger": no, "min_interval": 3}, History(96, 5, triggered=True), Decision.READ),
    ],
)
def test_a_source(options, history, decision):
    before = repr(history)
    assert plan.decide(source(**options), history, FRAME, now=100, interval=1) is decision
    assert repr(history) == before


@pytest.mark.parametrize(("servers", "decision"), [(LARGE_FLEET, "READ"), (LARGE_FLEET + 1, "SKIP")])
def test_only_a_large_fleet_reads_less_and_never_of_the_status(servers, decision):
    def decide(name):
        return plan.decide(policy_for(servers).adapt(source(name)), History(99, 5), FRAME, 100, 1).name

    assert (decide("sessions"), decide("status")) == (decision, "READ")


@pytest.mark.parametrize("name", ["digests", "statement_totals", "prepared_statements"])
def test_a_large_fleet_reads_what_a_slowdown_shows_in_at_the_usual_pace(name):
    usual = source(name, every=5)
    assert policy_for(LARGE_FLEET + 1).adapt(usual) is usual
