"""How quickly the workload of a day with 500 active digests opens, and what its summaries cost.

Ten made-up minutes are recorded and then repeated. No block or summary holds anything twice, so the
repetition gives the compressor nothing.
"""

import subprocess
import sys
import time

from msgspec.structs import replace

from mysqltop.model.breakdown.slices import SLICES
from mysqltop.model.breakdown.summary import add_up, as_one_step
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.summary_format import pack_summary, unpack_summary
from mysqltop.store.recording.writer import Layout
from tests.benchmarks.table import figure, spread, table
from tests.store.busy_server import START, BusyServer, updates_of

LAP, LAPS, BUCKETS = 600, 144, 150
LENGTHS = {"1 min": 60, "5 min": 300, "2 h": 7100, "6 h": 21_600, "23 h": 82_800}
OPEN = """
import sys
from mysqltop.store.open import open_past
past = open_past(sys.argv[1])
past.workload(past.servers[0]).chart("statement", 150)
"""


def _lap():
    """The packed ticks of ten minutes of the clock, of a minute before them, and the one after."""
    packer, server = Packer(), BusyServer(500, hosts=20, active=10)
    server.now += LAP - 70
    return [packer.pack(each.diagnosis.now.frame, {}) for each in updates_of(server.ticks(LAP + 70, 1))]


def _hour_of(ten_minutes):
    ends = (ten_minutes.end + number * LAP for number in range(6))
    return add_up([as_one_step(replace(ten_minutes, end=end)) for end in ends], bounded=True)


def write_day(path):
    """Return the file's size, and how much of it is summaries."""
    ticks = _lap()
    bases = {tick.base.number: tick.base.packed for tick in ticks if tick.base}
    # The lap's last summaries are finished by the tick after it, which stands for the next lap's first.
    lap = [tick for tick in ticks if START + LAP < tick.clock < START + 2 * LAP]
    lap[0] = lap[0]._replace(
        summaries=[replace(each, base=lap[0].base.number) for each in ticks[-1].summaries]
    )
    whole = {
        id(record): unpack_summary(record.data, lambda stored=stored: bases[stored.base])
        for tick in lap
        for record, stored in zip(
            tick.summaries, (ticks[-1] if tick is lap[0] else tick).summaries, strict=True
        )
    }
    layout, in_summaries = Layout(), 0

    def moved(record, summary, length, end, number):
        steps = [step._replace(end=step.end + end - summary.end) for step in summary.steps]
        summary = replace(summary, start=end - length, end=end, wall=end, steps=steps)
        data = pack_summary(summary, bases[record.base])
        return replace(
            record, length=length, start=end - length, end=end, base=record.base + number, data=data
        )

    with path.open("wb") as file:
        for count in range(LAPS):
            shift, number = (count - 1) * LAP, count * len(bases)
            for tick in lap:
                end = (tick.clock + shift) // 60 * 60
                due = [(each, whole[id(each)], each.length) for each in tick.summaries if end > START]
                if due and end % 3600 == 0:
                    due.append((due[-1][0], _hour_of(due[-1][1]), 3600))
                summaries = [moved(*each, end, number) for each in due]
                in_summaries += sum(len(each.data) for each in summaries)
                base = tick.base and tick.base._replace(number=tick.base.number + number)
                clock = round(tick.clock + shift, 3)
                file.write(layout.add(tick._replace(clock=clock, base=base, summaries=summaries)))
    return layout.size, in_summaries


def _milliseconds(work):
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000


def measure(path):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", OPEN, path], check=True)
    rows = [
        (
            "Start Python, open the day, list and chart it (elapsed)",
            figure((time.perf_counter() - began) * 1000),
        )
    ]
    past = Recording(path)
    [server], (first, last) = past.servers, past.span
    day = past.workload(server)
    slices = [_milliseconds(lambda by=by: day.chart(by, BUCKETS)) for by in SLICES]
    drilled = [_milliseconds(lambda by=by: day.chart(by, BUCKETS, {"user": "app"})) for by in SLICES]
    key = day.rows()[3].key
    statement = _milliseconds(lambda: (day.series(key, BUCKETS), day.sample(key), day.percentiles(key)))
    rows += [
        ("Another slice", spread(slices)),
        ("Drilled", spread(drilled)),
        ("One statement", figure(statement)),
    ]

    def period(end, length):
        return _milliseconds(lambda: past.workload(server, end - length, end).chart("statement", BUCKETS))

    for name, length in LENGTHS.items():
        ends = [last - (last - first - length) * share for share in (0.131, 0.377, 0.593, 0.859, 0.97)]
        times = [(period(end, length), period(end, length * 0.9)) for end in ends]
        rows.append((f"{name}, ending elsewhere", spread([moved for moved, _ in times])))
        rows.append((f"{name}, with the same end", spread([resized for _, resized in times])))
    assert not past.damage
    assert day.seconds > 86_000
    table(("A day with 500 active digests", "CPU ms"), rows)


def run(sandbox, options):
    size, in_summaries = write_day(path := sandbox.directory / "day")
    print(f"The day takes {figure(size / 2**20)} MiB, of which summaries are {in_summaries / size:.0%}.\n")
    measure(path)
