import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.engine import Advisors
from mysqltop.advice.episodes import Episodes, episodes_at
from mysqltop.advice.finding import SEVERITY_RANK
from mysqltop.advice.folding import fold
from mysqltop.advice.settings import AdviceSettings
from mysqltop.api import Finding, Fix, Reading, Window, advisor
from mysqltop.readings import Tick


def found(id, severity="warning", **fields):
    return Finding(id=id, severity=severity, title=fields.pop("title", id), **fields)


def at(clock=0.0, server="db", **tick):
    return Window.first(Tick(server, clock + 1000, clock, **tick))


def saying(id, *findings, **declared):
    return advisor(id, **declared)(lambda window, context: findings)


def diagnose(advisors, server="db", **tick):
    return advisors.diagnose(server, {server: at(server=server, **tick)})


def ids(findings):
    return [finding.id for finding in findings]


def test_the_engine_fills_in_what_the_advisor_declares():
    fixes = (Fix("here"), Fix("there", server="other"))
    [finding] = diagnose(Advisors([saying("a", found("", fix=fixes), kind="config", panel="redo")]))
    assert (finding.id, finding.kind, finding.panel) == ("a", "config", "redo")
    assert [fix.server for fix in finding.fix] == ["db", "other"]


def test_thresholds_and_mutes_for_all_servers_and_for_one():
    @advisor("a", thresholds={"x": 1, "y": 2})
    def tell(window, context):
        return [found("", key=key, title=str(sorted(context.thresholds.items()))) for key in "kl"]

    servers = {"one": AdviceSettings({"a": {"y": 20}}, {"a:k"}), "two": AdviceSettings(mute={"a"})}
    advisors = Advisors([tell], AdviceSettings({"a": {"x": 10}}, servers=servers))
    assert [f.title for f in diagnose(advisors)] == ["[('x', 10), ('y', 2)]"] * 2
    assert [(f.key, f.title) for f in diagnose(advisors, "one")] == [("l", "[('x', 10), ('y', 20)]")]
    assert not diagnose(advisors, "two")


def test_misspelt_names_in_the_config_are_reported():
    inner = AdviceSettings({"hot-row": {"waiter": 1}})
    settings = AdviceSettings(mute={"hot-rows"}, servers={"db": inner}, file="config.yaml")
    assert list(map(str, Advisors([saying("hot-row", thresholds={"waiters": 5})], settings).problems)) == [
        "config.yaml: there is no advisor named hot-rows; did you mean hot-row?",
        "config.yaml: hot-row has no threshold named waiter; it has waiters",
    ]


def test_only_some_advisors_speak_of_an_unreachable_server():
    advisors = Advisors([saying("a", found("")), saying("b", found(""), when_unreachable=True)])
    assert ids(diagnose(advisors, state="stalled")) == ["b"]


def _exits(window, context):
    raise SystemExit(3)


@pytest.mark.parametrize(
    "examine",
    [
        lambda window, context: 1 / 0,
        _exits,
        lambda window, context: 7,
        lambda window, context: ["text"],
        lambda window, context: [found("", severity="fatal")],
        lambda window, context: [found("", title=None)],
        lambda window, context: [found("", evidence="not a tuple")],
        lambda window, context: [found("", sessions=("7",))],
        lambda window, context: [found("", fix=("KILL 7",))],
        lambda window, context: [found("", key=object())],
        lambda window, context: [found("", since=float("nan"))],
        lambda: (),
    ],
)
def test_a_failing_advisor_costs_only_itself_and_is_reported_once(examine):
    advisors = Advisors([advisor("bad")(examine), saying("good", found(""))])
    assert ids(diagnose(advisors)) == ids(diagnose(advisors)) == ["good"]
    [problem] = advisors.problems
    assert (problem.file, problem.message[:5]) == (__file__, "bad: ")
    assert problem.line


def test_an_endless_advisor_is_cut_short():
    endless = advisor("a")(lambda window, context: iter(lambda: found(""), None))
    assert ids(diagnose(Advisors([endless]))) == ["a"]


def test_a_chain_folds_under_its_root_which_takes_the_worst_severity():
    [root] = fold([found("c", "critical"), found("b", explains=("c",)), found("a", "info", explains=("b",))])
    assert (root.id, root.severity, root.folded) == ("a", "critical", ("c", "b"))
    assert root.evidence == ("As a result: c", "As a result: b")


def test_of_a_circle_the_worst_stays():
    assert ids(fold([found("a", explains=("b",)), found("b", "critical", explains=("a",))])) == ["b"]


def test_a_consequence_about_other_sessions_is_a_second_incident():
    cause = found("a", explains=("b",), sessions=(1,), victims=(2, 3))
    assert ids(fold([cause, found("b", sessions=(3,), victims=(9,))])) == ["a"]
    assert ids(fold([cause, found("b", sessions=(8,), victims=(9,))])) == ["a", "b"]


def test_a_muted_cause_folds_nothing():
    pair = [saying("a", found("", explains=("b",))), saying("b", found(""))]
    assert ids(diagnose(Advisors(pair, AdviceSettings(mute={"a"})))) == ["b"]


def test_checks_never_hide_or_worsen_an_incident():
    check = found("check", kind="config", explains=("z",), explained_by=("z",))
    assert ids(fold([check, found("z")])) == ["z"]
    assert [(f.id, f.severity) for f in fold([check, found("z", "info")])] == [
        ("check", "warning"),
        ("z", "info"),
    ]
    assert ids(fold([found("check", kind="config"), found("z")])) == ["z", "check"]


_IDS = st.sampled_from("abcdef")
_SEVERITIES = st.sampled_from(list(SEVERITY_RANK))


@given(st.dictionaries(_IDS, st.tuples(_SEVERITIES, st.lists(_IDS, max_size=3))), st.randoms())
def test_folding_loses_nothing_and_ignores_order(graph, random):
    findings = [found(id, severity, explains=tuple(effects)) for id, (severity, effects) in graph.items()]
    roots = fold(findings)
    assert sorted(id for root in roots for id in (root.id, *root.folded)) == sorted(graph)
    random.shuffle(findings)
    assert fold(findings) == roots


def _ticks(count, variables_every=15):
    for second in range(count):
        clock = 1003.0 + second
        sources = ("status", "variables") if second % variables_every == 0 else ("status",)
        readings = tuple(
            Reading(source, clock, clock, ("name", "value"), [("n", second)]) for source in sources
        )
        yield Tick("db", clock, clock, readings, state="stalled" if 95 <= second < 99 else "up")


def test_slow_advisors_run_seldom_see_new_variables_at_once_and_stay_pure():
    calls = []

    @advisor("a", slow=True)
    def slow(window, context):
        calls.append(window.now.clock)
        title = str([snapshot.clock for snapshot in window.snapshots])
        return [found("", key=window.now.frame.variable("n"), title=title)]

    playing, window, seen = Advisors([slow]), None, []
    for tick in _ticks(500):
        window = window.advance(tick) if window else Window.first(tick)
        seen.append((window, playing.diagnose("db", {"db": window})))
    assert len(calls) <= 500 / 4
    for window, findings in seen:
        assert findings == Advisors([slow]).diagnose("db", {"db": window})
        assert [f.key for f in findings] == [window.now.frame.variable("n")] * (window.now.state == "up")


def test_variables_that_are_read_again_unchanged_wake_nobody():
    calls, window = [], None
    advisors = Advisors([advisor("a", slow=True)(lambda window, context: calls.append(window.now.clock))])
    for clock in range(40):
        rows = [("gtid_executed", f"a:1-{clock}"), ("read_only", "ON" if clock >= 25 else "OFF")]
        tick = Tick("db", clock, clock, (Reading("variables", clock, clock, ("name", "value"), rows),))
        window = window.advance(tick) if window else Window.first(tick)
        advisors.diagnose("db", {"db": window})
    assert calls[10:] == [10, 20, 25, 30]


def test_remembered_findings_keep_no_snapshot_alive():
    advisors, window, references = Advisors([saying("a", found(""), slow=True)]), None, []
    for tick in _ticks(900):
        window = window.advance(tick) if window else Window.first(tick)
        advisors.diagnose("db", {"db": window})
        references += map(weakref.ref, window.snapshots)
    gc.collect()
    assert {reference() for reference in references} == {None, *window.snapshots}


def test_an_episode_begins_worsens_and_ends_with_its_worst_finding():
    episodes = Episodes()
    [dated], [began] = episodes.observe(at(1).now, [found("a", since=990.0)])
    assert (dated.since, began.kind, began.wall, began.clock) == (990, "began", 990, 1)
    [dated], [worsened] = episodes.observe(at(2).now, [found("a", "critical", title="worst", since=991.0)])
    assert (dated.since, worsened.kind) == (990, "worsened")
    assert episodes.observe(at(3).now, [found("a")])[1] == []
    assert [mark.kind for mark in episodes.observe(at(4).now, [])[1]] == ["ended"]
    [ended] = episodes.ended
    assert (ended.start, ended.end, ended.severity, ended.finding.title) == (990, 1004, "critical", "worst")


def test_silence_ends_nothing_but_its_own_findings():
    episodes = Episodes()
    episodes.observe(at(1).now, [found("a")])
    episodes.observe(at(2, state="stalled").now, [found("stall", key="stalled")])
    episodes.observe(at(3, state="down").now, [found("stall", key="down")])
    [dated], _ = episodes.observe(at(4).now, [found("a")])
    assert dated.since == 1001
    assert [(episode.key, episode.end) for episode in episodes.ended] == [("stalled", 1003), ("down", 1004)]


def test_the_list_of_ended_episodes_is_bounded():
    episodes = Episodes(keep=3)
    for clock in range(10):
        episodes.observe(at(clock).now, [found("a", key=str(clock))])
    assert [episode.key for episode in episodes.ended] == ["6", "7", "8"]


_TICK = st.tuples(st.sampled_from("xy"), st.sampled_from(["up", "down"]), st.dictionaries(_IDS, _SEVERITIES))


@given(st.lists(_TICK, max_size=15))
def test_a_replay_rebuilds_what_was_seen_live(ticks):
    def listed(episodes):
        both = [*episodes.ended, *sorted(episodes.ongoing, key=lambda e: (e.server, e.id))]
        return [(e.server, e.id, e.severity, e.title, e.start, e.end) for e in both]

    live, marks, moments = Episodes(), [], []
    for clock, (server, state, severities) in enumerate(ticks):
        findings = [found(id, severity, title=f"{id} {clock}") for id, severity in severities.items()]
        dated, new = live.observe(at(clock, server, state=state).now, findings)
        marks += new
        moments.append((server, findings, dated, listed(live)))
    for clock, (server, findings, dated, episodes) in enumerate(moments):
        rebuilt = episodes_at(marks, clock)
        assert (rebuilt.dated(server, findings), listed(rebuilt)) == (dated, episodes)
