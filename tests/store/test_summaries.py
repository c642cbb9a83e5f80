"""The workload of a past is the same from stored summaries, from ticks, and after whatever befalls a file."""

import json
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.cli.main import main
from mysqltop.export.plain import iso_time
from mysqltop.model.breakdown import summary as summary_module
from mysqltop.model.breakdown.difference import differences
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.model.breakdown.summary import add_up, summarize
from mysqltop.model.breakdown.workload import ListedSummaries, Workload
from mysqltop.model.database_time.period import Period, Sample, StatementWork, Work
from mysqltop.model.database_time.tracker import without_computed
from mysqltop.store.excerpt import write_excerpt
from mysqltop.store.open import open_past
from mysqltop.store.recording import records
from mysqltop.store.recording.blocks import MALFORMED, compress, decompress
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.recording.summary_format import _PARTS, pack_summary, unpack_summary
from mysqltop.store.recording.writer import write_recording
from mysqltop.store.rewind import Rewind
from tests.store.busy_server import IDENTITY, START, USERS, BusyServer, record, updates_of
from tests.store.made_up import live_windows

SAMPLES = Path(__file__).parent / "samples"
NAME = "db1:3306"
CHANGE = START + 1800


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """A little over an hour. After half of it, statement 0 slows, 1 is called more, 2 goes and 9 comes."""
    server = BusyServer()
    ticks = list(server.ticks(1800))
    server.latencies |= {0: 0.02, 9: 0.01}
    server.rates |= {1: server.rates[1] * 3, 2: 0, 9: 50}
    updates = updates_of([*ticks, *server.ticks(1900)])
    return server, updates, record(tmp_path_factory.mktemp("hour") / "r", updates)


def calls_in(workload):
    return {int(row.statement.digest, 16): row.calls for row in workload.rows()}


def assert_exact(past, server, start=START, end=START + 9999):
    assert calls_in(past.workload(NAME, start, end, exact=True)) == +server.calls_between(start, end)


def test_any_range_has_exactly_the_calls_that_were_made_in_it(hour):
    server, _, path = hour
    past, chance = open_past(path), random.Random(0)
    assert_exact(past, server)
    for length in (7, 60, 130, 700, 2000) * 3:
        start = START + chance.uniform(0, 3700 - length)
        assert_exact(past, server, start, start + length)


def test_a_long_range_begins_at_a_whole_minute_and_reads_no_tick(hour, monkeypatch):
    past = open_past(hour[2])
    monkeypatch.delattr(StoredPast, "entries_of")
    workload = past.workload(NAME, START + 100, START + 3480)
    assert calls_in(workload) == hour[0].calls_between(START + 120, START + 3480)
    assert all(workload.chart("user", 50).watched)


@pytest.mark.parametrize("by", SLICES)
@pytest.mark.parametrize("buckets", [3, 400])
def test_every_slice_and_its_chart_add_up_to_the_same_total(hour, by, buckets):
    workload = open_past(hour[2]).workload(NAME, START + 1500, START + 2400)
    chart = workload.chart(by, buckets, shown=2)
    assert sum(row.seconds for row in workload.rows(by)) == pytest.approx(workload.total.seconds)
    assert sum(map(sum, chart.loads.values())) * chart.width == pytest.approx(workload.total.seconds)


def test_a_range_never_shows_what_came_after_its_end(hour):
    workload = open_past(hour[2]).workload(NAME, START + 600, START + 1850)
    assert calls_in(workload) == hour[0].calls_between(START + 600, START + 1850)


def test_a_chart_shows_a_change_in_the_period_in_which_it_came(hour):
    workload = open_past(hour[2]).workload(NAME, CHANGE - 300, CHANGE + 300)
    slowed = workload.rows()[0].key
    loads = workload.chart("statement", 120, span=(CHANGE - 299.6, CHANGE + 300.4)).loads[slowed]
    assert max(loads[:60]) < 0.6 < 3 < min(loads[60:119])
    before, after = workload.series(slowed, 2)
    assert (before.latency, after.latency) == pytest.approx((0.002, 0.02), rel=0.2)
    assert after.calls == pytest.approx(201, rel=0.05)
    assert "'Zq9hush'" in workload.sample(slowed)


def test_drilling_leads_from_a_caller_to_its_statements_and_back(hour):
    workload = open_past(hour[2]).workload(NAME)
    statements = workload.rows("statement", {"user": USERS[1]})
    assert {int(row.statement.digest, 16) for row in statements} == {1, 4}
    assert [(row.name, row.estimated) for row in workload.rows("user", {"statement": statements[0].key})] == [
        (USERS[1], True)
    ]
    assert [row.name for row in workload.rows("tag", {"table": "shop.t1"})] == ["action=a1"]


def test_a_comparison_says_what_changed_in_order_of_the_time_added(hour):
    past = open_past(hour[2])
    found = differences(
        past.workload(NAME, CHANGE + 60, CHANGE + 660), past.workload(NAME, START, START + 1200)
    )
    verdicts = [
        (int(each.row.statement.digest, 16), each.verdict) for each in found if each.verdict != "same"
    ]
    assert verdicts == [(0, "slower"), (1, "called more"), (9, "new"), (2, "gone")]


def test_the_command_compares_two_periods_in_every_format(hour, capsys):
    times = {"--since": CHANGE + 60, "--until": CHANGE + 359, "--against": START + 60}
    command = ["workload", "--from", str(hour[2]), *(f"{name}={iso_time(at)}" for name, at in times.items())]
    assert main([*command, "--format", "json"]) == 0
    rows = json.loads(capsys.readouterr().out)["servers"][0]["rows"]
    assert (rows[0]["calls"], rows[0]["before"]["calls"]) == tuple(
        hour[0].calls_between(at, at + 299)[0] for at in (CHANGE + 60, START + 60)
    )
    assert [row["before"] for row in rows if row["change"] == "new"] == [None]
    for format in ("text", "csv", "markdown"):
        assert main([*command, "--format", format]) == 0
        printed = capsys.readouterr().out
        assert ("called more" in printed, "Zq9hush" in printed) == (True, False)


def test_ticks_make_up_for_damaged_summaries(hour, tmp_path):
    data, marker = bytearray(hour[2].read_bytes()), records.MARKER + bytes([records.Kind.SUMMARY])
    places = [at for at in range(len(data)) if data.startswith(marker, at)]
    for at in places[-8:]:
        data[at + 60] ^= 1
    (tmp_path / "r").write_bytes(data)
    past = open_past(tmp_path / "r")
    lost = {tick.clock for tick in (each.tick for each in hour[1])} - {tick.clock for tick in past.ticks()}
    assert not lost
    assert_exact(past, hour[0])


def test_ticks_without_summaries_or_periods_give_the_same_as_in_format_1(hour, tmp_path):
    packer = Packer()
    windows = live_windows(without_computed(each.tick) for each in hour[1][:150])
    write_recording(
        tmp_path / "r", ((packer.pack(w.now.frame, {})._replace(summaries=()), ()) for w in windows)
    )
    past = open_past(tmp_path / "r")
    for _ in range(2):
        assert_exact(past, hour[0], START + 30, START + 700)
    assert {row.name for row in past.workload(NAME).rows("user")} == set(USERS)


def test_the_rewind_buffer_keeps_up_forgets_and_saves(hour, tmp_path):
    server, updates, _ = hour
    rewind = Rewind(seconds=900)
    for number, update in enumerate(updates[:300]):
        rewind.append(update)
        if number % 7 == 6:
            assert_exact(rewind, server, update.tick.clock - 200, update.tick.clock)
    rewind.save(tmp_path / "r")
    for past in (rewind, open_past(tmp_path / "r")):
        assert calls_in(past.workload(NAME)) == server.calls_between(past.span[0] - 1, past.span[1])
        assert len(past.stored_summaries(NAME)) > 15


def test_a_redacted_excerpt_has_summaries_of_its_own_part(hour, tmp_path):
    write_excerpt(open_past(hour[2]), tmp_path / "r", START + 500, START + 900, redact_for=Advisors([]))
    past = open_past(tmp_path / "r")
    assert_exact(past, hour[0], START + 501, START + 900)
    workload = past.workload(NAME)
    assert workload.seconds == pytest.approx(400, abs=5)
    assert [row.name for row in workload.rows("tag") if row.name[0] != "("] == []
    assert "Zq9hush" not in workload.sample(workload.rows()[0].key)


def test_a_file_of_version_2_stays_readable():
    past = open_past(SAMPLES / "version-2.mysqltop")
    server = BusyServer()
    assert [without_computed(tick) for tick in past.ticks()] == list(server.ticks(130))
    assert past.window_at(NAME, START + 99).now.frame.tick.identity == IDENTITY
    assert [round(each.read().total.calls) for each in past.stored_summaries(NAME)] == [
        server.calls_between(at, at + 60).total() for at in (START, START + 60)
    ]
    assert_exact(past, server)


def period(statements, samples=(), **more):
    works = {each.key: each for each in statements}
    return summarize(Period(end=10, seconds=5, statements=works, samples=samples, **more))


def seen(text, user, seconds, counted_in):
    return Sample(text, "shop", user, "h", None, "running", "", None, seconds, text, counted_in)


def test_statements_that_are_counted_together_are_told_apart_by_their_samples():
    statements = [
        StatementWork("prepared", None, "(prepared)", Work(8, 100), "rest"),
        StatementWork("DO ?", "shop", "DO ?", Work(2, 5)),
    ]
    samples = [seen("SELECT a", "app", 3, "prepared"), seen("SELECT b", "app", 1, "prepared")]
    workload = Workload(ListedSummaries([period(statements, samples)]))
    assert [(row.name, row.seconds, row.calls) for row in workload.rows()] == [
        ("SELECT a", 6, None),
        ("DO ?", 2, 5),
        ("SELECT b", 2, None),
    ]
    assert [(row.name, row.seconds) for row in workload.rows("user")] == [("app", 8), ("(not sampled)", 2)]


@pytest.mark.parametrize(("counted", "rows"), [(6, [("a", 6, 60), ("b", 4, 7)]), (1, [("a", 10, None)])])
def test_accounts_are_exact_without_our_own_unless_a_long_statement_is_missing_from_them(counted, rows):
    accounts = {"a@h": Work(counted, 60), "b@h": Work(4, 7), "monitor@h": Work(0.5, 30)}
    one = period(
        [StatementWork("k", "shop", "DO ?", Work(10, 67))], [seen("k", "a", 1, "k")], accounts=accounts
    )
    workload = Workload(ListedSummaries([replace(one, own_account="monitor@h")]))
    assert [(row.name, row.seconds, row.calls) for row in workload.rows("user")] == rows


def test_a_bounded_summary_keeps_the_total_and_any_text_can_be_stored(monkeypatch):
    monkeypatch.setattr(summary_module, "MAX_STATEMENTS", 3)
    many = [StatementWork(f"k{n}", None, f"DO \udcff{n}", Work(n, 1)) for n in range(10)]
    whole = add_up([add_up([period(many)], bounded=True), period(many)], bounded=True)
    stored = unpack_summary(pack_summary(whole, None), lambda: None)
    assert (len(stored.keys) <= 4, stored.total[:2]) == (True, (90, 20))
    assert stored.statements()["k9"].text == "DO ?9"


def test_a_summary_edited_from_the_inside_is_refused_or_answers_every_question(hour):
    whole = open_past(hour[2]).stored_summaries(NAME)[1].read()
    parts, chance, outcomes = _PARTS.decode(pack_summary(whole, None)), random.Random(0), set()
    for _ in range(300):
        figures = bytearray(decompress(parts.figures))
        figures[chance.randrange(len(figures))] = chance.choice([0, 1, 127, chance.randrange(256)])
        data = records.msgspec.msgpack.encode([compress(bytes(figures)), parts.texts])
        try:
            summary = unpack_summary(data, lambda: None)
        except MALFORMED:
            outcomes.add("refused")
            continue
        workload = Workload(ListedSummaries([summary]))
        outcomes.add(len(workload.chart(chance.choice(SLICES), 20).watched + workload.series(None, 2)))
    assert outcomes == {"refused", 22}
