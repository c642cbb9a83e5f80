"""A terminal console for troubleshooting MySQL and MariaDB."""

__version__ = "0.1.0"
