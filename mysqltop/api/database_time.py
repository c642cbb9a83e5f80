"""Database time against what is usual, and who is responsible for the difference.

Start with `compare_recent(window)`.
"""

from mysqltop.model.changes import Change, Changes, read_changes
from mysqltop.model.database_time.baseline import Baseline, Usual, read_baseline
from mysqltop.model.database_time.comparison import Comparison
from mysqltop.model.database_time.excess import Excess
from mysqltop.model.database_time.failures import FailedStatement, Failures, read_failures
from mysqltop.model.database_time.period import Period, Sample, StatementWork, Work
from mysqltop.model.database_time.read import read_period
from mysqltop.model.database_time.recent import Recent, compare_recent
from mysqltop.model.database_time.surges import Surge, read_surges
from mysqltop.parsing.digest_text import readable, statement_key

__all__ = [
    "Baseline",
    "Change",
    "Changes",
    "Comparison",
    "Excess",
    "FailedStatement",
    "Failures",
    "Period",
    "Recent",
    "Sample",
    "StatementWork",
    "Surge",
    "Usual",
    "Work",
    "compare_recent",
    "read_baseline",
    "read_changes",
    "read_failures",
    "read_period",
    "read_surges",
    "readable",
    "statement_key",
]
