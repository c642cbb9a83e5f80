"""mysqltop against Dolphie, one after the other, on the same server."""

import statistics
import subprocess
import sys
import time
import venv
from pathlib import Path

from mysqltop.sandbox import wait_for
from mysqltop.sandbox.cache import cache_directory
from tests.benchmarks import workload
from tests.benchmarks.table import spread, table
from tests.benchmarks.terminal import Terminal

DOLPHIE_VERSION = "6.18.0"
MYSQLTOP = Path(sys.executable).with_name("mysqltop")
# Connections, how many of them run a statement, and the seconds that one lasts.
LOADS = ((50, 10, 1), (2000, 1000, 60), (2000, 1000, 1))
WARM_UP = 5

# Dolphie must be this many times mysqltop, at the small load and at the large one.
TARGETS = {
    "Client CPU, ms a tick": (15, 25),
    "Client CPU, ms a second": (15, 25),
    "Launch to first data, s": (4, 4),
    "Resident memory, MB": (1 / 0.75, 1 / 0.75),
    "Sent to the terminal, kB a second": (3, 3),
    "Server time, ms a tick": (1, 1),
    "Ticks a second": None,
}


def install_dolphie():
    home = cache_directory() / f"dolphie-{DOLPHIE_VERSION}"
    program = home / "bin" / "dolphie"
    if not program.exists():
        venv.create(home, with_pip=True)
        subprocess.run(
            [home / "bin" / "pip", "install", "--quiet", f"dolphie=={DOLPHIE_VERSION}"], check=True
        )
    return program


def commands(server):
    """Each tool has its own account, by which the server's time is told apart. Neither uses TLS."""
    for account in ("mysqltop", "dolphie"):
        server.create_user(account, "ALL ON *.*")
    login = ["-h", server.host, "-P", str(server.port), "-u", "dolphie", "-p", server.password]
    return {
        "mysqltop": [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", server.url_for("mysqltop")],
        "dolphie": [install_dolphie(), *login, "-r", "1", "--pypi-repo", "file:///dev/null"],
    }


def server_work(server, account):
    """Milliseconds spent on the account's statements, and how often it read the status counters."""
    ((picoseconds, ticks),) = server.sql(
        "SELECT SUM(sum_timer_wait), SUM(IF(event_name = 'statement/sql/show_status', count_star, 0))"
        " FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE user = %s",
        [account],
    )
    return float(picoseconds) / 1e9, float(ticks)


def one_run(sandbox, server, tool, command, seconds):
    with Terminal(sandbox, command) as terminal:
        first_data = terminal.seconds_until(workload.USER)
        time.sleep(WARM_UP)

        def counters():
            """Just after a tick has begun, so that whole ticks are measured even when they are slow."""
            ticks = server_work(server, tool)[1]
            wait_for(lambda: server_work(server, tool)[1] > ticks, every=0.3)
            return time.monotonic(), terminal.cpu, terminal.printed, *server_work(server, tool)

        before = counters()
        time.sleep(seconds)
        elapsed, cpu, printed, served, ticks = (
            new - old for new, old in zip(counters(), before, strict=True)
        )
        return {
            "Client CPU, ms a second": cpu * 1000 / elapsed,
            "Client CPU, ms a tick": cpu * 1000 / ticks,
            "Launch to first data, s": first_data,
            "Resident memory, MB": terminal.process.memory_info().rss / 2**20,
            "Sent to the terminal, kB a second": printed / 1000 / elapsed,
            "Server time, ms a tick": served / ticks,
            "Ticks a second": ticks / elapsed,
        }


def _rows(runs, large):
    for figure, targets in TARGETS.items():
        ours, theirs = ([run[figure] for run in runs[tool]] for tool in ("mysqltop", "dolphie"))
        ratio = statistics.median(theirs) / statistics.median(ours)
        verdict = ("", "", "")
        if targets:
            target = targets[large]
            verdict = (f"{ratio:.2f}", f"{target:.3g}", "met" if ratio >= target else "MISSED")
        yield figure, spread(ours), spread(theirs), *verdict


def run(sandbox, options):
    server = sandbox.start("8.4", workload.SERVER_OPTIONS)
    tools = commands(server)
    for connections, running, lasting in LOADS:
        runs = {tool: [] for tool in tools}
        with workload.workload(sandbox, server, connections, running, lasting):
            for _ in range(options.rounds):
                for tool, command in tools.items():
                    runs[tool].append(one_run(sandbox, server, tool, command, options.seconds))
        heading = (
            f"{connections:,} connections, {running:,} running for {lasting} s",
            "mysqltop",
            "Dolphie",
            "Ratio",
            "Target",
            "",
        )
        table(heading, _rows(runs, connections > 50))
