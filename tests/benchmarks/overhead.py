"""What being watched costs a server that sysbench keeps busy, in its own CPU time.

A connection's thread does all the work for it, from reading the request to sending the rows, and the
kernel counts each thread's nanoseconds on a CPU. Both tools watch at once, so the load is the same.
"""

import statistics
import subprocess
import time
from pathlib import Path

import psutil

from mysqltop.sandbox import wait_for
from tests.benchmarks.peer import commands, server_work
from tests.benchmarks.table import spread, table
from tests.benchmarks.terminal import Terminal

WARM_UP, SECONDS = 10, 20
SHARE = "Share of all the server's CPU time, %"
MOST_SHARE = 1


def _sysbench(server, *arguments):
    login = [f"--mysql-socket={server.socket}", "--mysql-user=root", f"--mysql-password={server.password}"]
    return ["sysbench", "oltp_read_write", *login, "--mysql-db=shop", "--table-size=50000", *arguments]


def _threads(server, account):
    found = "SELECT thread_os_id FROM performance_schema.threads WHERE processlist_user = %s"
    return {thread for (thread,) in server.sql(found, [account])}


def _counters(server, account, threads):
    schedstats = (Path(f"/proc/{server.pid}/task/{thread}/schedstat").read_text() for thread in threads)
    return (
        time.monotonic(),
        sum(int(text.split()[0]) for text in schedstats) / 1e6,
        sum(psutil.Process(server.pid).cpu_times()[:2]) * 1000,
        *server_work(server, account),
    )


def _round(server, tools):
    threads = {tool: _threads(server, tool) for tool in tools}
    before = {tool: _counters(server, tool, threads[tool]) for tool in tools}
    time.sleep(SECONDS)
    figures = {}
    for tool in tools:
        assert _threads(server, tool) == threads[tool], f"{tool} changed its connections"
        after = _counters(server, tool, threads[tool])
        elapsed, cpu, whole, served, ticks = (new - old for new, old in zip(after, before[tool], strict=True))
        figures[tool] = {
            "The server's CPU time for the tool, ms a tick": cpu / ticks,
            "The same, ms a second": cpu / elapsed,
            SHARE: 100 * cpu / whole,
            "Its statements' elapsed time, ms a tick": served / ticks,
            "All the server's CPU time, ms a second": whole / elapsed,
        }
    return figures


def _rows(rounds):
    for label in rounds[0]["mysqltop"]:
        ours, theirs = ([each[tool][label] for each in rounds] for tool in ("mysqltop", "dolphie"))
        met = statistics.median(ours) <= MOST_SHARE
        verdict = (MOST_SHARE, "met" if met else "MISSED") if label == SHARE else ("", "")
        yield label, spread(ours), spread(theirs), *verdict


def run(sandbox, options):
    server = sandbox.start("8.4", {"innodb_flush_log_at_trx_commit": 2, "sync_binlog": 0})
    subprocess.run(_sysbench(server, "prepare"), check=True, capture_output=True)
    tools = commands(server)
    with Terminal(sandbox, tools["mysqltop"]), Terminal(sandbox, tools["dolphie"]):
        wait_for(lambda: all(_threads(server, tool) for tool in tools))
        longest = WARM_UP + options.rounds * SECONDS + 60
        load = sandbox.spawn(_sysbench(server, "--threads=4", f"--time={longest}", "run"))
        time.sleep(WARM_UP)
        rounds = [_round(server, tools) for _ in range(options.rounds)]
        assert load.poll() is None, "sysbench ended early"
    table(("Under sysbench oltp_read_write, 4 threads", "mysqltop", "Dolphie", "Target", ""), _rows(rounds))
