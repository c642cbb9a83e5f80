"""The host and mysqld's files, for plugins."""

from mysqltop.model.file_io import File, FileIo, read_file_io
from mysqltop.model.host import Arc, Disk, Host, Limits, Volume, disks_over

__all__ = ["Arc", "Disk", "File", "FileIo", "Host", "Limits", "Volume", "disks_over", "read_file_io"]
