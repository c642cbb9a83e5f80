"""The memory and CPU limits on a process, under either version of control groups."""

from pathlib import PurePosixPath

from msgspec import Struct

from mysqltop.parsing.procfs import Figures, Files, field, first_number, mounts

_UNLIMITED = 2**60
"""Version 1 writes "no limit" as a huge number."""
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
"""Above memory.high the kernel does not kill, but slows the process to a crawl."""
_LIMIT_FILES = (*_MEMORY_LIMITS, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")


def directories(membership: str, mountinfo: str) -> list[str]:
    """The process's groups and all their ancestors: a limit may sit on any, such as a pod or a slice."""
    found = []
    table = mounts(mountinfo)
    for line in membership.splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        wanted = {"memory", "cpu"} & set(controllers.split(","))
        group = PurePosixPath(path)
        for mount in table:
            ours = wanted & set(mount.options.split(",")) if controllers else mount.filesystem == "cgroup2"
            if ours and mount.filesystem.startswith("cgroup") and group.is_relative_to(mount.root):
                inside = group.relative_to(mount.root)
                if ".." not in inside.parts:
                    found += [str(mount.point / level) for level in (inside, *inside.parents)]
    return found


def limit_files(groups: list[str]) -> list[str]:
    return [f"{group}/{name}" for group in groups for name in _LIMIT_FILES]


def _memory_limit(files: Files, group: str) -> float | None:
    limits = (first_number(files.get(f"{group}/{name}")) for name in _MEMORY_LIMITS)
    return min((limit for limit in limits if limit and limit < _UNLIMITED), default=None)


def _cpu_limit(files: Files, group: str) -> float | None:
    old = (files.get(f"{group}/cpu.cfs_{name}_us", "") for name in ("quota", "period"))
    quota, _, period = (files.get(f"{group}/cpu.max") or " ".join(old)).partition(" ")
    allowed, each = first_number(quota), first_number(period)
    return allowed / each if allowed and each and allowed > 0 else None


class Cgroups(Struct, frozen=True):
    """The groups whose limits are the tightest."""

    memory: str | None = None
    unified: bool = True
    cpu: str | None = None
    cpu_limit: float | None = None

    @classmethod
    def tightest(cls, groups: list[str], files: Files) -> "Cgroups":
        _, memory = min(((n, g) for g in groups if (n := _memory_limit(files, g))), default=(None, None))
        cpus, cpu = min(((n, g) for g in groups if (n := _cpu_limit(files, g))), default=(None, None))
        return cls(memory, f"{memory}/memory.max" in files, cpu, cpus)

    @property
    def _memory_files(self) -> list[str]:
        names = (
            ("max", "high", "current", "stat")
            if self.unified
            else ("limit_in_bytes", "usage_in_bytes", "stat")
        )
        return [f"{self.memory}/memory.{name}" for name in names] if self.memory else []

    @property
    def paths(self) -> list[str]:
        return self._memory_files + ([f"{self.cpu}/cpu.stat"] if self.cpu else [])

    def figures(self, files: Files) -> Figures:
        figures: Figures = {}
        if self.memory:
            *_, usage, stat = (files.get(path, "") for path in self._memory_files)
            prefix = "" if self.unified else "total_"
            cache = ("active_file", "inactive_file", "slab_reclaimable")
            used = first_number(usage)
            figures["memory_limit"] = _memory_limit(files, self.memory)
            if used is not None and stat:
                figures["memory_used"] = max(used - sum(field(stat, prefix + key) or 0 for key in cache), 0)
        if self.cpu:
            stat = files.get(f"{self.cpu}/cpu.stat", "")
            figures |= {"periods": field(stat, "nr_periods"), "throttled": field(stat, "nr_throttled")}
        return figures
