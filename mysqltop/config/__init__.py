"""The user's files: the YAML config, and where and how files are read."""

from mysqltop.config.types import Config, Server

__all__ = ["Config", "Server"]
