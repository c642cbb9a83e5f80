"""What one `mysqltop serve` carries: 100 targets, which share four real servers, and a scrape every 5 s."""

import time

import psutil
import yaml

from mysqltop.sandbox import wait_for
from mysqltop.sandbox.replication import replicate
from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import figure, spread, table
from tests.support.prometheus import get

SHARES = (30, 24, 23, 23)
"""Of the source, and of each replica."""
WARM_UP, SCRAPES, SCRAPE_EVERY = 30, 6, 5
MOST_CORES = 0.4


def _config(sandbox, servers):
    entries = {
        f"db{index}-{number}": server.url
        for index, (server, share) in enumerate(zip(servers, SHARES, strict=True))
        for number in range(share)
    }
    path = sandbox.directory / "serve.yaml"
    path.touch(0o600)
    path.write_text(yaml.safe_dump({"servers": entries, "groups": {"fleet": list(entries)}}))
    return path


def run(sandbox, options):
    source, *replicas = servers = [
        sandbox.start("8.4", workload.SERVER_OPTIONS, replication=True) for _ in SHARES
    ]
    for replica in replicas:
        replicate(replica, source)
    source.load(lambda chance: f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = 1")
    port = sandbox.port()
    command = [MYSQLTOP, "serve", "--no-defaults", "--ssl-mode=DISABLED", f"--listen={port}"]
    command += ["--config", _config(sandbox, servers), "@fleet"]
    process = psutil.Process(sandbox.spawn(command, env={"HOME": str(sandbox.directory)}).pid)
    wait_for(lambda: get(port, "/metrics").count("mysqltop_server_info{") == sum(SHARES), every=1)
    time.sleep(WARM_UP)

    def counters():
        ticks = sum(server_work(server, "root")[1] for server in servers)
        return time.monotonic(), sum(process.cpu_times()[:2]), ticks

    before, scrapes = counters(), []
    for _ in range(SCRAPES):
        began = time.monotonic()
        metrics = get(port, "/metrics")
        scrapes.append((time.monotonic() - began) * 1000)
        time.sleep(max(began + SCRAPE_EVERY - time.monotonic(), 0))
    elapsed, cpu, ticks = (new - old for new, old in zip(counters(), before, strict=True))
    cores = cpu / elapsed
    table(
        (f"serve, {sum(SHARES)} targets, {sum(SHARES[1:])} of them replicas", "", "Target", ""),
        [
            ("Cores", f"{cores:.2f}", MOST_CORES, "met" if cores <= MOST_CORES else "MISSED"),
            ("Ticks a second", figure(ticks / elapsed), "", ""),
            ("Resident MB, after a minute", figure(process.memory_info().rss / 2**20), "", ""),
            ("A scrape, ms", spread(scrapes), "", ""),
            ("Series", figure(metrics.count("\nmysqltop_")), "", ""),
        ],
    )
