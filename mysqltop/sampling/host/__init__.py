"""Reading the operating system of the machine that mysqld runs on, or of none."""

from mysqltop.sampling.host.reader import HostReader

__all__ = ["HostReader"]
