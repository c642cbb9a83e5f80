"""Looking at real servers once, and stretching what was seen into minutes."""

import re
from functools import cache

from msgspec.structs import replace

from mysqltop.advice.loader import BUILT_IN, Advisors, admit, read_path
from mysqltop.model.window import Window
from mysqltop.monitor import Monitor
from mysqltop.readings import Tick, number
from tests.support.watching import target_of


@cache
def checks():
    """Every built-in check, by id."""
    loaded = admit(read_path(BUILT_IN / "checks"))
    assert not loaded.problems
    return loaded.by_id


async def look(server, requests=()):
    """A frame in which every source has had its turn."""
    target = target_of(server)
    monitor = Monitor([target], Advisors(checks().values()))
    try:
        for source in requests:
            monitor.request(target.name, source)
        await monitor.sample(timeout=60)
        return (await monitor.sample(timeout=60))[target.name].now.frame
    finally:
        await monitor.close()


def restamped(frame, clock, status=None, rates=None, elapsed=0):
    """The frame's readings as one tick at `clock`, with some figures changed. They must be real ones."""
    changes = dict(status or {})
    for name, rate in (rates or {}).items():
        changes[name] = round(number(frame.value("status", name) or frame.metric(name)) + rate * elapsed)
    readings = []
    for reading in frame.latest.values():
        rows = reading.rows
        if reading.source in ("status", "metrics"):
            rows = [(name, changes.pop(name, value)) for name, value in rows]
        readings.append(replace(reading, clock=clock, rows=rows))
    assert not changes, "this server has no such counter"
    return Tick(frame.tick.server, clock, clock, tuple(readings), started=0.0)


def lasting(frame, seconds=300, window=None, **figures):
    """The frame held for so long, after `window` if one is given."""
    start = window.now.clock + 10 if window else 0
    for clock in range(int(start), int(start) + seconds + 1, 10):
        tick = restamped(frame, float(clock), elapsed=clock, **figures)
        window = window.advance(tick) if window else Window.first(tick)
    return window


def minute_between(before, after):
    """As if what really happened between two looks had taken a minute."""
    first, second = (replace(restamped(*each), interval=60.0) for each in ((before, 0.0), (after, 60.0)))
    return Window.first(first).advance(second)


def diagnose(window, ids=None):
    """The folded findings of the checks, by id."""
    advisors = Advisors(advisor for id, advisor in checks().items() if ids is None or id in ids)
    findings = advisors.diagnose(window.now.name, {window.now.name: window})
    assert not advisors.problems
    return {finding.id: finding for finding in findings}


def unfolded(window):
    return {id: found[id] for id in checks() if (found := diagnose(window, [id]))}


def options_of(fix):
    """The lines that a fix tells the user to put in the option file."""
    lines = re.search(r"[Pp]ut (\w+=.*) in the option file", fix.text)
    return dict(line.split("=", 1) for line in lines[1].split(", ")) if lines else {}


async def minute_of(server, work):
    """Four real ticks with `work()` between them, as if they were 20 s apart."""
    target, updates = target_of(server), []
    monitor = Monitor([target], Advisors())
    monitor.subscribe(updates.append)
    try:
        for _ in range(4):
            work()
            await monitor.sample(timeout=60)
    finally:
        await monitor.close()
    window = None
    for clock, update in zip((0.0, 20.0, 40.0, 60.0), updates, strict=True):
        readings = tuple(replace(reading, clock=clock) for reading in update.tick.readings)
        tick = replace(update.tick, clock=clock, readings=readings, interval=20.0)
        window = window.advance(tick) if window else Window.first(tick)
    return window
