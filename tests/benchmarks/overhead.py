"""What sysbench loses to the statements that mysqltop sends."""

import math
import signal
import statistics
import subprocess
import time

from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import table

PAIRS = 20
PERIOD = 3


def _sysbench(server, *arguments):
    login = [f"--mysql-socket={server.socket}", "--mysql-user=root", f"--mysql-password={server.password}"]
    return ["sysbench", "oltp_read_write", *login, "--mysql-db=shop", "--table-size=50000", *arguments]


def run(sandbox, options):
    """Measure what being watched costs the server.

    The recorder is stopped and continued in turn, so that drift hits both halves alike.
    """
    server = sandbox.start("8.4", {"innodb_flush_log_at_trx_commit": 2, "sync_binlog": 0})
    subprocess.run(_sysbench(server, "prepare"), check=True, capture_output=True)
    url = server.create_user("mysqltop", "ALL ON *.*")
    recording = sandbox.directory / "overhead.rec"
    recorder = sandbox.spawn(
        [MYSQLTOP, "record", "--no-defaults", "--ssl-mode=DISABLED", url, "-o", recording]
    )
    load = sandbox.spawn(_sysbench(server, "--threads=4", f"--time={PAIRS * PERIOD * 2 + 60}", "run"))
    time.sleep(10)

    def throughput(watched):
        recorder.send_signal(signal.SIGCONT if watched else signal.SIGSTOP)
        began, commits = time.monotonic(), server.status("Com_commit")
        time.sleep(PERIOD)
        return (server.status("Com_commit") - commits) / (time.monotonic() - began)

    served = server_work(server, "mysqltop")
    losses = []
    for pair in range(PAIRS):
        order = (True, False) if pair % 2 else (False, True)
        rates = {watched: throughput(watched) for watched in order}
        losses.append(100 * (1 - rates[True] / rates[False]))
    spent, ticks = (new - old for new, old in zip(server_work(server, "mysqltop"), served, strict=True))
    for process in (load, recorder):
        process.kill()
    margin = 2.09 * statistics.stdev(losses) / math.sqrt(PAIRS)  # Student's t for 95%.
    table(
        ("sysbench oltp_read_write, 4 threads", ""),
        [
            (
                "Throughput lost, the client's own CPU included",
                f"{statistics.mean(losses):.1f}% ± {margin:.1f}",
            ),
            ("Server time on our statements, ms a tick", f"{spent / ticks:.1f}"),
        ],
    )
