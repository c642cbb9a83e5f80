import asyncio
import dataclasses
import os
import shutil
import subprocess
import threading
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mysqltop.errors import ServerError
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing import procfs
from mysqltop.readings import Frame
from mysqltop.sampling.host import HostReader, cgroups, local
from mysqltop.sampling.host.proof import Candidate, prove
from tests.support.procfs import PID, G, LaidOutHost, M, one_tick
from tests.support.sshd import Sshd
from tests.support.watching import target_of, watch


async def run_here(script):
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout


async def read_host(tick, run=None):
    route = SimpleNamespace(shell=run and SimpleNamespace(run=run), target=SimpleNamespace(ssh=None))
    frame = Frame.first(tick)
    return frame.advance(replace(tick, readings=tuple(await HostReader(route).read(frame))))


def with_value(tick, source, name, value):
    readings = [
        replace(each, rows=list({**each.pairs, name: value}.items())) if each.source == source else each
        for each in tick.readings
    ]
    return replace(tick, readings=tuple(readings))


@pytest.fixture
async def machine(mysql84, tmp_path, monkeypatch):
    return LaidOutHost(tmp_path, await one_tick(mysql84), monkeypatch)


async def test_the_figures_are_those_of_the_servers_own_process_and_disk(server):
    async with watch(server) as watching:
        host = (
            await watching.snapshot(lambda now: now.host.mysqld_cpu is not None and now.host.cpu_busy)
        ).host
    assert (host.source, host.pid, host.cpus) == ("local", server.pid, os.cpu_count())
    assert host.mysqld_resident == pytest.approx(psutil.Process(server.pid).memory_info().rss, rel=0.2)
    assert (host.memory_total, host.swap_total) == (psutil.virtual_memory().total, psutil.swap_memory().total)
    assert host.data_volume.free == pytest.approx(shutil.disk_usage(server.datadir).free, abs=5 * G)
    assert host.data_volume.path == str(server.datadir)
    assert host.allocator == "glibc"


def test_without_proc_psutil_gives_the_same_figures():
    with_proc = local._machine()
    portable = local.portable_machine(with_proc.stamp)
    assert {"cpu_idle", "load", "memory_available", "swap_used"} <= portable.figures.keys()
    assert portable.figures.keys() <= with_proc.figures.keys()
    for name in ("memory_total", "swap_total", "cpu_idle", "cpu_user"):
        assert portable.figures[name] == pytest.approx(with_proc.figures[name], rel=0.1)
    assert [(row[0], len(row)) for row in portable.disks] == [(row[0], len(row)) for row in with_proc.disks]


async def test_a_shell_gives_the_same_readings_as_this_machine(mysql84):
    tick = await one_tick(mysql84)
    here, there = await read_host(tick), await read_host(tick, run_here)
    assert there.latest["host_facts"].pairs == {**here.latest["host_facts"].pairs, "source": "ssh"}
    for source in ("host", "host_process"):
        assert there.latest[source].pairs.keys() == here.latest[source].pairs.keys()
    for source, name in (("host", "memory_total"), ("host", "cpu_user"), ("host_process", "resident")):
        assert there.value(source, name) == pytest.approx(here.value(source, name), rel=0.2)
    for source, slack in (("host_volumes", 5 * G), ("host_disks", 5 * G)):
        for ours, theirs in zip(here.records(source), there.records(source), strict=True):
            assert theirs == pytest.approx(ours, abs=slack)


async def test_the_host_is_read_through_a_real_sshd(mysql84, sandbox):
    target = dataclasses.replace(target_of(mysql84), ssh="box", ssh_config=Sshd(sandbox).config)
    async with watch(target) as watching:
        host = (await watching.snapshot(lambda now: now.host.swap_in_per_second is not None)).host
    assert (host.source, host.pid, host.data_volume.path) == ("ssh", mysql84.pid, str(mysql84.datadir))
    assert host.mysqld_resident == pytest.approx(psutil.Process(mysql84.pid).memory_info().rss, rel=0.2)


@pytest.mark.parametrize("run", [None, run_here], ids=["local", "ssh"])
@pytest.mark.parametrize(
    "difference",
    [("variables", "hostname", "db9.example"), ("status", "Uptime", "900000")],
    ids=lambda d: d[1],
)
async def test_a_server_that_only_looks_local_gets_no_host(mysql84, run, difference):
    frame = await read_host(with_value(await one_tick(mysql84), *difference), run)
    host = Snapshot(frame).host
    assert "--ssh" in host.missing.reason
    assert host.memory_total is None


@pytest.mark.parametrize("variable", ["pid_file", "tmpdir", "datadir"])
async def test_a_path_from_the_server_stays_text_in_the_shell(mysql84, tmp_path, variable):
    odd = f'/it\'s "odd" $(touch {tmp_path}/a) `touch {tmp_path}/b`; touch {tmp_path}/c *'
    frame = await read_host(with_value(await one_tick(mysql84), "variables", variable, odd), run_here)
    assert "host" in frame.latest or "host" in frame.failures
    assert not list(tmp_path.iterdir())


async def test_a_lost_ssh_link_is_the_reason(mysql84):
    async def lost(script):
        raise ServerError("ssh: connection closed")

    assert (
        Snapshot(await read_host(await one_tick(mysql84), lost)).host.missing.reason
        == "ssh: connection closed"
    )


async def test_a_read_that_hangs_costs_only_the_host(mysql84, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(local, "_shared", {})
    monkeypatch.setattr(psutil, "disk_usage", lambda path: release.wait() and shutil.disk_usage(path))
    async with watch(mysql84) as watching:
        try:
            now = await watching.ticks(4)
            assert now.server.uptime is not None and now.host.missing
            assert (
                sum(thread.name == "host" for thread in threading.enumerate()) == len(local._idle_threads) + 1
            )
        finally:
            release.set()
        await watching.until(lambda now: now.host.pid)


async def test_the_host_is_still_read_while_mysqld_is_frozen_and_follows_a_restart(sandbox):
    server = sandbox.start("5.7")
    async with watch(server) as watching:
        await watching.until(lambda now: now.host.pid == server.pid)
        server.freeze()
        await watching.until(lambda now: now.state == "stalled" and now.host.pid and now.host.age == 0)
        server.kill()
        await watching.until(lambda now: now.host.missing and "has gone" in now.host.missing.reason)
        await asyncio.to_thread(server.restart)
        await watching.until(lambda now: now.host.pid == server.pid)


@pytest.mark.parametrize(
    ("candidates", "pid"),
    [
        ([Candidate(1, 100, ("db",), True), Candidate(2, 100, ("db",), False)], 1),
        ([Candidate(1, 100, ("db",), None), Candidate(2, 5000, ("db",), None)], 1),
        ([Candidate(1, 130, ("node", "db\n"), True)], 1),
        ([Candidate(1, 130, ("db",), None)], None),
        ([Candidate(1, 100, ("db",), None), Candidate(2, 101, ("db",), None)], None),
        ([Candidate(1, 100, ("bastion", ""), True)], None),
    ],
    ids=["pid file", "age alone", "container", "too old", "twins", "another host"],
)
def test_proof(candidates, pid):
    assert prove(candidates, "db", uptime=100) == pid


async def test_rates_and_shares(machine):
    machine.files["/proc/pressure/io"] = "some avg10=12.50 avg60=1.00 avg300=0.00 total=5\nfull avg10=9.00\n"
    await machine.run(user=100, iowait=50, idle=50, cpu=80, swap_out=M, reads=50, read_ms=100, busy_ms=340)
    host = machine.host
    assert (host.cpu_busy, host.cpu_iowait, host.mysqld_cpu, host.io_pressure) == (0.5, 0.25, 0.8, 0.125)
    assert (host.swap_in_per_second, host.swap_out_per_second, host.swappiness, host.cpus) == (0, M, 60, 2)
    (disk,) = host.disks
    assert (disk.name, disk.busy, disk.read_latency, disk.write_latency) == ("nvme0n1p2", 0.34, 0.002, None)
    assert host.filesystem == "xfs"
    assert host.cpu_pressure is None and "pressure" in host.unavailable["cpu_pressure"].reason


async def test_the_first_reading_and_a_counter_that_wraps_give_no_rate(machine):
    machine.levels.update(swap_in=G, reads=2**32 - 1)
    await machine.run(1)
    assert machine.host.swap_in_per_second is None and "two samples" in str(
        machine.host.unavailable["cpu_busy"]
    )
    machine.levels["reads"] = 5
    await machine.run(1)
    assert machine.host.data_disk.reads_per_second is None


async def test_version_1_control_groups(machine):
    machine.files |= {
        f"/proc/{PID}/cgroup": "5:cpu,cpuacct:/docker/a:b\n4:memory:/docker/a:b\n1:name=systemd:/\n",
        "/proc/self/mountinfo": "31 22 0:27 /docker /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
        "32 22 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
        "/sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
        "/sys/fs/cgroup/memory/a:b/memory.limit_in_bytes": f"{8 * G}\n",
        "/sys/fs/cgroup/memory/a:b/memory.usage_in_bytes": f"{7 * G}\n",
        "/sys/fs/cgroup/memory/a:b/memory.stat": f"inactive_file 1\ntotal_inactive_file {2 * G}\n",
        "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
        "/sys/fs/cgroup/cpu/docker/a:b/cpu.cfs_quota_us": "150000\n",
        "/sys/fs/cgroup/cpu/docker/a:b/cpu.cfs_period_us": "100000\n",
        "/sys/fs/cgroup/cpu/docker/a:b/cpu.stat": lambda: (
            f"nr_periods {machine.levels['periods']}\nnr_throttled {machine.levels['throttled']}\n"
        ),
    }
    await machine.run(periods=10, throttled=4)
    limits = machine.host.limits
    assert (limits.memory, limits.memory_used, limits.cpus, limits.throttled) == (8 * G, 5 * G, 1.5, 0.4)
    assert (machine.host.usable_memory, machine.host.usable_cpus) == (8 * G, 1.5)


async def test_zfs_has_an_arc_and_no_single_device(machine):
    mounts = "22 1 0:51 / / rw - zfs tank/mysql rw\n"
    machine.files |= {
        "/proc/self/mountinfo": mounts,
        f"/proc/{PID}/mountinfo": mounts,
        f"/proc/{PID}/maps": "7f00-7f01 r-xp 0 1:2 9 /lib/libtcmalloc_minimal.so.4\n7f02 /lib/libc.so.6\n",
        procfs.ARC_FILE: lambda: (
            f"c_max 4 {2 * G}\nsize 4 {G}\ndemand_metadata_misses 4 {machine.levels['misses']}\n"
        ),
    }
    await machine.run(misses=70)
    host = machine.host
    assert (host.filesystem, host.allocator, host.data_disk) == ("zfs", "tcmalloc", None)
    assert (host.arc.size, host.arc.limit, host.arc.metadata_misses_per_second) == (G, 2 * G, 70)
    assert [disk.name for disk in host.disks] == ["sda"] and "disks" in host.unavailable


def test_the_innermost_and_latest_mount_wins():
    table = procfs.mounts(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "2 1 8:2 / /my\\040data rw shared:1 - xfs /dev/sda2 rw\n"
        "3 1 0:40 /@db /my\\040data rw - btrfs /dev/sdb rw\n"
    )
    assert procfs.mount_of("/my database", table).filesystem == "ext4"
    mount = procfs.mount_of("/my data/mysql", table)
    assert procfs.device_of(mount, {"/proc/diskstats": "8 16 sdb" + " 0" * 11}) == "sdb"


_WORDS = [
    "cpu",
    "MemTotal:",
    "VmRSS:",
    "some",
    "avg10=",
    "kB",
    "-",
    ")",
    ":",
    "/",
    "max",
    "0",
    "7",
    "-1",
    "²",
]


@given(st.lists(st.sampled_from([*_WORDS, " ", " ", "\n", " 1" * 12]), max_size=40).map("".join) | st.text())
def test_odd_text_gives_numbers_or_nothing(text):
    groups = ["/g", *cgroups.directories(text, text)]
    paths = (*procfs.MACHINE_FILES, *procfs.EXTRA_FILES, "/proc/1/stat", "/proc/1/status", "/proc/uptime")
    files = dict.fromkeys([*paths, *cgroups.limit_files(groups), "/g/memory.current", "/g/memory.stat"], text)
    figures = procfs.machine(files, 4096) | procfs.extras(files) | procfs.process(files, 1)
    figures |= cgroups.Cgroups.tightest(groups, files).figures(files) | {"age": procfs.process_age(files, 1)}
    assert all(isinstance(value, int | float | None) for value in figures.values())
    assert all(len(row) == 8 for row in procfs.disks(files))
