"""100,000 ticks of real readings through the pipeline and the rewind buffer: memory must stay flat."""

import asyncio
import gc
from itertools import cycle, islice

import psutil
from msgspec.structs import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Pipeline
from mysqltop.store.rewind import Rewind
from tests.benchmarks import workload
from tests.benchmarks.table import figure, table
from tests.support.watching import target_of

TICKS = 100_000
REPORTED = (10_000, 25_000, 50_000, 75_000, TICKS)


async def capture(server, count, interval=0.2):
    ticks = []
    monitor = Monitor([target_of(server)], interval=interval)
    # Copies, since the monitor's window packs its old readings in place.
    monitor.subscribe(lambda u: ticks.append(replace(u.tick, readings=tuple(map(replace, u.tick.readings)))))
    async with monitor:
        await monitor.until(lambda _: len(ticks) >= count)
    return ticks


def repeated(ticks):
    """The same ticks for ever, a second apart."""
    for number, tick in enumerate(cycle(ticks)):
        now = ticks[0].clock + number
        readings = tuple(replace(reading, clock=now, wall=now) for reading in tick.readings)
        yield replace(tick, clock=now, wall=now, readings=readings, interval=1.0)


def run(sandbox, options):
    server = sandbox.start("8.4", workload.SERVER_OPTIONS)
    holder = server.session()
    with workload.workload(sandbox, server, 50, 10):
        calm = asyncio.run(capture(server, 40))
        # So that findings begin and end all the time.
        holder.run("BEGIN")
        holder.run("UPDATE customers SET id = id WHERE id = 7")
        server.load("UPDATE customers SET id = id WHERE id = 7")
        troubled = asyncio.run(capture(server, 30))
    server.stop()
    ticks = [replace(tick, started=calm[0].started) for tick in calm + troubled]
    pipeline, rewind = Pipeline(load_advisors(user=False)), Rewind()
    resident = []
    for number, tick in enumerate(islice(repeated(ticks), TICKS), 1):
        rewind.append(pipeline.add(tick))
        if number in REPORTED:
            gc.collect()
            resident.append(figure(psutil.Process().memory_info().rss / 2**20))
    table(("Soak, after ticks", *(f"{number:,}" for number in REPORTED)), [("Resident MB", *resident)])
