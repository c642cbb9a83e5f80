"""Who replicates from whom: on real chains and rings, and on every shape of graph."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.model.discovery import undiscovered
from mysqltop.model.topology import arrange, errant_gtids, related_servers, source_of, ties_of
from mysqltop.model.window import Window
from mysqltop.readings import Reading, Tick
from mysqltop.sandbox.incidents.replication import NEW_ORDER, last_gtid
from mysqltop.sandbox.replication import catch_up, control, replicate
from tests.support.replicas import watch, windows


@pytest.mark.versions("5.7", "mariadb")
async def test_a_chain_becomes_a_ring(sandbox, version):
    def options(number):
        return {"auto_increment_increment": 3, "auto_increment_offset": number}

    top, middle, bottom = (sandbox.start(version, options(n), replication=True) for n in (1, 2, 3))
    replicate(middle, top)
    # The channel dials another name than the one that is watched.
    replicate(bottom, middle, host="localhost")
    async with watch(bottom, top, middle, interval=0.1) as watching:
        with top.load(NEW_ORDER, sessions=2, pause=0.005):
            for _ in range(20):
                await watching.ticks(1)
                assert not any(errant_gtids(server.name, windows(watching)) for server in (middle, bottom))
        tree = [(node.name, node.depth, node.role) for node in arrange(windows(watching))]
        assert tree == [(top.name, 0, "primary"), (middle.name, 1, "relay"), (bottom.name, 2, "replica")]
        assert undiscovered(windows(watching)) == ()
        told = undiscovered({middle.name: windows(watching)[middle.name]})
        assert [(one.address, one.relation) for one in told] == [
            (top.name, "source"),
            (bottom.name, "replica"),
        ]

        catch_up(bottom, top)
        middle.sql(NEW_ORDER)
        catch_up(bottom, middle)
        await watching.until(lambda _: errant_gtids(middle.name, windows(watching)) == last_gtid(middle))
        await watching.ticks(3)
        assert errant_gtids(bottom.name, windows(watching)) == "", "it only passes through the next replica"

        if version == "mariadb":
            top.sql("SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos")
        replicate(top, bottom)
        control(top, "STOP", "SQL_THREAD")
        middle.sql(NEW_ORDER)
        await watching.until(lambda _: all(node.in_ring for node in arrange(windows(watching))))
        await watching.ticks(3)
        assert [node.depth for node in arrange(windows(watching))] == [0, 1, 2]
        assert not errant_gtids(middle.name, windows(watching)), "in a ring it is on its way to the source"


def server(name, variables, channels=(), status=()):
    columns = tuple(channels[0]) if channels else ()
    readings = (
        Reading("status", 1, 1, ("variable_name", "value"), list(dict(status).items())),
        Reading("variables", 1, 1, ("variable_name", "value"), list(variables.items())),
        Reading("replica_status", 1, 1, columns, [tuple(channel.values()) for channel in channels]),
    )
    return Window.first(Tick(name, 1, 1, readings))


def graph(sources):
    return {
        f"db{number}": server(
            f"db{number}",
            {"server_uuid": f"uuid{number}", "server_id": str(number + 1)},
            [{"channel_name": str(n), "source_host": "proxy", "source_uuid": f"uuid{n}"} for n in upstream],
        )
        for number, upstream in enumerate(sources)
    }


@given(st.lists(st.lists(st.integers(0, 8), max_size=3, unique=True), max_size=8))
def test_any_graph_gives_each_server_one_row_under_its_source(sources):
    peers = graph(sources)
    nodes = arrange(peers)
    assert sorted(node.name for node in nodes) == sorted(peers)
    path = []
    for node in nodes:
        del path[node.depth :]
        assert node.parent == (path[-1] if path else None)
        assert node.parent in node.sources or node.in_ring or not node.sources
        assert set(node.sources) == {f"db{n}" for n in sources[int(node.name[2:])]} & set(peers) - {node.name}
        path.append(node.name)


@given(st.lists(st.lists(st.integers(0, 8), max_size=2, unique=True), max_size=8))
def test_kin_hold_each_of_their_sources_and_are_kin_to_one_another(sources):
    peers = graph(sources)
    nodes = {node.name: node for node in arrange(peers)}
    ties = {name: ties_of(name, peers) for name in peers}
    tied = {name for node in nodes.values() if node.sources for name in (node.name, *node.sources)}
    for name in peers:
        found = related_servers(name, ties)
        assert {name, *nodes[name].sources} <= set(found)
        assert all(related_servers(other, ties) == found for other in found)
        assert name in tied or found == [name]


def test_a_long_chain_needs_no_recursion():
    assert arrange(graph([[], *([n] for n in range(1200))]))[-1].depth == 1200


def test_mariadb_pairs_that_reuse_server_ids_are_not_mixed_up():
    def source(name):
        log = {"Binlog_snapshot_file": "binlog.000001", "Binlog_snapshot_position": "300"}
        return server(name, {"server_id": "1", "port": "3306"}, status=log)

    def replica(name, host):
        row = {
            "master_host": host,
            "master_server_id": 1,
            "master_log_file": "binlog.000001",
            "read_master_log_pos": 4,
        }
        return server(name, {"server_id": "2", "port": "3306"}, [row])

    peers = {name: source(name) for name in ("eu1:3306", "us1:3306")}
    peers |= {"us2:3306": replica("us2:3306", "US1"), "lost:3306": replica("lost:3306", "10.0.0.9")}
    found = {
        name: source_of(name, peers[name].now.replication.channels[0], peers) for name in list(peers)[2:]
    }
    assert found == {"us2:3306": "us1:3306", "lost:3306": None}


def test_a_server_that_is_replaced_is_no_longer_the_source():
    peers = graph([[], [0]])
    assert arrange(peers)[1].parent == "db0"
    peers["db0"] = server("db0", {"server_uuid": "rebuilt", "server_id": "1"})
    assert arrange(peers)[1].parent is None


@pytest.mark.parametrize("host", ["", "-oProxyCommand=x", "a b", "db\x1b[2J", "/tmp/mysql.sock", "u:p@db"])
def test_what_is_no_host_name_is_never_offered(host):
    peers = {"db": server("db", {"server_uuid": "a"}, [{"source_host": host, "source_port": 3306}])}
    assert undiscovered(peers) == ()
