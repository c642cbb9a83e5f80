"""How the replication advisors judge a course of events that is hard to time on a real server."""

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.model.window import Window
from mysqltop.readings import Reading, Tick

SOURCE, REPLICA, FORMER = (f"{digit * 8}-71ca-11e1-9e33-c80aa9429562" for digit in "123")


def tick(name, second, uuid, **answers):
    variables = {"version": "5.7.20", "server_uuid": uuid, "gtid_mode": "ON", "slave_net_timeout": "60"}
    readings = [
        Reading("status", second, second, ("variable_name", "value"), [("Uptime", "9000")]),
        Reading("variables", second, second, ("variable_name", "value"), list(variables.items())),
    ]
    for source, rows in answers.items():
        columns = tuple(rows[0]) if rows else ()
        readings.append(Reading(source, second, second, columns, [tuple(row.values()) for row in rows]))
    return Tick(name, second, second, tuple(readings))


def source(second, written, more=""):
    return tick(
        "db0", second, SOURCE, replica_status=[], written=[{"executed": f"{SOURCE}:1-{written}{more}"}]
    )


def replica(second, received, applied, reported=0, heartbeats=0, more="", **columns):
    executed = f"{SOURCE}:1-{applied}{more}"
    status = {
        "master_uuid": SOURCE,
        "slave_io_running": "Yes",
        "slave_sql_running": "Yes",
        "auto_position": 1,
        "seconds_behind_master": reported,
        "master_log_file": "binlog.000001",
        "relay_master_log_file": "binlog.000001",
        "read_master_log_pos": received * 100,
        "exec_master_log_pos": applied * 100,
        "retrieved_gtid_set": f"{SOURCE}:1-{received}",
        "executed_gtid_set": executed,
        **columns,
    }
    receivers = [{"heartbeat_interval": 30.0, "count_received_heartbeats": heartbeats}]
    return tick(
        "db1",
        second + 0.5,
        REPLICA,
        replica_status=[status],
        replica_receivers=receivers,
        written=[{"executed": executed}],
    )


def play(*courses):
    """The replica's incidents after each of its ticks."""
    advisors = load_advisors(user=False)
    windows, seen = {}, []
    for each in sorted((each for course in courses for each in course), key=lambda each: each.clock):
        windows[each.server] = (
            windows[each.server].advance(each) if each.server in windows else Window.first(each)
        )
        if each.server == "db1":
            seen.append({f.id: f for f in advisors.diagnose("db1", windows) if f.kind == "incident"})
    assert not advisors.problems
    return seen


def test_one_huge_reported_lag_after_a_pause_is_no_finding():
    assert not any(
        play([replica(0, 5, 5), replica(1, 5, 5), replica(2, 6, 5, reported=4000), replica(3, 6, 6)])
    )


def test_two_samples_of_a_lagging_replica_are_enough():
    assert "replication-lag" in play([replica(0, 90, 5, reported=400), replica(1, 91, 6, reported=400)])[-1]


def test_a_lag_that_hovers_around_the_limit_holds_steady():
    lags = [11, 11, 9, 10, 9, 11, 9, 10, 4]
    seen = play([replica(n, 90 + n, 5 + n, reported=lag) for n, lag in enumerate(lags)])
    assert [bool(found) for found in seen] == [True] * 8 + [False]


def test_a_long_statement_on_the_source_is_not_lag_when_the_source_is_watched():
    alone = [replica(n, 5 + (n > 3), 5, reported=600 * (n > 3)) for n in range(8)]
    assert not any(play(alone, [source(n, 5 + (n > 3)) for n in range(8)]))


def test_a_slow_link_is_lag_though_the_replica_reports_none():
    seen = play([replica(n, n + 1, n + 1) for n in range(40)], [source(n, 10 * n + 1) for n in range(40)])
    assert not any(seen[:10])
    assert all("arrives too slowly" in found["replication-lag"].title for found in seen[12:])


def test_silence_under_a_writing_source_is_one_finding_that_stays():
    seen = play([replica(n, 5, 5) for n in range(90)], [source(n, 5 + n) for n in range(90)])
    assert not any(seen[:5])
    assert all(list(found) == ["replication-silent"] for found in seen[7:])


def test_an_idle_source_is_silent_only_after_one_and_a_half_heartbeats():
    assert not any(play([replica(n, 5, 5, heartbeats=n // 30) for n in range(130)]))
    seen = play([replica(n, 5, 5) for n in range(130)])
    assert not any(seen[:45]) and all("replication-silent" in found for found in seen[45:])


def test_a_receiver_that_waits_for_room_is_not_silent():
    full = {"slave_io_state": "Waiting for the slave SQL thread to free enough relay log space"}
    seen = play([replica(n, 99, 5 + n // 10, reported=n, **full) for n in range(60)])
    assert list(seen[-1]) == ["replication-lag"]


def test_a_transaction_in_flight_is_not_errant_but_a_former_sources_is():
    def with_former(count):
        return {"more": f",{FORMER}:1-{count}"}

    sources = [source(n, 5, **with_former(n + 1)) for n in range(5)]
    assert not any(play(sources, [replica(n, 5, 5, **with_former(n + 2)) for n in range(5)]))
    seen = play(
        [source(n, 5, **with_former(3)) for n in range(3)],
        [replica(n, 5, 5, **with_former(4)) for n in range(3)],
    )
    assert f"Errant: {FORMER}:4" in seen[-1]["errant-gtid"].evidence


@pytest.mark.parametrize(
    ("code", "message", "cause"),
    [
        (
            1236,
            "Got fatal error 1236: the master has purged binary logs containing GTIDs",
            "purged binary logs",
        ),
        (13114, "Got fatal error 1236: Replica has more GTIDs than the source has", "the source has not"),
        (2003, "Error reconnecting to source. This was attempt 10/10", "does not answer"),
        (1595, "Relay log write failure", "Relay log write failure"),
    ],
)
def test_a_receiver_that_has_given_up_is_told_by_its_cause(code, message, cause):
    failed = {"slave_io_running": "No", "last_io_errno": code, "last_io_error": message}
    finding = play([replica(0, 5, 5, reported=None, **failed)])[0]["replication-stopped"]
    assert cause in finding.title
    assert finding.fix[-1].sql == "START SLAVE IO_THREAD FOR CHANNEL ''"


@pytest.mark.parametrize(
    ("growth", "words"),
    [
        (-4, "catching up, in about 64s"),
        (0.5, "falling behind by 30s a minute"),
        (0, "it is not catching up"),
    ],
)
def test_a_time_to_catch_up_is_given_only_while_the_lag_shrinks(growth, words):
    course = [
        replica(second, 90 + second, 5 + second, reported=300 + growth * second) for second in range(12)
    ]
    title = play(course)[-1]["replication-lag"].title
    assert words in title
    assert ("in about" in title) == (growth < 0)
