"""Whether mysqltop holds up a bystander's updates among 10,000 sessions, with a control.

Periods with and without the console alternate under one load, so that drift hits both alike. Each period
with it includes its start. Every period has accounts of its own, by which the server's times are told apart.
"""

import contextlib
import statistics
import time

from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP
from tests.benchmarks.scaling import BYSTANDERS_UPDATE, sessions, start_server
from tests.benchmarks.table import spread, table
from tests.benchmarks.terminal import Terminal

SESSIONS = 10_000
PAIRS, PERIOD = 6, 8
LONGEST = "A bystander's longest update in a period, ms"
MOST_ADDED = 50
"""Milliseconds, to the median of that."""

_TIMES = (
    "SELECT MAX(max_timer_wait) / 1e9, SUM(sum_timer_wait) / SUM(count_star) / 1e9, SUM(count_star)"
    " FROM performance_schema.events_statements_summary_by_user_by_event_name"
    " WHERE user = %s AND event_name LIKE %s"
)


def _period(sandbox, server, number, watched):
    bystander, watcher = f"bystander{number}", f"mysqltop{number}"
    command = [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", server.url_for(watcher)]
    with (
        server.load(BYSTANDERS_UPDATE, pause=0.01, user=bystander),
        Terminal(sandbox, command) if watched else contextlib.nullcontext() as terminal,
    ):
        time.sleep(PERIOD)
        if watched:
            terminal.seconds_until(workload.USER)
    ((longest, mean, count),) = server.sql(_TIMES, [bystander, "statement/sql/update"])
    figures = {LONGEST: longest, "Its mean, ms": mean, "Its updates in a period": float(count)}
    if watched:
        figures["Our longest statement, ms"] = server.value(_TIMES, [watcher, "%"])
    return figures


def _rows(watched, control):
    for label in watched[0]:
        ours, without = ([each[label] for each in periods if label in each] for periods in (watched, control))
        verdict = ("", "")
        if label == LONGEST:
            added = statistics.median(ours) - statistics.median(without)
            verdict = (f"{MOST_ADDED} more", "met" if added <= MOST_ADDED else "MISSED")
        yield label, spread(ours), spread(without) if without else "", *verdict


def run(sandbox, options):
    server = start_server(sandbox)
    order = [watched for pair in range(PAIRS) for watched in ((True, False) if pair % 2 else (False, True))]
    for number in range(len(order)):
        server.create_user(f"bystander{number}", "ALL ON shop.*")
        server.create_user(f"mysqltop{number}", "ALL ON *.*")
    periods = {True: [], False: []}
    with sessions(sandbox, server, SESSIONS):
        for number, watched in enumerate(order):
            periods[watched].append(_period(sandbox, server, number, watched))
        table(
            (f"{SESSIONS:,} sessions, {PAIRS} periods each", "With mysqltop", "Without", "Target", ""),
            _rows(periods[True], periods[False]),
        )
        server.kill()
