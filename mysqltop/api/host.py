"""The host and mysqld's files, for plugins."""

from mysqltop.model.file_io import File, FileIo, read_file_io
from mysqltop.model.host import BusyProcesses, CgroupLimits, Disk, Host, Volume, ZfsArc, available_memory
from mysqltop.model.trends import disks_over

__all__ = [
    "BusyProcesses",
    "CgroupLimits",
    "Disk",
    "File",
    "FileIo",
    "Host",
    "Volume",
    "ZfsArc",
    "available_memory",
    "disks_over",
    "read_file_io",
]
