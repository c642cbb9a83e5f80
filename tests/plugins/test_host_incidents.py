from types import SimpleNamespace

import pytest
from mysqltop.plugins.incidents import disk_saturated

from mysqltop.api.testing import history
from mysqltop.model.host import Disk
from tests.gauntlet.rules import all_text
from tests.support.procfs import PID, G, LaidOutHost, M, one_tick


@pytest.fixture
async def machine(mysql84, tmp_path, monkeypatch):
    machine = LaidOutHost(tmp_path, await one_tick(mysql84), monkeypatch)
    machine.set_variables(innodb_buffer_pool_size=str(12 * G), innodb_flush_method="fsync")
    return machine


def limit_container(machine, limit, cache=0):
    machine.files |= {
        "/sys/fs/cgroup/pod/db/memory.max": "max\n",
        "/sys/fs/cgroup/pod/memory.max": f"{limit}\n",
        "/sys/fs/cgroup/pod/memory.current": lambda: f"{machine.levels['resident'] + cache}\n",
        "/sys/fs/cgroup/pod/memory.stat": f"anon 1\ninactive_file {cache}\nactive_file 0\n",
    }


async def test_a_calm_machine_raises_nothing(machine):
    assert await machine.run(6) == {}


async def test_swapping_gives_the_rate_and_the_sizes_and_ends(machine):
    machine.levels.update(resident=11 * G, swapped=2 * G)
    finding = (await machine.run(6, swap_in=20 * M, swap_out=20 * M, faults=2000))["swapping"]
    assert finding.severity == "warning"
    assert "20M/s in and 20M/s out" in finding.title
    assert "mysqld takes 17G, with a buffer pool of 12G; the machine has 16G." in finding.evidence
    assert 8 * G < int(finding.fix[0].sql.split()[-1]) < 9 * G
    assert "swappiness" in all_text(finding) and "O_DIRECT" in all_text(finding)
    assert (await machine.run(6, swap_in=90 * M, swap_out=90 * M, faults=9000))[
        "swapping"
    ].severity == "critical"
    assert await machine.run(6) == {}


@pytest.mark.parametrize(
    ("swapped", "rates"),
    [(2 * G, {}), (0, {"swap_in": 50 * M, "faults": 900}), (2 * G, {"swap_in": 50 * M, "swap_out": 50 * M})],
    ids=["merely in use", "none of mysqld is in swap", "another process's pages move"],
)
async def test_swap_that_does_not_move_mysqld_is_no_incident(machine, swapped, rates):
    machine.levels.update(swapped=swapped)
    assert await machine.run(6, **rates) == {}


async def test_the_disk_that_swapping_saturates_is_its_evidence(machine):
    machine.levels.update(swapped=2 * G)
    found = await machine.run(6, swap_in=50 * M, faults=5000, busy_ms=1000, reads=100, read_ms=9000)
    assert list(found) == ["swapping"]
    assert "disk-saturated" in found["swapping"].folded


async def test_a_saturated_disk_is_named_and_blamed_on_whoever_uses_it(machine):
    finding = (await machine.run(6, busy_ms=990, writes=200, write_ms=16000, written=80 * M))[
        "disk-saturated"
    ]
    assert finding.title == "Disk nvme0n1p2 is 99% busy and takes 80ms a request"
    assert "who else" in finding.fix[0].text
    assert await machine.run(2) == {}


async def test_a_disk_that_completes_nothing_is_critical(machine):
    assert (await machine.run(6, busy_ms=1000))["disk-saturated"].severity == "critical"


@pytest.mark.parametrize(
    "rates",
    [{"busy_ms": 1000, "reads": 90000, "read_ms": 20000}, {"busy_ms": 200, "reads": 2, "read_ms": 200}],
    ids=["busy but quick", "slow but mostly idle"],
)
async def test_a_disk_with_room_to_spare_is_no_incident(machine, rates):
    assert await machine.run(6, **rates) == {}


@pytest.mark.parametrize(
    ("free", "severity"), [(150 * G, None), (80 * G, "info"), (30 * G, "warning"), (M, "critical")]
)
async def test_a_full_disk_grows_worse_with_less_room(machine, free, severity):
    machine.levels["disk_free"] = free
    found = await machine.run()
    assert (found["disk-full"].severity if found else None) == severity


async def test_a_disk_that_keeps_filling_warns_early_and_never_purges_by_one_key(machine):
    machine.levels["disk_free"] = 150 * G
    finding = (await machine.run(40, step=5, disk_free=-100 * M))["disk-full"]
    assert finding.severity == "warning" and "full in 24m" in finding.title
    assert all(fix.manual for fix in finding.fix if fix.sql)
    assert await machine.run(20, step=5) == {}


async def test_the_advice_to_expire_logs_runs_on_every_version(server, tmp_path, monkeypatch):
    machine = LaidOutHost(tmp_path, await one_tick(server), monkeypatch)
    machine.set_variables(log_bin="ON", log_bin_basename=f"{server.datadir}/binlog")
    machine.levels["disk_free"] = G
    (expire,) = [fix.sql for fix in (await machine.run())["disk-full"].fix if "expire" in fix.text]
    server.sql(expire)
    name, _, value = expire.removeprefix("SET GLOBAL ").partition(" = ")
    assert server.value(f"SELECT @@{name}") == int(value)


async def test_a_limit_on_the_pod_gives_the_headroom_and_a_smaller_pool(machine):
    machine.levels["resident"] = 13 * G + 700 * M
    limit_container(machine, 14 * G)
    finding = (await machine.run())["memory-limit"]
    assert (finding.severity, finding.title) == (
        "warning",
        "Only 324M of the container's 14G of memory is left",
    )
    assert finding.fix[0].undo == f"SET GLOBAL innodb_buffer_pool_size = {12 * G}"
    machine.levels["resident"] = 11 * G
    assert await machine.run() == {}


async def test_growth_towards_the_limit_warns_early(machine):
    machine.levels["resident"] = 11 * G + 300 * M
    limit_container(machine, 14 * G)
    finding = (await machine.run(20, step=4, resident=10 * M))["memory-limit"]
    assert finding.severity == "warning" and "gone in 4m" in finding.title


async def test_a_container_full_of_file_cache_is_no_incident(machine):
    limit_container(machine, 8 * G, cache=4 * G)
    assert await machine.run() == {}


async def test_memory_that_others_take_is_not_blamed_on_the_pool(machine):
    machine.levels["available"], machine.levels["swap_total"] = 300 * M, 0
    finding = (await machine.run())["memory-limit"]
    assert "host's 16G" in finding.title and "not mysqld's" in finding.fix[0].text


@pytest.mark.parametrize(("least", "raised"), [(G // 2, False), (8 * G, True)])
async def test_zfs_gives_its_cache_back_down_to_its_minimum(machine, least, raised):
    machine.levels["available"], machine.levels["swap_total"] = 300 * M, 0
    machine.files["/proc/spl/kstat/zfs/arcstats"] = f"c_min 4 {least}\nc_max 4 {8 * G}\nsize 4 {8 * G}\n"
    assert ("memory-limit" in await machine.run(2)) == raised
    assert machine.host.memory_available == 300 * M + 8 * G - least


@pytest.mark.parametrize("hard", ["max", 8 * G])
async def test_memory_high_is_a_limit_too(machine, hard):
    limit_container(machine, hard)
    machine.files["/sys/fs/cgroup/pod/memory.high"] = f"{4 * G + 100 * M}\n"
    assert "memory-limit" in await machine.run(2)
    assert machine.host.usable_memory == 4 * G + 100 * M


@pytest.mark.parametrize(("mask", "limit"), [("00000000,00000002", 1), ("3", None)])
async def test_a_cpuset_is_a_limit_too(machine, mask, limit):
    status = f"/proc/{PID}/status"
    machine.files[status] = machine._texts()[status] + f"Cpus_allowed:\t{mask}\nCpus_allowed_list:\t1\n"
    await machine.run(2)
    assert machine.host.limits.cpus == limit


@pytest.mark.parametrize(
    ("name", "latency", "harms"), [("nvme0n1", 0.0002, False), ("nvme0n1", 0.01, True), ("sda", 0.0002, True)]
)
def test_a_busy_nvme_disk_is_not_blamed_for_a_slowdown_until_it_queues(monkeypatch, name, latency, harms):
    slowed = SimpleNamespace(
        baseline=SimpleNamespace(kind="watched"), scans=(), main_wait=None, is_starved=bool
    )
    monkeypatch.setattr(
        disk_saturated, "compare_recent", lambda _: SimpleNamespace(now=slowed, lasts=lambda *_: True)
    )
    disk = Disk(name, ("data",), busy=1.0, read_bytes_per_second=500 * M, latency=latency)
    assert disk_saturated._does_harm(history(), disk) == harms
