"""Changes that hurt nobody, and must raise nothing above `info`.

Each change is a function of its own, so that the gauntlet can also run one after another for an hour.
"""

import random
import time
from collections.abc import Sequence

from mysqltop.sandbox import Load, Server, Stage, slowdown
from mysqltop.sandbox.incidents.slowdowns.traffic import create_purchases, fill_digest_table, start_traffic
from mysqltop.sandbox.load import Work

SMALL_DIGEST_TABLE = {"performance_schema_digests_size": 400}
REPORT = (
    "SELECT buyer_id, COUNT(DISTINCT DATE(created)), SUM(total) FROM purchases"
    " GROUP BY buyer_id ORDER BY 3 DESC LIMIT 10"
)


def multiply_rate(traffic: Sequence[Load], factor: float) -> None:
    for load in traffic:
        load.pause /= factor


def ramp(traffic: Sequence[Load], factor: float, seconds: int) -> None:
    for _ in range(seconds):
        multiply_rate(traffic, factor ** (1 / seconds))
        time.sleep(1)


def burst(traffic: Sequence[Load], factor: float, seconds: float) -> None:
    multiply_rate(traffic, factor)
    time.sleep(seconds)
    multiply_rate(traffic, 1 / factor)


def release(traffic: Sequence[Load], number: int) -> None:
    """Give every SELECT another digest, at the same cost."""

    def rewritten(work: Work) -> Work:
        def statements(chance: random.Random) -> list[str]:
            old = work(chance) if callable(work) else work
            texts = map(str, old if isinstance(old, list) else [old])
            return [text.replace(" FROM ", f", 1 AS release_{number} FROM ", 1) for text in texts]

        return statements

    for load in traffic:
        load.work = rewritten(load.work)


def insert_duplicates(server: Server) -> Load:
    """Start a client that inserts each event that it gets, and expects half of them to be there already."""
    server.sql("CREATE TABLE IF NOT EXISTS seen (id BIGINT PRIMARY KEY)")

    def note(chance: random.Random) -> str:
        return f"INSERT INTO seen VALUES ({chance.choice([1, random.getrandbits(60)])})"

    return server.load(note, 2, 0.08, user="batch", program="consumer")


def truncate_digests(server: Server) -> None:
    server.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")


def _watch_traffic(stage: Stage) -> list[Load]:
    traffic = start_traffic(stage.server)
    stage.watch_baseline()
    return traffic


@slowdown("traffic-starts", None, observe=20)
def traffic_starts(stage: Stage) -> None:
    """Traffic starts on a server that was idle."""
    stage.watch_baseline()
    multiply_rate(start_traffic(stage.server), 3)


@slowdown("slow-ramp", None, observe=5)
def slow_ramp(stage: Stage) -> None:
    """Traffic grows to three times its rate."""
    ramp(_watch_traffic(stage), 3, 40)


@slowdown("bursts", None, observe=2)
def bursts(stage: Stage) -> None:
    """Every ten seconds, traffic is eight times its rate for three."""
    traffic = _watch_traffic(stage)
    for _ in range(3):
        burst(traffic, 8, 3)
        time.sleep(7)


@slowdown("report-every-minute", None, observe=75)
def report_every_minute(stage: Stage) -> None:
    """A report takes one CPU for a few seconds in every minute."""
    create_purchases(stage.server)
    _watch_traffic(stage)
    stage.server.load([REPORT] * 5, 1, 55, user="report", program="cron")


@slowdown("harmless-deploy", None, observe=20)
def harmless_deploy(stage: Stage) -> None:
    """A release replaces every statement with one that is as cheap."""
    release(_watch_traffic(stage), 2)


@slowdown("expected-duplicate-keys", None, observe=15)
def expected_duplicate_keys(stage: Stage) -> None:
    """An application has always got duplicate-key errors, and expects them."""
    insert_duplicates(stage.server)
    _watch_traffic(stage)


@slowdown("restart", None, observe=20, also=["server-stalled"])
def restart(stage: Stage) -> None:
    """The server is restarted and its clients come back. Only the restart itself may be reported."""
    _watch_traffic(stage)
    stage.server.restart()
    start_traffic(stage.server)


@slowdown("digests-truncated", None, observe=20)
def digests_truncated(stage: Stage) -> None:
    """Somebody empties the digest table, so that every statement looks new."""
    _watch_traffic(stage)
    truncate_digests(stage.server)


@slowdown("digest-table-fills", None, observe=20, options=SMALL_DIGEST_TABLE)
def digest_table_fills(stage: Stage) -> None:
    """The digest table fills up, and a release's statements find no room in it."""
    traffic = _watch_traffic(stage)
    fill_digest_table(stage.server)
    release(traffic, 2)
