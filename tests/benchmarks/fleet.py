"""The console with 100 targets, which share four real servers; then with ten of them frozen."""

import time

import yaml

from tests.benchmarks import keys, workload
from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import figure, table
from tests.benchmarks.terminal import Terminal

SHARES = (30, 30, 30, 10)
KEYS = {"\r": " qps ", "\x7f": "100 servers"}


def _config(sandbox, servers):
    entries = {
        f"db{index}-{number}": {"host": server.host, "port": server.port}
        for index, (server, share) in enumerate(zip(servers, SHARES, strict=True))
        for number in range(share)
    }
    path = sandbox.directory / "fleet.yaml"
    path.write_text(yaml.safe_dump({"servers": entries, "groups": {"fleet": list(entries)}}))
    return path


def _measure(terminal, servers, seconds):
    def counters():
        return time.monotonic(), terminal.cpu, sum(server_work(server, "root")[1] for server in servers)

    before = counters()
    time.sleep(seconds)
    elapsed, cpu, ticks = (new - old for new, old in zip(counters(), before, strict=True))
    return f"{cpu / elapsed:.2f}", figure(terminal.process.memory_info().rss / 2**20), figure(ticks / elapsed)


def run(sandbox, options):
    servers = [sandbox.start("8.4", workload.SERVER_OPTIONS) for _ in SHARES]
    for server in servers:
        server.load(
            lambda chance: f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = 1", seconds=900
        )
    login = ["--no-defaults", "--ssl-mode=DISABLED", "-uroot", f"-p{servers[0].password}"]
    command = [MYSQLTOP, *login, "--config", _config(sandbox, servers), "@fleet"]
    rows = []
    with Terminal(sandbox, command) as terminal:
        terminal.seconds_until("db0-0")
        time.sleep(options.fleet_seconds)
        for label, answering in (("All answer", servers), ("Ten are frozen", servers[:-1])):
            if len(answering) < len(servers):
                servers[-1].freeze()
            costs = _measure(terminal, answering, options.seconds)
            rows.append((label, *costs, *keys.latencies(terminal, KEYS)))
    table(
        ("100 targets", "Cores", "Resident MB", "Ticks a second", "Key, median ms", "95th", "Longest"), rows
    )
