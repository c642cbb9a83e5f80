"""How long `mysqltop report` takes over a day at 1 s with 200 active sessions.

Two real minutes are captured, a healthy one and one with a lock wait. They are played in turn for a day, with
their counters carried on, through the real pipeline and recorder. Each core records a part of the day, as if
the recorder had been restarted.
"""

import asyncio
import json
import re
import resource
import subprocess
import sys
import time
from collections import Counter, defaultdict
from itertools import pairwise

from msgspec.structs import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.model.database_time.tracker import COMPUTED
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Pipeline
from mysqltop.report.processes import map_in_processes, usable_cores
from mysqltop.store.output import FileOutput
from mysqltop.store.recorder import Recorder
from tests.benchmarks.table import figure, table
from tests.benchmarks.workload import SERVER_OPTIONS, workload
from tests.store.recorded import block_an_order
from tests.support.watching import target_of

WARM_UP, LAP = 12, 60
FIRST_INCIDENT, INCIDENT_EVERY, INCIDENT_LAPS = 20, 180, 5
"""In minutes: eight incidents a day, each of five lock waits."""
TARGETS = (15, 90)
"""Seconds for a day. The second is half of the three minutes that one core took at first."""
NOT_COUNTERS = {
    "sessions",
    "transactions",
    "ports",
    "host_process",
    "host_volumes",
    "memory_events",
    "memory_sessions",
}
LEVELS = re.compile("lsn|checkpoint|_(data|dirty)$|history_len|^Open_", re.IGNORECASE)
"""These can rise for two minutes too. Carried on for a day, they would drift apart and make incidents."""


async def capture(server):
    ticks = []
    async with Monitor([target_of(server)]) as monitor:
        monitor.subscribe(lambda update: ticks.append(update.tick))
        await monitor.until(lambda _: len(ticks) >= WARM_UP + LAP + 5)
        culprit, _victims = await asyncio.to_thread(block_an_order, server, waiters=10)
        await monitor.until(lambda _: len(ticks) >= WARM_UP + LAP + 50)
        culprit.run("ROLLBACK")
        await monitor.until(lambda _: len(ticks) >= WARM_UP + 2 * LAP)
    worked_out = {*COMPUTED, "wait_starts"}
    return [
        replace(tick, readings=tuple(each for each in tick.readings if each.source not in worked_out))
        for tick in ticks[: WARM_UP + 2 * LAP]
    ]


def _key(row):
    return row[:2] if len(row) > 2 and isinstance(row[1], str) else row[0]


def _number(cell):
    return int(cell) if isinstance(cell, str) and cell.isdigit() else None if isinstance(cell, str) else cell


def _growth(ticks):
    """By source, row and column: how much each counter grew in the healthy lap, and in the other."""
    values = defaultdict(list)
    for position, tick in enumerate(ticks):
        for reading in (each for each in tick.readings if each.source not in NOT_COUNTERS):
            for row in (each for each in reading.rows if not LEVELS.search(str(each[0]))):
                for column, cell in enumerate(row):
                    if (number := _number(cell)) is not None:
                        values[reading.source, _key(row), column].append((position, number))
    growth = defaultdict(lambda: defaultdict(dict))
    for (source, key, column), seen in values.items():
        edges = [[n for at, n in seen if at < WARM_UP + lap * LAP][-1:] for lap in range(3)]
        if all(edges) and edges[0] < edges[1] < edges[2] and all(a[1] <= b[1] for a, b in pairwise(seen)):
            growth[source][key][column] = [after[0] - before[0] for before, after in pairwise(edges)]
    return growth


def _carried_on(reading, growth, laps, seconds):
    def moved(row, columns):
        cells = list(row)
        for column, (healthy, troubled) in columns.items():
            cells[column] = type(row[column])(_number(row[column]) + laps[0] * healthy + laps[1] * troubled)
        return tuple(cells)

    rows = reading.rows
    if counters := growth.get(reading.source):
        rows = [moved(row, columns) if (columns := counters.get(_key(row))) else row for row in rows]
    return _shifted(reading, seconds, rows=rows)


def _shifted(item, seconds, **more):
    return replace(item, wall=round(item.wall + seconds, 3), clock=round(item.clock + seconds, 3), **more)


def played(ticks, minutes):
    """Yield the ticks of these minutes of the day. The first has every source, as a recorder's first does."""
    growth, laps = _growth(ticks), [0, 0]
    seldom = {each.source: each for tick in ticks[:WARM_UP] for each in tick.readings}
    for minute in range(minutes.stop):
        lap = int(0 <= minute % INCIDENT_EVERY - FIRST_INCIDENT < INCIDENT_LAPS)
        for second, tick in enumerate(ticks[WARM_UP + lap * LAP :][:LAP] if minute in minutes else ()):
            readings = {**seldom, **{each.source: each for each in tick.readings}}.values()
            seconds, seldom = minute * LAP + second - round(tick.clock - ticks[WARM_UP].clock), {}
            before = (laps[0] - lap, laps[1])
            yield _shifted(
                tick, seconds, readings=tuple(_carried_on(r, growth, before, seconds) for r in readings)
            )
        laps[lap] += 1


def write_day(directory, ticks, minutes):
    def record(part):
        advisors = load_advisors(user=False)
        output = FileOutput(directory / f"{part.start}.mysqltop")
        pipeline, recorder = Pipeline(advisors), Recorder(output, sys.exit, advisors=advisors)
        for tick in played(ticks, part):
            recorder.append(pipeline.add(tick))
        recorder.close()
        return output.path

    cores = min(usable_cores(), 4)
    parts = [range(minutes * n // cores, minutes * (n + 1) // cores) for n in range(cores)]
    return list(map_in_processes(record, parts, cores))


def _report(home, *arguments):
    """Return the report, the seconds that it took, and the CPU seconds of all its processes."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-m", "mysqltop", "report", "--format", "json", *arguments]
    began, spent = time.perf_counter(), cpu()
    done = subprocess.run(command, env={"HOME": str(home)}, capture_output=True, check=True)
    return json.loads(done.stdout), time.perf_counter() - began, cpu() - spent


def measure(directory, ticks, minutes):
    paths = write_day(directory, ticks, minutes)
    # It changes the fingerprint but no finding, so the two reports must be equal.
    (config := directory / "other.yaml").write_text("thresholds: {connections-near-limit: {share: 0.99}}")
    runs = {
        "The advisors that recorded it": _report(directory, *paths),
        "Another threshold": _report(directory, "--config", config, *paths),
    }
    (stored, *_), (anew, *_) = runs.values()
    assert stored == anew
    assert (stored["samples"], stored["damage"]) == (minutes * LAP, [])
    episodes = Counter(each["id"] for each in stored["episodes"])
    assert episodes["row-lock-wait"] or minutes <= FIRST_INCIDENT
    size = sum(path.stat().st_size for path in paths) / 2**20
    print(f"{stored['samples']:,} samples, {figure(size)} MiB. Episodes: {dict(episodes)}\n")
    share = minutes / 1440
    table(
        ("`report`, 200 active sessions", "Seconds", "CPU seconds", "Target", ""),
        [
            (
                name,
                figure(took),
                figure(cpu),
                figure(most * share),
                "met" if took <= most * share else "MISSED",
            )
            for (name, (_, took, cpu)), most in zip(runs.items(), TARGETS, strict=True)
        ],
    )


def run(sandbox, options):
    server = sandbox.start("8.4", options=SERVER_OPTIONS)
    with workload(sandbox, server, 250, 200):
        ticks = asyncio.run(capture(server))
    server.stop()
    measure(sandbox.directory, ticks, round(options.report_hours * 60))
