"""The checks whose trouble no sandbox server can be given, and what holds for all of them."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.loader import BUILT_IN, load_advisors
from mysqltop.api.testing import examine, history
from mysqltop.model.cluster import Cluster, Member
from mysqltop.model.host import CgroupLimits, Host, Volume, ZfsArc
from mysqltop.model.memory import Memory
from mysqltop.model.read_views import ReadView, read_views
from mysqltop.model.replication import Channel, Replication
from mysqltop.model.semaphores import Latch, Semaphores
from mysqltop.model.sessions import Session, Sessions
from tests.advice.looking import checks, diagnose, options_of

G = 1 << 30
LINUX = {"version_compile_os": "Linux"}


def on(filesystem, **figures):
    return {"host": Host(volumes=[Volume(("data",), "/data", filesystem, None, G, G)], **figures)}


def latch(area):
    waits = Latch(name="latch", place="x.cc:1", subsystem=area, area=area, waiters=9, longest=1.0)
    return {"semaphores": Semaphores(latches=(waits,))}


def behind(lag, **channel):
    channel = Channel(name="", source="db0:3306", receiver="running", applier="running", lag=lag, **channel)
    return {"replication": Replication(role="replica", channels=(channel,))}


# A check, the server on which it fires, and the one change that makes that server fine.
CASES = [
    (
        "xa-off",
        {"version": "5.7.9", "variables": {"log_bin": "ON", "innodb_support_xa": "OFF"}},
        {"innodb_support_xa": "ON"},
    ),
    (
        "double-buffering",
        {"variables": LINUX | {"innodb_flush_method": "fsync", "innodb_buffer_pool_size": 8 * G}},
        {"innodb_flush_method": "O_DIRECT"},
    ),
    (
        "native-aio-off",
        {"variables": LINUX | {"innodb_use_native_aio": "OFF"}},
        {"version_compile_os": "macos"},
    ),
    (
        "tablespace-capped",
        {"variables": {"innodb_data_file_path": "ibdata1:12M:autoextend:max:1G"}},
        {"innodb_data_file_path": "ibdata1:12M:autoextend"},
    ),
    ("old-tls", {"variables": {"tls_version": "TLSv1,TLSv1.2"}}, {"tls_version": "TLSv1.2,TLSv1.3"}),
    (
        "plaintext-allowed",
        {"variables": {"require_secure_transport": "OFF", "skip_networking": "OFF", "bind_address": "*"}},
        {"bind_address": "127.0.0.1"},
    ),
    (
        "adaptive-hash-contention",
        {"variables": {"innodb_adaptive_hash_index": "ON"}, "sections": latch("adaptive hash")},
        {"innodb_adaptive_hash_index": "OFF"},
    ),
    (
        "change-buffer-contention",
        {
            "variables": {"innodb_change_buffering": "all", "innodb_change_buffer_max_size": 25},
            "sections": latch("change buffer"),
        },
        {"innodb_change_buffer_max_size": 5},
    ),
    (
        "replica-single-threaded",
        {"version": "5.7.20", "variables": {"slave_parallel_workers": 0}, "sections": behind(90)},
        {"slave_parallel_workers": 4},
    ),
    (
        "memory-overcommitted",
        {
            "variables": {"innodb_buffer_pool_size": 7 * G},
            "sections": {
                "host": Host(memory_total=64 * G, limits=CgroupLimits(8 * G)),
                "memory": Memory(reported=2 * G),
            },
        },
        {"innodb_buffer_pool_size": 4864 << 20},
    ),
]


@pytest.mark.parametrize(("id", "server", "mended"), CASES, ids=[case[0] for case in CASES])
def test_it_fires_until_the_setting_changes(id, server, mended):
    [finding] = examine(checks()[id], history(**server))
    assert finding.fix
    assert "?" not in finding.title
    assert not examine(checks()[id], history(**server | {"variables": server["variables"] | mended}))


@pytest.mark.parametrize(
    ("id", "bad", "good"),
    [
        ("slow-filesystem", on("btrfs"), on("xfs")),
        ("zfs-arc-small", on("zfs", arc=ZfsArc(G, G, 1000, 400)), on("zfs", arc=ZfsArc(G, G, 100_000, 400))),
        ("swappiness-high", on("xfs", swap_total=G, swappiness=60), on("xfs", swap_total=0, swappiness=60)),
        (
            "allocator-fragmentation",
            on("xfs", allocator="glibc", mysqld_resident=20 * G) | {"memory": Memory(total=10 * G)},
            on("xfs", allocator="glibc", mysqld_resident=20 * G) | {"memory": Memory(total=None)},
        ),
    ],
)
def test_the_host(id, bad, good):
    assert list(diagnose(history(sections=bad))) == [id]
    assert not diagnose(history(sections=good))


def test_zfs_excuses_the_doublewrite_buffer():
    variables = {"innodb_doublewrite": "OFF"}
    assert list(diagnose(history(variables=variables))) == ["doublewrite-off"]
    assert not diagnose(history(variables=variables, sections=on("zfs")))


def test_a_pool_that_memory_cannot_hold_is_not_also_called_small():
    window = history(
        variables={"innodb_buffer_pool_size": 9 * G},
        status={"Innodb_buffer_pool_pages_free": 0, "Innodb_buffer_pool_pages_total": 1000},
        rates={"Innodb_buffer_pool_reads": 500, "Innodb_buffer_pool_read_requests": 900},
        sections={"host": Host(memory_total=8 * G)},
    )
    [finding] = diagnose(window).values()
    assert finding.folded == ("buffer-pool-small",)
    assert options_of(finding.fix[0]) == {"innodb_buffer_pool_size": "6528M"}


def test_writers_are_not_delayed_while_a_snapshot_holds_purge_back():
    def window(views):
        window = history(
            variables={"innodb_max_purge_lag": 0},
            metrics={"trx_rseg_history_len": 2_000_000},
            rates={"trx_rseg_history_len": 900},
            sections={"sessions": Sessions()},
        )
        window.now._derived[read_views] = views
        return window

    assert "purge-unbounded" in diagnose(window(()))
    assert not diagnose(window((ReadView(session=7, transaction="1", seconds=900),)))


def test_write_sets_are_advised_on_the_source():
    tracking = "binlog_transaction_dependency_tracking"
    replica = history(variables={"replica_parallel_workers": 4}, sections=behind(90, source_uuid="a"))

    def findings(value):
        variables = {"server_uuid": "a", "binlog_format": "ROW", tracking: value}
        return examine(
            checks()["replica-no-writeset"], replica, history(name="db0:3306", variables=variables)
        )

    [fix] = findings("COMMIT_ORDER")[0].fix
    assert (fix.server, fix.sql) == ("db0:3306", f"SET GLOBAL {tracking} = 'WRITESET'")
    assert not findings("WRITESET")


@pytest.mark.parametrize(
    ("version", "variables", "statement", "blocks"),
    [
        (
            "10.11.2-MariaDB",
            {"wsrep_on": "ON", "wsrep_osu_method": "TOI"},
            "/* x */ alter table t force",
            True,
        ),
        ("10.11.2-MariaDB", {"wsrep_on": "ON", "wsrep_osu_method": "RSU"}, "ALTER TABLE t FORCE", False),
        ("10.11.2-MariaDB", {"wsrep_on": "ON", "wsrep_osu_method": "TOI"}, "SELECT 'ALTER TABLE'", False),
        ("8.0.26", {"group_replication_group_name": "g"}, "CREATE UNIQUE INDEX i ON t (a)", True),
        ("8.0.27", {"group_replication_group_name": "g"}, "ALTER TABLE t FORCE", False),
    ],
)
def test_ddl_in_a_cluster(version, variables, statement, blocks):
    kind = "galera" if "wsrep_on" in variables else "group_replication"
    sections = {
        "cluster": Cluster(kind=kind, members=tuple(Member(id=id, address=id) for id in "abc")),
        "sessions": Sessions(
            all=[Session(7, "app", "", None, "Query", "", 30, statement, activity="running")]
        ),
    }
    window = history(version=version, variables=variables, sections=sections)
    assert [f.sessions for f in examine(checks()["cluster-ddl-blocks"], window)] == [(7,)] * blocks


def test_a_server_that_tells_nothing_gets_no_finding():
    assert not diagnose(history())


_TEXT = " ".join(path.read_text() for path in (BUILT_IN / "checks").glob("*.*") if path.is_file())
_ODD = st.sampled_from(
    ["", "ON", "OFF", "0", "1", "-1", "NULL", "1e999", str(2**64 - 1), "0.5", "x'; \x1b", None]
)


@given(st.randoms(use_true_random=False), st.lists(_ODD, min_size=1, max_size=3))
@pytest.mark.slow
def test_no_check_fails_on_odd_values(random, values):
    names = sorted(set(re.findall(r"\b[A-Za-z]+(?:_[a-z]+)+\b", _TEXT)))
    offset = random.randrange(3)
    odd = {name: values[(index + offset) % len(values)] for index, name in enumerate(names)}
    for finding in diagnose(history(variables=odd, status=odd, seconds=70)).values():
        assert finding.title.isprintable()


def test_every_check_is_in_a_test_and_names_real_advisors():
    tests = " ".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    assert [id for id in checks() if f'"{id}"' not in tests] == []
    linked = re.findall(r"explain(?:s|ed_by)(?:: \[?|=\()([^\])]*?)(?:[\])]|\n  \w)", _TEXT)
    assert set(re.findall(r"[a-z]+(?:-[a-z]+)+", " ".join(linked))) <= set(load_advisors(user=False).by_id)


def test_folk_advice_is_never_given():
    changed = " ".join(re.findall(r"set: .*|SET GLOBAL .*", _TEXT))
    for name in ("max_connections", "key_buffer_size", "buffer_pool_instances", "native_password"):
        assert name not in changed
    for name, value in re.findall(
        r"(query_cache_size|thread_concurrency|hash_index|trx_commit): (\w+)", changed
    ):
        assert value == {"hash_index": "OFF", "trx_commit": "1"}.get(name, "0")
