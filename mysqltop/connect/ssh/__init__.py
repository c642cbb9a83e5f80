"""Reaching servers through the system's OpenSSH."""

from mysqltop.connect.ssh.link import Link, open_links

__all__ = ["Link", "open_links"]
