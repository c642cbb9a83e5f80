"""Finding mysqld on a machine, with its limits and its disks. Done once, and then every few minutes."""

import posixpath
from typing import NamedTuple

from msgspec import Struct

from mysqltop.parsing import procfs
from mysqltop.readings import Frame, Value
from mysqltop.sampling.host import cgroups
from mysqltop.sampling.host.cgroups import Cgroups
from mysqltop.sampling.host.machine import Machine, Processes, Request
from mysqltop.sampling.host.proof import Candidate, prove


class Volume(NamedTuple):
    """A filesystem that mysqld writes to."""

    roles: str
    path: str
    filesystem: str | None
    device: str | None
    access_path: str


class Survey(Struct, frozen=True):
    request: Request
    facts: dict[str, Value]
    cgroups: Cgroups
    volumes: tuple[Volume, ...]


def _in_datadir(frame: Frame, path: str | None) -> str:
    """An absolute path, or "" for none that a POSIX system could have."""
    whole = posixpath.join(frame.variable("datadir") or "", path) if path else ""
    return posixpath.normpath(whole) if whole.startswith("/") and whole.isprintable() else ""


def _directories(frame: Frame) -> dict[str, str]:
    binlog = frame.variable("log_bin_basename") if frame.enabled("log_bin") else None
    named = {
        "data": ".",
        "binlog": binlog and (posixpath.dirname(binlog) or "."),
        "redo": frame.variable("innodb_log_group_home_dir"),
        "tmp": (frame.variable("tmpdir") or "").partition(":")[0],
    }
    return {role: whole for role, path in named.items() if (whole := _in_datadir(frame, path))}


async def _find(machine: Machine, frame: Frame, processes: Processes, pid_file: str) -> int | None:
    def paths(pid: int) -> tuple[str, ...]:
        return f"/proc/{pid}/status", f"/proc/{pid}/root/etc/hostname", f"/proc/{pid}/root{pid_file}"

    if not processes.ages or not pid_file:
        return None
    files = await machine.files([pid_file, *(path for pid in processes.ages for path in paths(pid))])
    candidates = []
    for pid, age in processes.ages.items():
        status, container, written = (files.get(path) for path in paths(pid))
        inner = procfs.field(status or "", "NSpid") or pid
        owner = procfs.first_number(written or (files.get(pid_file) if inner == pid else None))
        hostnames = (processes.hostname, container or "")
        candidates.append(Candidate(pid, age, hostnames, None if owner is None else owner == inner))
    uptime = (frame.status("Uptime") or 0) + (frame.age("status") or 0)
    return prove(candidates, frame.variable("hostname") or "", uptime)


async def _volumes(machine: Machine, frame: Frame, pid: int, files: procfs.Files) -> tuple[Volume, ...]:
    theirs, ours = (procfs.mounts(files.get(f"/proc/{who}/mountinfo", "")) for who in (pid, "self"))
    directories = _directories(frame)
    # Where mysqld has mounts of its own, a path means something else to it than to us.
    access_paths = {
        role: path
        if procfs.mount_of(path, theirs or ours) == procfs.mount_of(path, ours)
        else f"/proc/{pid}/root{path}"
        for role, path in directories.items()
    }
    real = await machine.resolve(list(access_paths.values()))
    volumes: dict[str, Volume] = {}
    for role, path in directories.items():
        way = access_paths[role]
        if way != path or way in real:
            mount = procfs.mount_of(real[way] if way == path else path, theirs or ours)
            key = mount.device if mount else path
            if key in volumes:
                volumes[key] = volumes[key]._replace(roles=f"{volumes[key].roles} {role}")
            else:
                volumes[key] = Volume(
                    role, path, mount and mount.filesystem, mount and procfs.device_of(mount, files), way
                )
    return tuple(volumes.values())


async def survey(machine: Machine, frame: Frame) -> Survey | None:
    """Find mysqld's process, limits and volumes; None unless it is proved to run on this machine."""
    pid_file = _in_datadir(frame, frame.variable("pid_file"))
    processes = await machine.processes(pid_file)
    pid = await _find(machine, frame, processes, pid_file)
    if pid is None:
        return None
    membership, swappiness = f"/proc/{pid}/cgroup", "/proc/sys/vm/swappiness"
    files = await machine.files(
        [
            membership,
            swappiness,
            f"/proc/{pid}/status",
            f"/proc/{pid}/mountinfo",
            "/proc/self/mountinfo",
            "/proc/diskstats",
        ]
    )
    groups = cgroups.directories(files.get(membership, ""), files.get("/proc/self/mountinfo", ""))
    limits = Cgroups.tightest(groups, await machine.files(cgroups.limit_files(groups)))
    volumes = await _volumes(machine, frame, pid, files)
    allowed = procfs.allowed_cpus(files.get(f"/proc/{pid}/status", ""))
    cpuset = allowed if allowed and allowed < (processes.cpus or 0) else None
    facts: dict[str, Value] = {
        "source": machine.source,
        "system": processes.system,
        "pid": pid,
        "cpus": processes.cpus,
        "cpu_limit": min(filter(None, (limits.cpu_limit, cpuset)), default=None),
        "swappiness": procfs.first_number(files.get(swappiness)),
        "allocator": procfs.allocator(await machine.libraries(pid)),
    }
    paths = (f"/proc/{pid}/stat", f"/proc/{pid}/status", *limits.paths)
    return Survey(
        Request(pid, paths, tuple(volume.access_path for volume in volumes)), facts, limits, volumes
    )
