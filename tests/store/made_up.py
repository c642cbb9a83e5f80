"""Seeded ticks for testing the format, with every kind of change that a tick can bring."""

import random

from mysqltop.model.window import Window
from mysqltop.readings import Failure, Reading, Tick
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.writer import write_recording

START = 1_772_373_600.0


def made_up_ticks(count, server="db1:3306", seed=0, interval=1.0, start=START):
    chance = random.Random(seed)
    counters = {f"Counter_{number}": chance.randrange(10**6) for number in range(30)}
    sessions, clock, started = {}, start, start - 5000
    for number in range(count):
        clock = round(
            clock + interval + chance.randrange(20) / 1000 + (90 if chance.random() < 0.004 else 0), 3
        )
        wall = round(clock + 2.5, 3)
        if number % 97 in (50, 51):
            started = wall if number % 194 == 51 else started
            yield Tick(server, wall, clock, state="down", error="refused", since=wall - 1, started=started)
            continue
        for name in chance.sample(sorted(counters), 8):
            counters[name] += chance.randrange(500)
        for id in chance.sample(range(12), 4):
            sessions[id] = (id, chance.choice([None, f"SELECT {chance.random()}"]), chance.randrange(999) / 8)
        sessions.pop(chance.randrange(12), None)

        def reading(source, columns, rows, wall=wall, clock=clock, **more):
            return Reading(
                source, round(wall - 0.004, 3), round(clock - 0.004, 3), columns, rows, 0.002, **more
            )

        readings = [
            reading("counters", ("name", "value"), [(name, str(value)) for name, value in counters.items()]),
            reading("people", ("id", "info", "seconds"), list(sessions.values()), query="first"),
        ]
        if number % 45 == 0:
            readings.append(reading("seldom", ("text",), [(f"at {number}",)]))
        if number % 7 == 0:
            fails = chance.random() < 0.5
            flaky = reading("flaky", (), (), failure=Failure("denied", 1142, "GRANT"))
            readings.append(flaky if fails else reading("flaky", ("n",), [(number,)]))
        dropped = ("flaky",) if number % 31 == 30 else ()
        yield Tick(server, wall, clock, tuple(readings), dropped, started=started, interval=interval)


def live_windows(ticks):
    windows = {}
    for tick in ticks:
        before = windows.get(tick.server)
        windows[tick.server] = before.advance(tick) if before else Window.first(tick)
        yield windows[tick.server]


def vitals_of(window):
    return {"clock": float(int(window.now.clock) % 1000)} if window.now.state == "up" else {}


def save(path, windows, marks=None, **options):
    packer = Packer(**options)
    packed = ((packer.pack(w.now.frame, vitals_of(w)), (marks or {}).get(w.now.clock, ())) for w in windows)
    write_recording(path, packed)
    return path


def comparable(window):
    """Its frames, how old each holds each source to be, and which readings neighbours share."""
    frames = [snapshot.frame for snapshot in window.snapshots]
    ages = [{source: frame.age(source) for source in frame.latest} for frame in frames]
    shared = [{name for name in a.latest if a.latest[name] is frames[-1].latest.get(name)} for a in frames]
    return frames, ages, shared
