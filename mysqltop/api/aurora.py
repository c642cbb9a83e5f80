"""The readers of an Amazon Aurora cluster."""

from mysqltop.model.aurora import Aurora, AuroraReader, read_aurora

__all__ = ["Aurora", "AuroraReader", "read_aurora"]
