"""No verdict is a bare OK while statements or their errors cannot be seen."""

import pytest
from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.capabilities import SWITCHES
from mysqltop.export.formats import render
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Failure
from mysqltop.store.recording.reader import Recording
from mysqltop.store.rewind import Rewind
from mysqltop.tui.launch import replay_console
from tests.gauntlet.case import RECORDINGS
from tests.tui.driving import driving


def setting(source, name, value):
    def change(reading):
        rows = [*(row for row in reading.rows if row[0] != name), (name, value)]
        return replace(reading, rows=rows) if reading.source == source else reading

    return change


def refused(reading):
    failure = Failure("SELECT command denied", 1142)
    return replace(reading, rows=(), failure=failure) if reading.source == "digests" else reading


async def verdicts(change, servers=("db",)):
    """Return snapshot's verdict and the console's, for a healthy server whose readings were changed."""
    advisors = Advisors([])
    pipeline, past = Pipeline(advisors), Rewind(seconds=600)
    for tick in list(Recording(RECORDINGS / "idle@8.4.mysqltop").ticks())[:12]:
        for name in servers:
            readings = tuple(map(change, tick.readings)) if name == "db" else tick.readings
            past.append(pipeline.add(replace(tick, server=name, readings=readings)))
    async with driving(replay_console(past, advisors, past.span[1]), (80, 24)) as screen:
        [line] = [line.strip() for line in screen.lines if "No incident" in line]
    return render(pipeline.moment, "text").splitlines()[2], line


@pytest.mark.parametrize(
    "change",
    [*(setting("lock_instruments", name, "NO") for name in SWITCHES), refused],
    ids=[*SWITCHES, "no grant"],
)
async def test_unseen_statements_are_named(change):
    snapshot, console = await verdicts(change)
    assert snapshot.startswith("UNKNOWN: ") and "statements" in snapshot
    assert console.startswith("? ") and "cannot be seen" in console


async def test_a_fleet_names_the_server_that_is_not_wholly_seen():
    _, console = await verdicts(refused, ("db", "other"))
    assert console.endswith("not all is seen on db.")


async def test_without_performance_schema_one_phrase_is_added():
    assert (await verdicts(lambda reading: reading))[0] == "OK: No incident found."
    for line in await verdicts(setting("variables", "performance_schema", "OFF")):
        assert line.startswith("OK") and "Errors are not counted." in line
