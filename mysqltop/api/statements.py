"""The types of `snapshot.statements`."""

from mysqltop.model.statements import Digest, Statements

__all__ = ["Digest", "Statements"]
