import random
import stat
from pathlib import Path

import pytest

from mysqltop.errors import UnreadableError, UsageError
from mysqltop.model.window import Window
from mysqltop.readings import Frame, Reading, Tick
from mysqltop.store.open import open_past
from mysqltop.store.recording import blocks, records, writer
from mysqltop.store.recording.packer import Base, Packed
from mysqltop.store.recording.payload import pack_base
from mysqltop.store.recording.reader import Recording
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import Mark
from tests.store.fuzz_recording import read_everything, recording_for
from tests.store.made_up import START, comparable, live_windows, made_up_ticks, save, vitals_of

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def windows():
    return list(live_windows(made_up_ticks(520)))


@pytest.fixture(scope="module")
def whole(windows, tmp_path_factory):
    return save(tmp_path_factory.mktemp("whole") / "r", windows[:200]).read_bytes()


def rewind_of(windows, **limits):
    rewind = Rewind(**limits)
    for window in windows:
        rewind.add(window.now.frame, vitals_of(window))
    return rewind


def opened(tmp_path, data):
    (tmp_path / "r").write_bytes(data)
    return Recording(tmp_path / "r")


def frames(past):
    return [entry.frame for entry in past.entries()]


@pytest.fixture(params=["file", "rewind", "saved rewind"])
def past(request, windows, tmp_path):
    if request.param == "file":
        return Recording(save(tmp_path / "r", windows, short_start=True))
    if request.param == "rewind":
        return rewind_of(windows)
    rewind_of(windows).save(tmp_path / "r")
    return Recording(tmp_path / "r")


@pytest.mark.slow
def test_a_window_is_the_same_live_played_stepped_back_and_jumped_to(past, windows):
    for window in (*windows[300:], *windows[70:50:-1], *random.Random(1).sample(windows, 25)):
        assert comparable(past.window_at("db1:3306", window.now.clock + 0.1)) == comparable(window)
    assert past.window_at("db1:3306", START) is None
    assert past.window_at("other", START + 100) is None
    assert not past.damage


def test_steps_vitals_and_span(past, windows):
    clocks = [window.now.clock for window in windows]
    assert past.span == (clocks[0], clocks[-1])
    for ticks, expected in [(0, 100), (1, 101), (-1, 99), (200, 300), (-999, 0), (999, -1)]:
        assert past.step("db1:3306", clocks[100] + 0.2, ticks) == clocks[expected]
    for end, count in [(519, 100), (519, 400), (30, 100)]:
        expected = [(window.now.clock, vitals_of(window)) for window in windows[: end + 1][-count:]]
        assert past.vitals("db1:3306", clocks[end], count) == expected


def test_ticks_from_the_middle_begin_with_all_that_is_in_force(past, windows):
    ticks = list(past.ticks(windows[100].now.clock, windows[130].now.clock))
    first, live = Window.first(ticks[0]).now.frame, windows[100].now.frame
    assert (first.latest, first.previous, first.failures) == (live.latest, live.previous, live.failures)
    assert ticks[1:] == [window.now.frame.tick for window in windows[101:131]]


@pytest.mark.parametrize("seed", range(3))
def test_no_reading_is_played_twice_whatever_its_table_holds(tmp_path, seed):
    chance = random.Random(seed)
    tables = [[], [], [(1, None)], [(1, 2.0), (2, float("nan"))]]
    ticks = [
        Tick("db", clock, clock, (Reading("t", clock, clock, ("a", "b"), chance.choice(tables), 0.001),))
        for clock in (START + 7 * number for number in range(200))
    ]
    played = Recording(save(tmp_path / "r", live_windows(ticks))).ticks()
    assert [len(tick.readings) for tick in played] == [1] * len(ticks)


def test_a_fleet_whose_servers_come_go_and_differ_in_pace(tmp_path):
    ticks = [
        *made_up_ticks(300, "a", 1),
        *made_up_ticks(40, "b", 2, start=START + 100),
        *made_up_ticks(20, "slow", 3, interval=75),
    ]
    windows = list(live_windows(sorted(ticks, key=lambda tick: tick.clock)))
    past = Recording(save(tmp_path / "r", windows))
    assert frames(past) == [window.now.frame for window in windows]
    for window in windows[::7]:
        assert comparable(past.window_at(window.now.name, window.now.clock)) == comparable(window)
    assert past.window_at("b", START + 9999).now.frame.tick == ticks[339]


def test_a_long_recording_opens_by_its_indexes_alone_even_without_an_end(tmp_path, monkeypatch):
    windows = list(live_windows(made_up_ticks(400, interval=30)))
    marks = {w.now.clock: [Mark("restart", "db1:3306", 1.0, w.now.clock, "x")] for w in windows[::19]}
    data = save(tmp_path / "whole", windows, marks).read_bytes()
    read = []
    original = records.read_record
    monkeypatch.setattr(
        "mysqltop.store.recording.volume.read_record", lambda *a: read.append(1) or original(*a)
    )
    past = opened(tmp_path, data[: data.rindex(records.MARKER)])
    assert len(read) < writer.SEGMENTS_PER_CHAPTER
    assert list(past.marks) == [mark for each in marks.values() for mark in each]
    assert frames(past) == [window.now.frame for window in windows]
    assert not past.damage


def test_a_file_cut_anywhere_keeps_every_whole_tick(tmp_path, whole, windows):
    ends = [r.end for r in records.read_records(whole) if getattr(r, "kind", 0) in (records.Kind.KEY, 8)]
    for size in random.Random(0).sample(range(ends[0], len(whole)), 30):
        past = opened(tmp_path, whole[:size])
        assert frames(past) == [w.now.frame for w, end in zip(windows, ends, strict=False) if end <= size]
        on_a_boundary = size in {record.end for record in list(records.read_records(whole))[1:]}
        assert ("cut short" in "".join(past.damage)) != on_a_boundary


@pytest.mark.parametrize("harm", ["flip", "zero", "remove", "insert"])
@pytest.mark.slow
def test_damage_anywhere_costs_a_segment_at_most_and_is_told(tmp_path, whole, windows, harm):
    live = {window.now.clock: window.now.frame for window in windows}
    marked = [record.start + 12 for record in list(records.read_records(whole))[1:] if record.kind < 8]
    for at in (*marked, *random.Random(0).sample(range(len(records.HEADER), len(whole) - 50), 8)):
        middle = {"flip": bytes([whole[at] ^ 1]), "zero": bytes(40), "remove": b"", "insert": b"x" * 40}[harm]
        past = opened(tmp_path, whole[:at] + middle + whole[at + (40 if harm == "zero" else 1) :])
        told = list(past.damage)
        kept = frames(past)
        assert told or len(kept) == 200
        assert len(kept) >= 200 - (122 if harm == "zero" else 61)
        assert all(frame == live[frame.tick.clock] for frame in kept)
        assert past.window_at("db1:3306", past.span[1]).now.frame == kept[-1]


def test_ticks_after_damage_replay_to_the_live_frames(tmp_path, whole, windows):
    at = len(whole) // 2
    past = opened(tmp_path, whole[:at] + bytes(9) + whole[at + 9 :])
    live = {window.now.clock: window.now.frame for window in windows}
    assert all(w.now.frame.latest == live[w.now.clock].latest for w in live_windows(past.ticks()))


def test_a_recording_is_private_and_never_replaces_anything(tmp_path, windows):
    path = save(tmp_path / "r", windows[:3])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    (tmp_path / "link").symlink_to(tmp_path / "absent")
    before = path.read_bytes()
    for taken in (path, tmp_path / "link"):
        with pytest.raises(UsageError, match="already exists"):
            save(taken, windows[:5])
    assert path.read_bytes() == before
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    ("data", "refusal"),
    [
        (b"", "is empty"),
        (b"SQLite format 3\0" + bytes(999), "neither a mysqltop recording nor"),
        (b"\x1f\x8b\x08" + bytes(99), "compressed with gzip"),
        (records.MAGIC + b"\0\3\xff\xfc" + bytes(99), "version 3; this mysqltop reads up to version 2"),
        (records.HEADER, "holds no whole sample"),
        (records.HEADER + records.MARKER * 5000, "holds no whole sample"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, data, refusal):
    (tmp_path / "r").write_bytes(data)
    with pytest.raises(UnreadableError, match=refusal):
        open_past(tmp_path / "r")


@pytest.mark.parametrize("part", ["base", "tick", "index"])
def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, part):
    monkeypatch.setattr(blocks, "MAX_UNPACKED", 2**20)
    bomb, empty = blocks.compress(bytes(2**21)), blocks.compress(pack_base({}))
    tick = Packed("db", START, bomb, Base(0, bomb if part == "base" else empty), True)
    data = (
        records.HEADER + records.frame(records.Kind.INDEX, bomb)
        if part == "index"
        else writer.Layout().add(tick)
    )
    with pytest.raises(UnreadableError, match="unpacks to more than 1 MiB"):
        opened(tmp_path, data)


def test_a_file_deleted_while_open_is_told_of(tmp_path, windows):
    past = Recording(save(tmp_path / "r", windows))
    (tmp_path / "r").unlink()
    assert past.window_at("db1:3306", past.span[1]) is None
    assert "can no longer be read" in past.damage[0]


def test_rewind_is_bounded_by_time_and_by_bytes(windows):
    by_time, by_bytes = rewind_of(windows, seconds=120), rewind_of(windows, limit=40_000)
    assert 120 <= by_time.span[1] - by_time.span[0] < 280
    assert 20_000 < by_bytes.size <= 40_000
    for rewind in (by_time, by_bytes):
        assert frames(rewind) == [w.now.frame for w in windows if w.now.clock >= rewind.span[0]]


def test_rewind_keeps_the_beginning_of_an_episode_that_outlasts_it(windows, tmp_path):
    def mark(kind, id, number):
        return Mark(kind, "db1:3306", START, windows[number].now.clock, "", id)

    marks = {0: [mark("began", "long", 0), mark("began", "short", 0)], 9: [mark("ended", "short", 9)]}
    rewind = Rewind(seconds=60)
    for number, window in enumerate(windows):
        rewind.add(window.now.frame, {}, marks.get(number, ()))
    rewind.save(tmp_path / "r")
    assert list(rewind.marks) == list(Recording(tmp_path / "r").marks) == marks[0][:1]


def test_rewind_can_be_read_while_it_grows_and_forgets(windows):
    rewind, read = rewind_of(windows[:100], seconds=60), []
    for entry, window in zip(rewind.entries(), windows[100:], strict=False):
        rewind.add(window.now.frame, {})
        read.append(entry.frame)
        assert rewind.window_at("db1:3306", window.now.clock).now.frame == window.now.frame
    first = [window.now.frame for window in windows].index(read[0])
    assert len(read) >= 60
    assert read == [window.now.frame for window in windows[first : first + len(read)]]


def test_a_file_of_version_1_stays_readable(windows):
    past = open_past(SAMPLES / "version-1.mysqltop")
    assert list(past.entries()) == [(window.now.frame, vitals_of(window)) for window in windows[:70]]
    assert [(mark.id, mark.key, mark.severity) for mark in past.marks] == [
        ("row-lock-wait", "812", "critical")
    ]


def test_a_recording_edited_from_the_inside_is_read_or_refused_but_never_crashes(tmp_path):
    chance, outcomes = random.Random(0), set()
    for choice in range(256):
        (tmp_path / "r").write_bytes(recording_for(bytes([choice]) + chance.randbytes(6)))
        outcomes.add(read_everything(tmp_path / "r"))
    assert outcomes >= {None, 1, 2, 3}


def _frames_with_statements():
    """Each tick changes all the statements, and one of the states."""
    frame = Frame(Tick("db", START, START))
    for clock in range(int(START), int(START) + 4):
        rows = [
            (id, "User sleep" if id == clock % 7 + 1 else None, f"DO {id * clock} /* {id * clock:08x} */")
            for id in range(120)
        ]
        reading = Reading("sessions", clock, clock, ("id", "state", "info"), rows)
        yield (frame := frame.advance(Tick("db", clock, clock, (reading,))))


def test_a_file_with_statements_as_shapes_stays_readable():
    assert frames(open_past(SAMPLES / "version-2-statements.mysqltop")) == list(_frames_with_statements())
