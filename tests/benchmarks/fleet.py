"""The console with 100 targets, which share four real servers; then with ten of them frozen."""

import re
import time
from pathlib import Path

import yaml

from mysqltop.sandbox.replication import replicate
from tests.benchmarks import keys, workload
from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import figure, table
from tests.benchmarks.terminal import Terminal

SHARES = (30, 30, 30, 10)
KEYS = {"\r": "MySQL 8.4", "\x7f": "100 servers"}
REWINDS = {"{": "a minute back", "[": "a tick further"}
SECONDS, PRESSES = 60, 300
"""Each takes a whole minute, since some work is done once in one."""


def _config(sandbox, servers):
    entries = {
        f"db{index}-{number}": {"host": server.host, "port": server.port}
        for index, (server, share) in enumerate(zip(servers, SHARES, strict=True))
        for number in range(share)
    }
    path = sandbox.directory / "fleet.yaml"
    path.write_text(yaml.safe_dump({"servers": entries, "groups": {"fleet": list(entries)}}))
    return path


def _peak_megabytes(terminal):
    status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return figure(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)


def _row(terminal, servers):
    def counters():
        return time.monotonic(), terminal.cpu, sum(server_work(server, "root")[1] for server in servers)

    before = counters()
    time.sleep(SECONDS)
    elapsed, cpu, ticks = (new - old for new, old in zip(counters(), before, strict=True))
    latencies = keys.latencies(terminal, KEYS, PRESSES)
    return f"{cpu / elapsed:.2f}", _peak_megabytes(terminal), figure(ticks / elapsed), *latencies


def _rewinds(terminal):
    """Milliseconds from each key to its answer, and to the moment that it asks for."""
    pressed = []
    for label, prelude in (("The fleet", ""), ("One server", "l\r")):
        terminal.press(prelude)
        time.sleep(1)
        for key, distance in REWINDS.items():
            when = terminal.press(key)
            time.sleep(12)
            pressed.append((f"{label}, {distance}", when, _peak_megabytes(terminal)))
    changes, shown = [], None
    for when, screen in terminal.screens():
        heading = "".join(screen.buffer[0][x].data for x in range(screen.columns))
        if (state := re.findall(r"GOING TO|PAST \S+", heading)) != shown:
            changes.append((when, "PAST" in heading))
            shown = state
    for label, since, megabytes in pressed:
        later = [((when - since) * 1000, arrived) for when, arrived in changes if when > since]
        yield label, figure(later[0][0]), figure(next(ms for ms, arrived in later if arrived)), megabytes


def run(sandbox, options):
    replicating = options.fleet_replicas
    servers = [sandbox.start("8.4", workload.SERVER_OPTIONS, replication=replicating) for _ in SHARES]
    for replica in servers[1:] if replicating else ():
        replicate(replica, servers[0])
    for server in servers[:1] if replicating else servers:
        server.load(
            lambda chance: f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = 1",
            seconds=options.fleet_seconds + 900,
        )
    login = ["--no-defaults", "--ssl-mode=DISABLED", "-uroot", f"-p{servers[0].password}"]
    command = [MYSQLTOP, *login, "--config", _config(sandbox, servers), "@fleet"]
    with Terminal(sandbox, command) as terminal:
        terminal.seconds_until("db0-0")
        time.sleep(options.fleet_seconds)
        rows = [("All answer", *_row(terminal, servers))]
        servers[-1].freeze()
        rows.append(("Ten are frozen", *_row(terminal, servers[:-1])))
        table(
            ("100 targets", "Cores", "Peak MB", "Ticks a second", "Key, median ms", "95th", "Longest"), rows
        )
        table(
            ("Rewinding 100 targets", "Key answered, ms", "Moment shown, ms", "Peak MB"),
            [*_rewinds(terminal)],
        )
