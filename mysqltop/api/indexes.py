"""Index advice for a statement that examines many rows."""

from mysqltop.advice.indexes.advice import IndexAdvice, Proposal, Reason
from mysqltop.advice.indexes.sampled import advise_index

__all__ = ["IndexAdvice", "Proposal", "Reason", "advise_index"]
