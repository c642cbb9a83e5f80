"""The console with 100 targets, which share four real servers: live, rewound, and with ten of them frozen."""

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
KEYS = {"\r": "MySQL 8.4", "\x7f": " servers "}
REWINDS = {"{": "a minute back", "[": "a tick further"}
PLACES = {"The fleet": "", "A source": "l\r", "A replica": "l\x7f\x1b[F\r"}
"""The keys that lead to each from the one before. The last row is a replica, if there are any."""
SECONDS, PRESSES = 60, 150
"""CPU is measured for a whole minute, since some work is done once in one."""
LONGEST_REWIND = 2.5


def command_for(sandbox, shares):
    """The console on so many targets of each server. The nth server's are dbn-0, dbn-1 and so on."""
    entries = {
        f"db{index}-{number}": {"host": server.host, "port": server.port}
        for index, (server, share) in enumerate(shares)
        for number in range(share)
    }
    path = sandbox.directory / "fleet.yaml"
    path.write_text(yaml.safe_dump({"servers": entries, "groups": {"fleet": list(entries)}}))
    login = ["--no-defaults", "--ssl-mode=DISABLED", "-uroot", f"-p{shares[0][0].password}"]
    return [MYSQLTOP, *login, "--config", path, "@fleet"]


def keep_writing(server):
    server.load(lambda chance: f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = 1")


def row(label, value, target=None):
    if target is None:
        return label, figure(value), "", ""
    return label, figure(value), target, "met" if value <= target else "MISSED"


def peak_megabytes(terminal):
    status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def cores_and_ticks(terminal, servers, seconds):
    def counters():
        return time.monotonic(), terminal.cpu, sum(server_work(server, "root")[1] for server in servers)

    before = counters()
    time.sleep(seconds)
    elapsed, cpu, ticks = (new - old for new, old in zip(counters(), before, strict=True))
    return cpu / elapsed, ticks / elapsed


def key_rows(terminal, presses):
    median, most, longest = (float(ms.replace(",", "")) for ms in keys.latencies(terminal, KEYS, presses))
    return [
        row("Key, median ms", median),
        row("Key, 95th percentile", most, 50),
        row("Key, longest", longest, 50),
    ]


def _live(terminal, servers, seconds, megabytes):
    cores, ticks = cores_and_ticks(terminal, servers, seconds)
    return [
        row("Cores", cores, 0.4),
        row("Ticks a second", ticks),
        *key_rows(terminal, PRESSES * seconds // SECONDS),
        row("Peak MB", peak_megabytes(terminal), megabytes),
    ]


def _line(screen, y):
    return "".join(screen.buffer[y][x].data for x in range(screen.columns))


def _seconds(time_of_day):
    return sum(int(part) * unit for part, unit in zip(time_of_day.split(":"), (3600, 60, 1), strict=True))


def _rewinds(terminal):
    """Milliseconds from each key to the moment that it asks for, and how full the buffer is by then."""
    pressed = []
    for label, prelude in PLACES.items():
        terminal.press(prelude)
        time.sleep(1)
        for key, distance in REWINDS.items():
            pressed.append((f"{label}, {distance}, ms", terminal.press(key)))
            time.sleep(LONGEST_REWIND)
    watched, megabytes = time.monotonic() - terminal.launched, peak_megabytes(terminal)
    arrivals, shown, ends = [], None, []
    for when, screen in terminal.screens():
        if when > pressed[0][1]:
            state = re.findall(r"PAST \S+", _line(screen, 0))
            arrivals += [when] if state and state != shown else []
            shown, ends = state, re.findall(r"\d\d:\d\d:\d\d", _line(screen, screen.lines - 2)) or ends
    terminal.press("l\x7f")
    for label, since in pressed:
        seconds = next((when - since for when in arrivals if 0 < when - since < LONGEST_REWIND), None)
        yield (
            row(label, seconds * 1000, 1000)
            if seconds
            else (label, f"over {LONGEST_REWIND} s", 1000, "MISSED")
        )
    yield row("Peak MB", megabytes, 300)
    # The buffer is at its limit if it reaches back less far than the console has watched.
    yield row("Seconds watched", watched)
    yield row("Seconds that the buffer holds", (_seconds(ends[-1]) - _seconds(ends[0])) % 86400)


def run(sandbox, options):
    replicating, seconds = options.fleet_replicas, min(SECONDS, max(options.fleet_seconds // 6, 10))
    servers = [sandbox.start("8.4", workload.SERVER_OPTIONS, replication=replicating) for _ in SHARES]
    for replica in servers[1:] if replicating else ():
        replicate(replica, servers[0])
    for server in servers[:1] if replicating else servers:
        keep_writing(server)
    with Terminal(sandbox, command_for(sandbox, list(zip(servers, SHARES, strict=True)))) as terminal:
        terminal.seconds_until("db0-0")
        time.sleep(options.fleet_seconds)
        title = "100 targets, 70 of them replicas" if replicating else "100 targets"
        table((title, "Measured", "Target", ""), _live(terminal, servers, seconds, 250))
        table(("Rewinding them", "Measured", "Target", ""), [*_rewinds(terminal)])
        servers[-1].freeze()
        table(("Then ten are frozen", "Measured", "Target", ""), _live(terminal, servers[:-1], seconds, 300))
