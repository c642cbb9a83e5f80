"""Writing a trial as a recorded case, with nothing in it of the machine that it ran on."""

import functools
import re
import socket
import sys
import tempfile
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from mysqltop.model.database_time.tracker import without_computed
from mysqltop.model.vitals import read_vitals
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Frame
from mysqltop.sandbox.cache import cache_directory, password
from mysqltop.sandbox.incident import BASELINE_SECONDS
from mysqltop.store.recording.packer import Packer
from mysqltop.store.recording.payload import carried_readings
from mysqltop.store.recording.writer import Layout
from tests.gauntlet.case import recording_of

_OWN_PROGRAMS = frozenset({"", "mysqld", "mariadbd", "mariadb-dump", "mysqldump", "python", "archiver"})
"""The processes that keep their names. Any other is something else that runs on the machine."""


def _private_patterns():
    """What must not be in a recording, as regular expressions, each with what stands in for it."""
    paths = {
        cache_directory(): "/opt",
        Path(sys.prefix): "/opt/python",
        Path(__file__).parents[2]: "/opt/mysqltop",
        Path.home(): "/home/dba",
    }
    # A server_uuid ends with a network card's address.
    addresses = [address for card in psutil.net_if_addrs().values() for address in card]
    cards = {each.address.replace(":", "") for each in addresses if each.family == psutil.AF_LINK}
    return {
        re.escape(password()): "********",
        re.escape(tempfile.gettempdir()) + r"/mysqltop-\w+": "/srv",
        **{rf"(?<![\w/]){re.escape(str(path))}\b": stand_in for path, stand_in in paths.items()},
        rf"(?<!\w){re.escape(socket.gethostname())}(?![\w/]|\.[a-z]+_)": "db",
        **{f"(?<=-){card}": "0" * 12 for card in cards if card.strip("0")},
    }


def _anonymiser():
    patterns = [(re.compile(pattern), stand_in) for pattern, stand_in in _private_patterns().items()]

    @functools.cache
    def clean(value):
        if isinstance(value, str):
            for pattern, stand_in in patterns:
                value = pattern.sub(stand_in, value)
        return value

    return lambda value: clean(value) if isinstance(value, str) else value


def _anonymous(tick, clean, programs):
    def cleaned(reading):
        failure = reading.failure and replace(reading.failure, message=clean(reading.failure.message))
        rows = [tuple(map(clean, row)) for row in reading.rows]
        if reading.source == "host_cpu_users":
            rows = [(name if name in programs else "other", *rest) for name, *rest in rows]
        return replace(reading, rows=rows, failure=failure)

    return replace(tick, readings=tuple(map(cleaned, tick.readings)), error=clean(tick.error))


def _since(ticks, clock):
    """One server's ticks from `clock` on, as if mysqltop had connected then."""
    frame = Frame.first(ticks[0])
    for position, tick in enumerate(ticks[1:], 1):
        if tick.clock > clock:
            whole = replace(frame.tick, readings=(*carried_readings(frame), *frame.tick.readings))
            return [whole, *ticks[position:]]
        frame = frame.advance(tick)
    return ticks


def _packed(ticks, advisors):
    pipeline, packer, frames = Pipeline(advisors), Packer(), {}
    for tick in ticks:
        update = pipeline.add(tick)
        # Not the pipeline's frame, which holds the baseline: a replay learns that anew, with today's code.
        frame = frames[tick.server].advance(tick) if tick.server in frames else Frame.first(tick)
        frames[tick.server] = frame
        yield packer.pack(frame, read_vitals(update.diagnosis.now)), update.marks


class _CompactLayout(Layout):
    """Leaves out the spare copy of each base, which guards against damage and is 40% of a short recording."""

    def _end_segment(self, last=False):
        self._single_bases.clear()
        super()._end_segment(last)


def write_ticks(path, ticks, case):
    layout, clean = _CompactLayout(), _anonymiser()
    programs = _OWN_PROGRAMS.union(*(expected.client for expected in case.expectations))
    ticks = (_anonymous(without_computed(tick), clean, programs) for tick in ticks)
    parts = [layout.add(*each) for each in _packed(ticks, case.incident_advisors())]
    path.write_bytes(b"".join([*parts, layout.finish()]))


def save(trial, directory):
    case = trial.case
    path = directory / f"{case.stem}.json"
    # A run that waited for its turn was watched for longer than a user need be.
    ticks = _since(trial.ticks, case.began - BASELINE_SECONDS) if case.baseline else trial.ticks
    write_ticks(recording_of(path), ticks, case)
    recording_of(path, late=True).unlink(missing_ok=True)
    if trial.late_ticks:
        write_ticks(recording_of(path, late=True), trial.late_ticks, case)
    path.write_text(
        _anonymiser()(msgspec.json.format(msgspec.json.encode(case, order="deterministic")).decode()) + "\n"
    )
