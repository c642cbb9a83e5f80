"""What recording costs, and how quickly a recording opens and seeks.

Real ticks are captured for a little longer than a block lasts, and then repeated to make a long recording.
No block holds a tick twice, so the repetition gives the compressor nothing.
"""

import asyncio
import gc
import random
import time
from dataclasses import replace as replace_field
from itertools import islice

import psutil
from msgspec.structs import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.model.vitals import read_vitals
from mysqltop.monitor import Monitor
from mysqltop.readings import Frame
from mysqltop.store.moments import moment_at
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.writer import Layout
from mysqltop.store.rewind import Rewind
from tests.benchmarks.table import figure, spread, table
from tests.benchmarks.workload import SERVER_OPTIONS, workload
from tests.support.watching import target_of

WARM_UP = 6
DAY = 86_400
LONGEST_OPENING, LONGEST_JUMP = 1000, 200
"""The targets, in milliseconds."""


async def capture(server, count):
    """(frame, vitals) of that many ticks."""
    captured = []
    async with Monitor([target_of(server)]) as monitor:
        monitor.subscribe(lambda u: captured.append((u.diagnosis.now.frame, read_vitals(u.diagnosis.now))))
        await monitor.until(lambda _: len(captured) >= WARM_UP + count)
    return captured[WARM_UP:]


def _shifted(item, seconds, **more):
    return replace(item, wall=round(item.wall + seconds, 3), clock=round(item.clock + seconds, 3), **more)


def repeated(captured, count, server="db"):
    """That many (frame, vitals), the first of them at the start of a minute."""
    first = captured[0][0]
    frame = replace_field(first, tick=replace(first.tick, server=server))
    for number in range(count):
        laps, position = divmod(number, len(captured))
        tick, vitals = captured[position][0].tick, captured[position][1]
        seconds = laps * len(captured) - int(first.tick.clock % 60)
        readings = tuple(_shifted(reading, seconds) for reading in tick.readings)
        frame = Frame.advance(frame, _shifted(tick, seconds, readings=readings, server=server))
        yield frame, vitals


def _pack(captured, count):
    packer, packed, spent = Packer(), [], 0.0
    for frame, vitals in repeated(captured, count):
        began = time.process_time()
        packed.append(packer.pack(frame, vitals))
        spent += time.process_time() - began
    return packed, spent / count


def _write_unfinished(path, packed, count):
    """As kill -9 leaves it. Times in a tick count from its clock, so a packed tick can be moved."""
    layout = Layout()
    with path.open("wb") as file:
        for number in range(count):
            laps, position = divmod(number, len(packed))
            tick = packed[position]
            base = tick.base and tick.base._replace(number=tick.base.number + laps * len(packed))
            file.write(
                layout.add(
                    tick._replace(clock=round(tick.clock + laps * len(packed), 3), base=base, summaries=())
                )
            )
    return layout.size


def _milliseconds(work):
    began = time.perf_counter()
    result = work()
    return (time.perf_counter() - began) * 1000, result


def _seeking(path, advisors):
    opening, past = _milliseconds(lambda: Recording(path))
    clocks = [random.Random(seed).uniform(*past.span) for seed in range(15)]
    jumps = [_milliseconds(lambda at=at: moment_at(past, at, advisors))[0] for at in clocks]
    steps = [_milliseconds(lambda n=n: moment_at(past, clocks[-1] + n, advisors))[0] for n in range(1, 30)]
    assert not past.damage
    path.unlink()
    met = opening < LONGEST_OPENING and max(jumps) < LONGEST_JUMP
    targets = f"{LONGEST_OPENING:,} and {LONGEST_JUMP}"
    return figure(opening), spread(jumps), spread(steps), targets, "met" if met else "MISSED"


def _decoding(path, count=120):
    """CPU seconds a tick."""
    entries, began = Recording(path).entries(), time.process_time()
    read = sum(1 for _ in islice(entries, count))
    return (time.process_time() - began) / read


def _fleet(captured, servers=100, ticks=70):
    """The buffer's memory beside the ticks that it holds, which its limit bounds."""
    frames = list(repeated(captured, ticks))
    gc.collect()
    before, rewind = psutil.Process().memory_info().rss, Rewind()
    last = {}
    for frame, vitals in frames:
        for name in map(str, range(servers)):
            last[name] = replace_field(frame, tick=replace(frame.tick, server=name))
            rewind.add(last[name], vitals)
    return (psutil.Process().memory_info().rss - before - rewind.size) / 2**20


def measure(directory, small, large):
    advisors, costs, seeks = load_advisors(user=False), [], []
    fleet = _fleet(small)
    for name, captured, packed_ticks, lengths in (
        ("50, 10 running", small, 7200, {"a day": DAY, "ten days": 10 * DAY}),
        ("2,000, 1,000 running", large, 360, {"an hour": 3600}),
    ):
        packed, seconds = _pack(captured, packed_ticks)
        for length, count in lengths.items():
            size = _write_unfinished(directory / "recording", packed, count)
            decoding = _decoding(directory / "recording")
            seeks.append((name, length, figure(size / 2**20), *_seeking(directory / "recording", advisors)))
        costs.append((name, figure(size / count), figure(seconds * 1000), figure(decoding * 1000)))
    table(("Connections", "Bytes a tick, all included", "CPU ms to encode a tick", "To decode it"), costs)
    times = ("Open, ms", "Jump and diagnose, ms", "Step, ms", "Targets to open and jump")
    table(("Connections", "Length", "MiB", *times, ""), seeks)
    print(f"A rewind buffer for 100 servers takes {figure(fleet)} MiB beside the ticks that it holds.\n")


def run(sandbox, options):
    server = sandbox.start("8.4", options=SERVER_OPTIONS)
    with workload(sandbox, server, 50, 10):
        small = asyncio.run(capture(server, 61))
    with workload(sandbox, server, 2000, 1000):
        large = asyncio.run(capture(server, 12))
    server.stop()
    measure(sandbox.directory, small, large)
