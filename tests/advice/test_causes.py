"""Causes keep their consequences: on one server, across servers, on the timeline and in every output."""

import ast
import dataclasses
import gc
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.edges import declared_edges
from mysqltop.advice.engine import Advisors
from mysqltop.advice.episodes import Episodes, episodes_at
from mysqltop.advice.folding import fold, fold_across
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.api import FindingRef, Fix, advisor
from mysqltop.api.testing import history
from mysqltop.export.document import document
from mysqltop.export.formats import renderer
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Tick
from mysqltop.report.as_html import as_html
from mysqltop.report.as_markdown import as_markdown
from mysqltop.report.build import build_report
from mysqltop.store.moments import moment_at
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import link_servers
from tests.advice.test_engine import at, diagnose, found, ids, saying
from tests.support.watching import watch
from tests.tui.driving import Preferences, driving, replay_console

BUILT_IN = load_advisors(user=False)
EDGES = sorted({edge for each in BUILT_IN.all for edge in declared_edges(each)})


def parties(id):
    """Whether this advisor's findings can name culprits and victims, going by its source."""
    path = Path(BUILT_IN.by_id[id].file)
    if path.suffix != ".py" or BUILT_IN.by_id[id].kind == "config":
        return {}
    text = path.read_text()
    for call, helper in (("blocked_finding(", "_blocked.py"), ("added_work_finding(", "_added_work.py")):
        if call in text:
            text = path.with_name(helper).read_text()
    calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
    given = {word.arg for call in calls if ast.unparse(call.func) == "Finding" for word in call.keywords}
    return {name: (1,) for name in ("sessions", "victims") if name in given}


@pytest.mark.parametrize(("cause", "effect"), EDGES)
def test_each_declared_edge_fires(cause, effect):
    def raising(id, severity):
        finding = found("", severity, **parties(id))
        return dataclasses.replace(BUILT_IN.by_id[id], examine=lambda *_: [finding], slow=False)

    [root] = diagnose(Advisors([raising(cause, "critical"), raising(effect, "warning")]))
    assert (root.id, ids(root.consequences)) == (cause, [effect])


def test_edges_that_cannot_fire_are_reported_when_advisors_load(tmp_path):
    assert not BUILT_IN.problems and ("disk-full", "commit-stall") in EDGES
    (tmp_path / "a.yaml").write_text(
        "id: mine\nwhen: 1\ntitle: t\nexplains: hot-row\nexplained_by: hot-rows\n"
    )
    advisors = load_advisors([tmp_path], user=False)
    assert "mine" in advisors.by_id
    assert [problem.message for problem in advisors.problems] == [
        "mine cannot explain hot-row: a check never explains an incident",
        "hot-rows cannot explain mine: there is no advisor named hot-rows; did you mean hot-row?",
    ]


def test_a_cause_that_names_nobody_explains_victims_but_excuses_no_culprit():
    cause = found("a", explains=("b",))
    assert ids(fold([cause, found("b", victims=(3,))])) == ["a"]
    assert ids(fold([cause, found("b", sessions=(2,), victims=(3,))])) == ["a", "b"]


def test_a_finding_can_disown_an_edge_of_its_advisor():
    cause = saying("a", found("", unrelated=("c",)), explains=("b", "c"))
    assert ids(diagnose(Advisors([cause, saying("b", found("")), saying("c", found(""))]))) == ["a", "c"]


def test_consequences_are_whole_and_hang_from_their_most_direct_cause():
    last = found("c", evidence=("seen",), fix=(Fix("do"),), statement="SELECT 1")
    [root] = fold([found("a", explains=("b", "c", "d")), found("b", explains=("c",)), last, found("d")])
    assert [(depth, each.id) for depth, each in root.outline()] == [(1, "b"), (2, "c"), (1, "d")]
    kept = root.consequences[1]
    assert (kept.evidence, kept.fix, kept.statement) == (last.evidence, last.fix, last.statement)


_REFS = st.lists(st.builds(FindingRef, st.sampled_from("xyz"), st.sampled_from("abc")), max_size=2).map(tuple)
_FOUND = st.fixed_dictionaries(
    {
        "explains": st.lists(st.sampled_from("abc"), max_size=1).map(tuple),
        "remote_causes": _REFS,
        "remote_effects": _REFS,
    }
)


@given(st.dictionaries(st.tuples(st.sampled_from("xyz"), st.sampled_from("abc")), _FOUND))
def test_across_servers_each_finding_is_told_once_and_each_server_keeps_its_own(graph):
    own = {
        name: fold([found(id, server=name, **more) for (server, id), more in graph.items() if server == name])
        for name in "xyz"
    }
    linked = own | fold_across(own)
    told = [each for roots in linked.values() for root in roots if not root.root_cause for each in root.chain]
    assert sorted((each.server, each.id) for each in told) == sorted(graph)
    assert all(ids(linked[name]) == ids(own[name]) for name in own)
    assert own | fold_across(dict(reversed(own.items()))) == linked


def test_a_remote_cause_must_be_about_the_sessions_that_are_named():
    lag = found("lag", server="r", remote_causes=(FindingRef("s", "job", sessions=(7,)),))
    assert fold_across({"r": [lag], "s": [found("job", server="s", sessions=(7,))]})
    assert not fold_across({"r": [lag], "s": [found("job", server="s", sessions=(8,))]})
    assert not fold_across({"r": [lag], "s": [found("job", server="s", victims=(7, 8, 9))]})
    assert not fold_across({"r": [lag], "s": [found("job", server="s")]})


def test_becoming_a_consequence_ends_no_episode():
    episodes, cause = Episodes(), found("a", explains=("b",))
    episodes.observe(at(1).now, [found("b")])
    [root], marks = episodes.observe(at(2).now, fold([cause, found("b")]))
    assert [(mark.kind, mark.id) for mark in marks] == [("began", "a")]
    assert root.consequences[0].since == 1001
    _, marks = episodes.observe(at(3).now, [cause])
    assert [(mark.kind, mark.id) for mark in marks] == [("ended", "b")]


def test_a_server_that_is_added_again_starts_afresh_live_and_in_a_replay():
    pipeline = Pipeline(Advisors([saying("a", found(""))]))
    marks = [*pipeline.add(Tick("db", 1001, 1)).marks]
    pipeline.forget("db")
    assert not pipeline.episodes.ongoing
    update = pipeline.add(Tick("db", 1500, 500))
    assert update.diagnosis.findings[0].since == 1500
    replayed = episodes_at([*marks, *update.marks], 500)
    for episodes in (pipeline.episodes, replayed):
        assert [(e.start, e.end) for e in (*episodes.ended, *episodes.ongoing)] == [
            (1001, 1001),
            (1500, None),
        ]


def _on(server, id, first, **fields):
    declared = {"explains": fields.pop("explains", ())}
    finding = found("", title=f"<{id}>", evidence=(f"proof of {id}",), **fields)
    return advisor(id, **declared)(lambda w, _: [finding] * (w.now.name in server and w.now.clock >= first))


FLEET = Advisors(
    [
        _on("s", "job", 2, explains=("pile",)),
        _on("s", "pile", 1),
        _on("r", "lag", 3, remote_causes=(FindingRef("s", "job"),), severity="critical"),
        _on("rs", "loss", 4, remote_effects=(FindingRef("s", "loss"), FindingRef("r", "loss"))),
    ]
)


def played():
    """The live moments of a source and its replica by clock, and their past."""
    pipeline, past, live = Pipeline(FLEET), Rewind(), {}
    for clock, server in (
        (second + late, name) for second in range(7) for late, name in ((0, "s"), (0.5, "r"))
    ):
        past.append(pipeline.add(Tick(server, 1000 + clock, clock)))
        live[clock] = link_servers(pipeline.moment)
    return live, past


def test_a_fleet_is_the_same_live_and_jumped_to():
    live, past = played()
    for clock, moment in live.items():
        jumped = moment_at(past, clock, FLEET)
        assert {n: d.findings for n, d in jumped.items()} == {n: d.findings for n, d in moment.items()}


def test_every_format_tells_the_cause_once_and_the_replica_as_affected():
    moment = played()[0][3.5]
    source, replica = json.loads(renderer("json")(moment))["servers"]
    [job] = source["findings"]
    assert [(c["server"], c["id"], c["evidence"]) for c in job["consequences"]] == [
        ("r", "lag", ["proof of lag"]),
        ("s", "pile", ["proof of pile"]),
    ]
    assert (job["severity"], moment["s"].findings[0].severity) == ("critical", "warning")
    assert replica["findings"] == []
    assert [(c["server"], c["id"], c["finding"]["id"]) for c in replica["affected_by"]] == [
        ("s", "job", "lag")
    ]
    for format in ("text", "markdown"):
        output = renderer(format)(moment)
        assert "No incident" not in output
        assert output.count("proof of lag") == output.count("As a result") == 1
    assert "\nr," in renderer("csv", "findings")(moment)
    assert 'id="lag"' in renderer("openmetrics")(moment)
    assert [f["id"] for f in document({"r": moment["r"]})["servers"][0]["findings"]] == ["lag"]


def test_a_report_tells_one_episode_for_one_cause():
    story = build_report(played()[1], FLEET, 0, 7)
    assert [(e.id, e.end, ids(e.consequences)) for e in story.episodes] == [
        ("pile", None, []),
        ("job", None, ["pile", "lag"]),
        ("loss", None, ["loss"]),
    ]
    assert story.episodes[0].seconds == 5
    for output in (as_markdown(story, True), as_html(story, True)):
        assert "Consequences" in output and output.count("On r: ") == 1


@pytest.mark.parametrize(
    ("condition", "seconds"),
    [
        ("when: log_bin\nlet: {unused: rate(Questions)}", None),
        ("when: rate(Questions) > 1", 70),
        ("when: b > 1\nlet: {a: 'delta(Questions, 20)', b: a * 2}", 30),
        ("when: held(max(Threads_running, 5) > 9, 120)", 130),
    ],
)
def test_a_check_that_lacks_history_is_said_not_to_be_judged(tmp_path, condition, seconds):
    (tmp_path / "a.yaml").write_text(f"id: mine\ntitle: t\n{condition}\n")
    advisors = load_advisors([tmp_path], user=False)
    assert advisors.not_judged("db", history(seconds=1), ()).get("mine") == seconds
    assert not advisors.not_judged("db", history(seconds=300), ())


def test_a_first_snapshot_says_what_it_has_not_judged():
    moment = {"db": Pipeline(BUILT_IN).add(Tick("db", 1, 1)).diagnosis}
    assert {"redo-small", "full-joins"} <= set(document(moment)["servers"][0]["not_judged"])
    assert all("Not judged yet" in renderer(format)(moment) for format in ("text", "markdown"))


async def test_a_replicas_lag_stands_under_the_job_on_its_source(sandbox):
    source, replica = sandbox.start_pair("8.4")
    job, bystander = source.session("batch"), source.session("report")

    def blame(id, session):
        finding = found("", key=id, sessions=(session.id,))
        return advisor(id)(lambda window, _: [finding] * (window.now.name == source.name))

    settings = AdviceSettings({"replication-lag": {"seconds": 2}})
    pair = [blame("runaway-query", bystander), blame("load-spike", job)]
    async with watch(
        replica, source, advisors=Advisors([BUILT_IN.by_id["replication-lag"], *pair], settings)
    ) as watching:
        # Replayed as a statement, it keeps the replica busy for 30 s, and the source for 1 s.
        job.run("SET binlog_format = STATEMENT")
        nap = f"SLEEP(IF(@@server_id = {source.value('SELECT @@server_id')}, 1, 30))"
        job.start(*[f"UPDATE orders SET total = {nap} WHERE id = 1"] * 40)
        bystander.start("SELECT SLEEP(60)")
        lag = await watching.finding("replication-lag", lambda finding: finding.root_cause)
    assert (lag.root_cause.server, lag.root_cause.sessions) == (source.name, (job.id,))
    assert [(each.server, each.id) for each in lag.root_cause.consequences] == [(replica.name, lag.id)]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_the_evidence_screen_draws_the_chain_across_servers(size):
    console = replay_console(played()[1], FLEET, 3.5, Preferences())
    async with driving(console, size) as screen:
        await screen.until("CRITICAL s: <job>")
        assert "see s: lag" in screen.text
        await screen.press("enter", "enter")
        await screen.until("├ r: <lag>")
        assert "└ <pile>" in screen.text and "proof of lag" in screen.text


def test_folding_and_dating_make_no_reference_cycles():
    gc.collect()
    gc.disable()
    try:
        roots, _ = Episodes().observe(at(1).now, fold([found("a", explains=("b",)), found("b")]))
        assert fold_across({"": roots, "r": [found("c", server="r", remote_causes=(FindingRef("", "b"),))]})
        assert gc.collect() == 0
    finally:
        gc.enable()
