"""Reading a slow log, against pt-query-digest."""

import json
import os
import sys
import time

from tests.benchmarks.table import figure, spread, table
from tests.support.slow_logs import BANNER, busy_day, written

ENTRIES_A_MEGABYTE = 3_654


def _measure(command, output, home):
    """Return its CPU seconds, wall seconds and peak megabytes."""
    began = time.monotonic()
    to_file = [(os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    pid = os.posix_spawnp(command[0], command, os.environ | {"HOME": str(home)}, file_actions=to_file)
    _, status, usage = os.wait4(pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6


def run(sandbox, options):
    log, output = sandbox.directory / "slow.log", sandbox.directory / "output"
    entries = options.log_megabytes * ENTRIES_A_MEGABYTE
    with log.open("w") as file:
        file.write(BANNER)
        file.writelines(written(busy_day(entries)))
    commands = {
        "pt-query-digest": ["pt-query-digest", "--no-version-check", "--progress", "time,600", str(log)],
        "mysqltop workload": [sys.executable, "-m", "mysqltop", "workload", "--format=json", f"--from={log}"],
    }
    runs = {name: [] for name in commands}
    for _ in range(options.rounds):
        for name, command in commands.items():
            runs[name].append(_measure(command, output, sandbox.directory))
        assert json.loads(output.read_text())["servers"][0]["calls"] == entries
    print(f"A slow log of {log.stat().st_size / 1e6:.0f} MB, with {entries:,} entries\n")
    table(
        ["", "CPU seconds", "Wall seconds", "Peak MB"],
        [[name, *map(spread, zip(*each, strict=True))] for name, each in runs.items()],
    )
    theirs, ours = (min(cpu for cpu, _, _ in each) for each in runs.values())
    print(f"{figure(theirs / ours)} times less CPU time\n")
