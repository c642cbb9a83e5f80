"""An hour of varied healthy traffic, in which every harmless change follows every other."""

import random
import time

from mysqltop.sandbox import VERSIONS, slowdown
from mysqltop.sandbox.incident import BASELINE_SECONDS
from mysqltop.sandbox.incidents.slowdowns import healthy
from mysqltop.sandbox.incidents.slowdowns.traffic import (
    create_purchases,
    deploy,
    fill_digest_table,
    start_traffic,
)

HOUR = 3600


def _changes(server, traffic, chance):
    def rise_and_fall():
        healthy.ramp(traffic, 3, chance.randint(20, 40))
        time.sleep(10)
        healthy.ramp(traffic, 1 / 3, 10)

    def bursts():
        for _ in range(chance.randint(1, 3)):
            healthy.burst(traffic, chance.uniform(3, 8), chance.uniform(1, 4))
            time.sleep(chance.uniform(2, 8))

    def migrate():
        name = f"extra_{chance.getrandbits(24)}"
        deploy(server, f"ALTER TABLE customers ADD {name} INT", f"ALTER TABLE customers DROP {name}")

    def tune():
        deploy(server, f"SET GLOBAL long_query_time = {chance.randint(1, 9)}")

    return [
        rise_and_fall,
        bursts,
        migrate,
        tune,
        lambda: healthy.release(traffic, chance.getrandbits(16)),
        lambda: healthy.truncate_digests(server),
        lambda: fill_digest_table(server),
    ]


def _start_clients(server, number):
    traffic = start_traffic(server)
    if number % 2:
        healthy.insert_duplicates(server)
    server.load([healthy.REPORT] * 3, 1, 58, user="report", program="cron")
    return traffic


def part_of_the_hour(number, servers):
    """One server's share. The first begins idle, and the last is restarted half way through."""
    seconds = HOUR / servers
    restarts = number == servers

    chance = random.Random(number)

    def keep_changing(server, traffic, until):
        while time.monotonic() < until:
            changes = _changes(server, traffic, chance)
            for change in chance.sample(changes, len(changes)):
                if time.monotonic() < until:
                    change()
                    time.sleep(chance.uniform(3, 15))

    def varied(stage):
        """Traffic ramps and bursts, beside releases, migrations, reports and expected errors."""
        server = stage.server
        create_purchases(server)
        if number == 1:
            stage.watch_baseline()
        traffic = _start_clients(server, number)
        if number > 1:
            stage.watch_baseline()
        end = stage.began_at + seconds - BASELINE_SECONDS
        if restarts:
            keep_changing(server, traffic, end - seconds / 2)
            server.restart()
            traffic = _start_clients(server, number)
            time.sleep(BASELINE_SECONDS)
        keep_changing(server, traffic, end)

    return slowdown(
        f"varied-{number}-of-{servers}",
        None,
        options=healthy.SMALL_DIGEST_TABLE,
        also=["server-stalled"] if restarts else [],
        observe=1,
        prefer=VERSIONS[(number + 1) % len(VERSIONS)],
    )(varied)
