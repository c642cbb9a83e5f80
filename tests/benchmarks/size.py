"""The size of a recording against Dolphie's, both made at once."""

import sqlite3
import statistics
import time

from mysqltop.store.open import open_past
from tests.benchmarks import workload
from tests.benchmarks.peer import commands
from tests.benchmarks.table import figure, table

LOADS = ((50, 10), (2000, 1000))
SETTLING = 65
TARGET = 2
"""Dolphie's growth must be this many times ours."""


def _bytes_a_tick(sandbox, tools, seconds, label):
    """Growth once both have settled, and the whole file. Dolphie grows by its rows alone."""
    ours, theirs = sandbox.directory / f"{label}.mysqltop", sandbox.directory / f"{label}-dolphie"
    environment = {"HOME": str(sandbox.directory)}
    log = ["--daemon-log-file", sandbox.directory / "dolphie.log"]
    peer = sandbox.spawn([*tools["dolphie"], "--daemon", "--replay-dir", theirs, *log], env=environment)
    program, *login = tools["mysqltop"]
    duration = ["--duration", f"{SETTLING + seconds}s"]
    recorder = sandbox.spawn([program, "record", *login, "-o", ours, *duration], env=environment)
    time.sleep(SETTLING)
    settled_at, settled_size = time.time(), ours.stat().st_size
    assert recorder.wait() == 0
    peer.terminate()
    peer.wait()

    file = next(theirs.rglob("*.db"))
    with sqlite3.connect(file) as database:
        sizes = [size for (size,) in database.execute("SELECT length(data) FROM replay_data ORDER BY id")]
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    walls = [tick.wall for tick in open_past(ours).ticks()]
    later = sum(wall > settled_at for wall in walls)
    their_growth = statistics.mean(sizes[-len(sizes) * later // len(walls) :])
    return {
        "growth": ((ours.stat().st_size - settled_size) / later, their_growth),
        f"the whole file of {SETTLING + seconds} s": (
            ours.stat().st_size / len(walls),
            file.stat().st_size / len(sizes),
        ),
    }


def run(sandbox, options):
    server = sandbox.start("8.4", workload.SERVER_OPTIONS)
    tools, rows = commands(server), []
    for connections, running in LOADS:
        with workload.workload(sandbox, server, connections, running):
            measured = _bytes_a_tick(sandbox, tools, options.record_seconds, connections)
        for what, (ours, theirs) in measured.items():
            ratio = theirs / ours
            verdict = (TARGET, "met" if ratio >= TARGET else "MISSED") if what == "growth" else ("", "")
            name = f"{connections:,} connections, {what}"
            rows.append((name, figure(ours), figure(theirs), f"{ratio:.2f}", *verdict))
    table(("Recording, bytes a tick", "mysqltop", "Dolphie", "Ratio", "Target", ""), rows)
