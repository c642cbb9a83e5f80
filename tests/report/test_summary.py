"""The opening of a review, on courses of events that take minutes on a real server."""

import pytest

from mysqltop.advice.loader import admit, load_advisors
from mysqltop.api import Finding, Fix, advisor
from mysqltop.pipeline import Pipeline
from mysqltop.report.as_markdown import as_markdown
from mysqltop.report.build import build_report
from mysqltop.report.summary import effect, lasting_fixes
from mysqltop.report.types import Episode, Impact, Time, Traffic
from mysqltop.store.rewind import Rewind
from tests.plugins.test_replication_advisors import replica

LAGS = [0, 0, 20, 60, 100, 125, 110, 60, 11, 0, 0]


def report_on(ticks, advisors):
    pipeline, rewind = Pipeline(advisors), Rewind()
    for tick in ticks:
        rewind.append(pipeline.add(tick))
    return build_report(rewind, advisors, *rewind.span)


def lagging():
    return [replica(1000 + second, 90, 5 if lag else 90, reported=lag) for second, lag in enumerate(LAGS)]


@pytest.mark.parametrize(
    ("cause_seen_at", "title"),
    [(LAGS, "125 behind: no key"), ([20, 100], "100 behind: no key"), ([], "125 behind")],
)
def test_an_episode_is_told_by_its_peak_and_its_cause(cause_seen_at, title):
    @advisor("lag", panel="replication")
    def lag(window, context):
        if seconds := round(window.now.replication.lag or 0):
            known = seconds in cause_seen_at
            words = f"{seconds} behind" + ": no key" * known
            yield Finding(severity="warning", title=words, magnitude=seconds, cause_known=known)

    report = report_on(lagging(), admit([lag]))
    assert [episode.title for episode in report.episodes] == [title]
    assert "Replication lag peaked at 2m05s" in as_markdown(report)
    assert ("None was found" in as_markdown(report)) == (not cause_seen_at)


def test_a_lag_is_not_told_by_its_recovery():
    (episode,) = report_on(lagging(), load_advisors(user=False)).episodes
    assert "2m05s behind" in episode.title


def episode(**fields):
    times = dict.fromkeys(("start", "detected", "worst"), Time(0))
    return Episode(
        server="db", id="x", key="", severity="warning", title="", first_title="", **times, **fields
    )


USUAL = Traffic(60, 0.001, 500, 0, 0.5)


@pytest.mark.parametrize(
    ("impact", "words"),
    [
        (
            Impact(USUAL, Traffic(60, 0.2, 50, 12, 10), "counted"),
            "Mean latency rose from 1ms to 200ms, throughput fell from 500 to 50 statements a second,"
            " and the error rate rose from 0 to 12 a second.",
        ),
        (Impact(USUAL, USUAL, "counted"), "stayed at about 500 statements a second, and no statement failed"),
        (Impact(None, USUAL, "counted"), "no earlier, healthy time"),
        (Impact(USUAL, Traffic(60, 0.2, 50, None, 10), "estimated"), "Errors were not counted"),
        (Impact(USUAL, Traffic(60, 2, 1, None, 2), "logged"), "only slow statements"),
        (
            Impact(USUAL, Traffic(5, None, 0, 0, 40), "counted"),
            "Only 5s of it was sampled. No statement ended.",
        ),
        (None, "not known"),
    ],
)
def test_the_effect_claims_only_what_was_measured(impact, words):
    assert words in effect(episode(impact=impact, seconds=60), str)


def test_what_to_change_leaves_out_first_aid_and_its_next_steps():
    fixes = (
        Fix("End it.", "KILL 8"),
        Fix("Then retry."),
        Fix("Add a key."),
        Fix("Then ANALYZE."),
        Fix("Wait."),
    )
    assert lasting_fixes(episode(fix=fixes)) == list(fixes[2:4])


def test_a_symptom_that_was_found_first_is_told_under_its_cause():
    @advisor("symptom")
    def symptom(window, context):
        if window.now.replication.lag:
            yield Finding(severity="warning", title="It hurts")

    @advisor("cause", explains=("symptom",))
    def cause(window, context):
        if window.now.replication.lag and window.now.clock > 1005:
            yield Finding(severity="warning", title="A job runs", fix=(Fix("Throttle it."),))

    report = report_on(lagging(), admit([symptom, cause]))
    assert (report.summary.episode.id, report.summary.episode.start) == ("cause", report.episodes[0].start)
    assert "1. A job runs\n2. It hurts\n\n## What to change\n\nThrottle it." in as_markdown(report)
